"""The adapter for statsmodels."""

from geom_ice.models.adapters.statsmodels.kinds import AnyStatsmodels

__all__ = ["AnyStatsmodels"]
