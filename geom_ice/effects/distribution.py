"""Where the rows lie along a feature: what a rug shows."""

from collections.abc import Set

import numpy as np
import pandas as pd

from ..base.columns import Array, level_codes, sorted_levels
from ..engine.feature import Feature
from .effect import Effect
from .question import Question
from .settings import Settings
from .statistic import Statistic

MOST_TICKS = 2_000


class Distribution(Statistic):
    """Each group's rows at each value. A large sample's values are moved to the nearest tick."""

    name = "distribution"
    needs_model = False
    is_marginal = True
    geoms = ("feature_rug", "feature_rug")

    def takes(self) -> Set[str]:
        return {"reference", "categorical"}

    def compute(self, question: Question) -> Effect:
        (feature,) = question.features
        values, codes = _levels(feature) if feature.kind == "level" else _ticks(feature)
        counts = [
            np.bincount(codes[rows] + 1, None, len(values) + 1)[1:] for rows in question.groups
        ]
        n = np.array(counts)[:, :, None]
        return question.effect((values,), {"prediction": np.where(n > 0, n, np.nan), "n": n})

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


def _levels(feature: Feature) -> tuple[pd.Series, Array]:
    levels = sorted_levels(feature.reference)
    if feature.reference.isna().any():
        levels = feature.with_missing(levels)
    return levels, level_codes(feature.reference, levels)


def _ticks(feature: Feature) -> tuple[pd.Series, Array]:
    numbers = feature.numbers(feature.reference)
    ticks = feature.distribution[0]
    if len(ticks) > MOST_TICKS:
        # Even steps in rank serve the bulk, and even steps in value the tails.
        by_rank = np.linspace(0, len(ticks) - 1, MOST_TICKS // 2).astype(int)
        by_value = np.searchsorted(ticks, np.linspace(ticks[0], ticks[-1], MOST_TICKS // 2))
        ticks = ticks[np.union1d(by_rank, by_value)]
    nearest = np.searchsorted((ticks[1:] + ticks[:-1]) / 2, numbers)
    return feature.values(ticks), np.where(np.isfinite(numbers), nearest, -1)


DISTRIBUTION = Distribution()
