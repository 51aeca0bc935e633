"""Predictions for rows by grid points: batches, workers and checks."""
