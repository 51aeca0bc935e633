"""Adapts fitted models to one interface: named inputs in, (rows, outputs) predictions out."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Give the scikit-learn adapter the name under which the tree sweep's tests patch it."""
    if name != "sklearn":
        raise AttributeError(name)
    return import_module("geom_ice.models.adapters.sklearn.estimator")
