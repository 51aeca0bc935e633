"""Adapts fitted models to one interface: named inputs in, (rows, outputs) predictions out."""
