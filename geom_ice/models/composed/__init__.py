"""Models that users make from other models."""
