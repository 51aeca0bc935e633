"""The adapter for XGBoost."""

from geom_ice.models.adapters.xgboost.booster import XGBoost

__all__ = ["XGBoost"]
