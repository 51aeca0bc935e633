"""Chooses a plot's scales, and puts the long frame on them."""
