"""The adapter for scikit-learn."""

from geom_ice.models.adapters.sklearn.estimator import Estimator

__all__ = ["Estimator"]
