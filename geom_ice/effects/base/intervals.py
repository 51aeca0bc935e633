"""Confidence intervals for the observed mean in each bin."""

from dataclasses import dataclass

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.effects.base.bands import within_limits


@dataclass(frozen=True)
class BinnedSample:
    """The values, weights and bins of some rows."""

    values: Array
    weights: Array
    bins: Array
    n_bins: int

    def total(self, amounts: Array) -> Array:
        """Sum an amount for each row by bin."""
        return np.bincount(self.bins, amounts, self.n_bins)


def mean_interval(sample: BinnedSample, target: Array, confidence: float, is_rate: bool) -> Array:
    """Return limits for each bin's weighted mean, as (2, bins), within the possible values.

    Shares get Wilson's interval. Other means get a t interval from their rows' spread, taken on the
    log if the target is never negative. A bin of one row has none. `target` holds all rows' values,
    which show what kind of number it is.
    """
    from scipy.stats import norm, t

    values, weights, total = sample.values, sample.weights, sample.total
    target = target[~np.isnan(target)]
    tail = (1 - confidence) / 2
    with np.errstate(all="ignore"):
        count, weight = total(weights > 0), total(weights)
        effective_count = weight**2 / total(weights**2)
        mean = total(weights * values) / weight
        if not is_rate and np.isin(target, (0, 1)).all():
            pull = norm.isf(tail) ** 2 / effective_count
            half_width = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
            return ((mean + pull / 2 + np.outer([-1, 1], half_width)) / (1 + pull)).clip(0, 1)
        squares = total((weights * (values - mean[sample.bins])) ** 2) * count / (count - 1)
        half_width = t.isf(tail, count - 1) * np.sqrt(squares) / weight
        highest = 1 if target.max() <= 1 and not is_rate else np.inf
        limits = (0, highest) if target.min() >= 0 else (-np.inf, np.inf)
        lower, upper = within_limits(mean, half_width, limits)
        # With no event there is no spread to go by, so the Poisson limit stands in.
        if target.min() == 0 and (is_rate or not (target % 1).any()):
            units = weight if is_rate else effective_count
            smallest = np.median((weights * values)[values > 0]) if is_rate and values.any() else 1
            lower = np.where(mean == 0, 0, lower)
            upper = np.where(mean == 0, -np.log(tail) * smallest / units, upper)
    return np.array([lower, upper])
