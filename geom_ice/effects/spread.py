"""How the ICE curves of a group spread out at each point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import picked, those_of
from geom_ice._utils.quantiles import quantiles
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.ice import ICE
from geom_ice.settings.values import Settings

DENSITY_POINTS, RUNS = 200, 1_000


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


class OfGroups(Statistic):
    """A few lines that stand for each group's ICE curves."""

    name = "spread"
    settings = ICE.settings

    def lines(self, curves: dict[str, Array], weights: Array | None) -> dict[str, Array]:
        """From the columns of a group's curves to those of its lines."""
        raise NotImplementedError

    def compute(self, question: Question) -> Effect:
        curves = ICE.compute(question)
        position = np.full(len(question.data), -1)
        position[curves.units] = np.arange(len(curves.units))
        usable = (position >= 0) & (question.weights > 0)
        found, units = [], []
        for number, group in enumerate(question.groups):
            if len(rows := those_of(group, usable)):
                own = {name: picked(all_, position[rows]) for name, all_ in curves.columns.items()}
                found.append(
                    self.lines(own, question.weights[rows] if question.is_weighted else None)
                )
                units += [number] * len(found[-1]["prediction"])
        if not found:
            return curves
        columns = {name: np.concatenate([own[name] for own in found]) for name in found[0]}
        return question.effect(curves.axes, columns, np.array(units))

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


@dataclass(frozen=True)
class Spread(OfGroups):
    """The median of each group's curves, and a band for each of the `widths`."""

    widths: Sequence[float]

    def lines(self, curves: dict[str, Array], weights: Array | None) -> dict[str, Array]:
        return central_bands(curves["prediction"], weights, self.widths)


@dataclass(frozen=True)
class Condensed(OfGroups):
    """At each point, runs of the sorted values, each as its middle value with the run's weight.

    The extremes and the values around the `marked` quantiles stay apart, so those are exact. Unlike
    a density, the result can still go through any scale.
    """

    marked: Sequence[float]

    def lines(self, curves: dict[str, Array], weights: Array | None) -> dict[str, Array]:
        values = curves["prediction"]
        amounts = np.ones(len(values)) if weights is None else weights
        if len(values) <= 2 * RUNS:
            amounts = np.broadcast_to(amounts[:, None, None], values.shape)
            middles = values
        else:
            runs = [self._runs(own, amounts) for own in values.reshape(len(values), -1).T]
            middles, amounts = np.stack(runs, axis=-1).reshape(2, -1, *values.shape[1:])
        lines = {
            "prediction": middles,
            "weight": amounts,
            "n": np.full((len(middles), 1, 1), len(values)),
        }
        if "support" in curves:
            lines["support"] = np.median(curves["support"], axis=0)[None].repeat(
                len(middles), axis=0
            )
        return lines

    def _runs(self, values: Array, weights: Array) -> Array:
        order, count = np.argsort(values), len(values)
        running = np.r_[0, np.cumsum(weights[order])]
        marks = np.searchsorted(running, np.r_[0, self.marked, 1] * running[-1])
        apart = np.add.outer(marks, np.arange(-3, 4)).ravel().clip(0, count)
        ends = np.sort(np.r_[np.arange(RUNS + 1) * count // RUNS, apart])
        middles = ((ends[1:] + ends[:-1]) // 2).clip(max=count - 1)
        return np.array([values[order[middles]], np.diff(running[ends])])


def density(
    values: Array, weights: Array, span: tuple[float, float] | None = None, rows: int = 0
) -> tuple[Array, Array]:
    """A Gaussian kernel estimate over the values' own range, as positions and densities.

    `rows` is how many the values stand for, if they are condensed.
    """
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
    count = weights.sum() if (weights % 1 == 0).all() else rows or len(values)
    width = max(2.5, 0.9 * min(spread, np.ptp(quartiles) / 1.34) * count**-0.2)
    return places, gaussian_filter1d(shares, width) * DENSITY_POINTS / (high - low)
