"""How the ICE curves of a group spread out at each point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.columns import Array
from ..engine.quantiles import quantiles
from .effect import Effect
from .ice import ICE
from .question import Question
from .settings import Settings
from .statistic import Statistic

DENSITY_POINTS = 200


def central_bands(
    values: Array, weights: Array | None, widths: Sequence[float]
) -> dict[str, Array]:
    """For each width along a new first axis: the median, and the bounds of that middle share."""
    tails = (1 - np.asarray(widths)) / 2
    found = quantiles(values, weights, [0.5, *tails, *(1 - tails)])
    lower, upper = np.split(found[1:], 2)
    median = np.broadcast_to(found[0], lower.shape)
    coverage = np.multiply.outer(widths, np.ones(values.shape[1:]))
    return {"prediction": median, "lower": lower, "upper": upper, "coverage": coverage}


@dataclass(frozen=True)
class Spread(Statistic):
    """The median of each group's curves, and a band for each of the `widths`."""

    widths: Sequence[float]

    name = "spread"
    settings = ICE.settings

    def compute(self, question: Question) -> Effect:
        curves = ICE.compute(question)
        weights = question.weights[curves.units]
        bands, units = [], []
        for number, group in enumerate(question.groups):
            own = np.isin(curves.units, group) & (weights > 0)
            if own.any():
                values = curves.prediction if own.all() else curves.prediction[own]
                given = weights[own] if question.is_weighted else None
                bands.append(central_bands(values, given, self.widths))
                units += [number] * len(self.widths)
        if not bands:
            return curves
        columns = {name: np.concatenate([band[name] for band in bands]) for name in bands[0]}
        return question.effect(curves.axes, columns, np.array(units))

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


def density(
    values: Array, weights: Array, span: tuple[float, float] | None = None
) -> tuple[Array, Array]:
    """A Gaussian kernel estimate over the values' own range, as positions and densities."""
    from scipy.ndimage import gaussian_filter1d

    low, high = span or (values.min(), values.max())
    places = np.linspace(low, high, DENSITY_POINTS)
    if high - low <= 1e-12 * max(abs(low), abs(high)):
        return places, np.ones(DENSITY_POINTS)
    counts = np.histogram(values, DENSITY_POINTS, (low, high), weights=weights)[0]
    shares = counts / counts.sum()
    bins = np.arange(DENSITY_POINTS)
    spread = np.sqrt(shares @ (bins - shares @ bins) ** 2)
    quartiles = np.searchsorted(shares.cumsum(), [0.25, 0.75])
    # Silverman's rule, in bins; at least a few, so that a spike has a visible width.
    count = weights.sum() if (weights % 1 == 0).all() else len(values)
    width = max(2.5, 0.9 * min(spread, np.ptp(quartiles) / 1.34) * count**-0.2)
    return places, gaussian_filter1d(shares, width) * DENSITY_POINTS / (high - low)
