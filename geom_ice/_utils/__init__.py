"""Frames, columns and messages, which every other folder may use."""
