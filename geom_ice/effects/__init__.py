"""The statistics. Each turns predictions into an `Effect`, for the functions and the stats alike."""
