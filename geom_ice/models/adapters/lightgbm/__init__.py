"""The adapter for LightGBM."""

from geom_ice.models.adapters.lightgbm.booster import LightGBM

__all__ = ["LightGBM"]
