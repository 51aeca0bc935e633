"""A feature, its grid, its bins and its support."""
