"""The adapter for CatBoost."""

from geom_ice.models.adapters.catboost.booster import CatBoost

__all__ = ["CatBoost"]
