"""Rows and a grid in; predictions out, by the fastest way that gives the model's own answer."""
