"""What can be set, how it is checked, and how it is documented."""
