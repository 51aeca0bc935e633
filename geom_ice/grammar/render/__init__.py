"""From the long frame to matplotlib artists."""
