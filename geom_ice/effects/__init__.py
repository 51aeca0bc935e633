"""The statistics, one a file, and the result that they share."""
