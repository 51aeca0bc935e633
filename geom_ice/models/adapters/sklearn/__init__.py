"""The adapter for scikit-learn."""

from geom_ice.models.adapters.sklearn.estimator import ScikitLearn

__all__ = ["ScikitLearn"]
