"""The statistics. Each turns predictions into an `Effect`, for functions and stats alike."""
