"""The statistics, one a file, with their settings and their result."""
