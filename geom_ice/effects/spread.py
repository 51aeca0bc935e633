"""How the ICE curves of a group spread out at each point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import filter_group, picked
from geom_ice._utils.quantiles import quantiles
from geom_ice.effects.base.alignment import no_predictions_error
from geom_ice.effects.base.effect import Effect, GroupCurves
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.ice import ICE
from geom_ice.engine.batches import Need
from geom_ice.settings.values import Settings

DENSITY_POINTS = 200
N_RUNS = 1_000  # into which a violin's sorted values are condensed


def central_bands(
    values: Array, weights: Array | None, widths: Sequence[float]
) -> dict[str, Array]:
    """Return the median and the bounds of each middle share, with a new first axis for `widths`."""
    tails = (1 - np.asarray(widths)) / 2
    median, *bounds = quantiles(values, weights, [0.5, *tails, *(1 - tails)])
    lower, upper = np.split(np.array(bounds), 2)
    return {
        "prediction": np.broadcast_to(median, lower.shape),
        "lower": lower,
        "upper": upper,
        "coverage": np.multiply.outer(widths, np.ones(values.shape[1:])),
    }


class CurveDistribution(Statistic):
    """The base of statistics that replace each group's ICE curves with a few lines."""

    name = "spread"
    settings = ICE.settings

    def lines(self, curves: dict[str, Array], weights: Array | None) -> dict[str, Array]:
        """Turn the columns of a group's curves into those of its lines."""
        raise NotImplementedError

    def compute(self, question: Question) -> Effect:
        curves = ICE.compute(question, keep_raw=False)
        curve_of_row = np.full(len(question.data), -1)
        curve_of_row[curves.units] = np.arange(len(curves.units))
        is_usable = (curve_of_row >= 0) & (question.weights > 0)
        by_group, units = [], []
        for number, group in enumerate(question.groups):
            rows = filter_group(group, is_usable)
            if not len(rows):
                continue
            columns = {
                n: picked(values, curve_of_row[rows]) for n, values in curves.columns.items()
            }
            weights = None if question.given_weights is None else question.weights[rows]
            by_group.append(self.lines(columns, weights))
            units += [number] * len(by_group[-1]["prediction"])
        if not by_group:
            raise no_predictions_error(curves)
        columns = {
            name: np.concatenate([lines[name] for lines in by_group]) for name in by_group[0]
        }
        remaining = replace(question, anchor=curves.anchor).without_unpredicted(curves.unpredicted)
        return remaining.build(GroupCurves, curves.axes, columns, np.array(units))

    def need(self, question: Question) -> Need:
        return ICE.need(question)

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


@dataclass(frozen=True)
class Spread(CurveDistribution):
    """The median of each group's curves, and a band for each of the `widths`."""

    widths: Sequence[float]

    def lines(self, curves: dict[str, Array], weights: Array | None) -> dict[str, Array]:
        return central_bands(curves["prediction"], weights, self.widths)


@dataclass(frozen=True)
class Condensed(CurveDistribution):
    """At each point, runs of the sorted values, each as its middle value with the run's weight.

    The extremes and the values around the `marked` quantiles get runs of their own, so those stay
    exact. Unlike a density, the result can still go through any scale.
    """

    marked: Sequence[float]

    def lines(self, curves: dict[str, Array], weights: Array | None) -> dict[str, Array]:
        values = curves["prediction"]
        n_rows, *shape = values.shape
        weights = np.ones(n_rows) if weights is None else weights
        if n_rows <= 2 * N_RUNS:
            weights = np.broadcast_to(weights[:, None, None], values.shape)
        else:
            runs = [self._runs(column, weights) for column in values.reshape(n_rows, -1).T]
            values, weights = np.stack(runs, axis=-1).reshape(2, -1, *shape)
        lines = {"prediction": values, "weight": weights, "n": np.full((len(values), 1, 1), n_rows)}
        if "support" in curves:
            median = np.median(curves["support"], axis=0, keepdims=True)
            lines["support"] = median.repeat(len(values), axis=0)
        return lines

    def _runs(self, values: Array, weights: Array) -> Array:
        """The middle value and the weight of each run, as (2, runs)."""
        order, n_rows = np.argsort(values), len(values)
        cumulative = np.r_[0, np.cumsum(weights[order])]
        marks = np.searchsorted(cumulative, np.r_[0, self.marked, 1] * cumulative[-1])
        near_marks = np.add.outer(marks, np.arange(-3, 4)).ravel().clip(0, n_rows)
        ends = np.sort(np.r_[np.arange(N_RUNS + 1) * n_rows // N_RUNS, near_marks])
        middles = ((ends[1:] + ends[:-1]) // 2).clip(max=n_rows - 1)
        return np.array([values[order[middles]], np.diff(cumulative[ends])])


def density(
    values: Array, weights: Array, span: tuple[float, float] | None = None, rows: int = 0
) -> tuple[Array, Array]:
    """Estimate a Gaussian kernel density over the values' range, as positions and densities.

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
