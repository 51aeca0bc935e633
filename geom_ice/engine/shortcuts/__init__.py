"""Paths that use the structure of a model to predict faster, and the choice among them."""
