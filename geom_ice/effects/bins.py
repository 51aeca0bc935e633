"""The bins of ALE and M-plots, and an order for levels that have none."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..engine.feature import Feature, as_numbers, kind_of
from ..engine.grids import make_edges, make_grid, too_few_values
from ..models.frames import Array, with_levels
from .effect import Features
from .study import Study
from .subjects import Subject


@dataclass(frozen=True, eq=False)
class Bins:
    """Results stand at the `values`, and a step leads from each value to the next.

    Rows fall in cells: the stretch between two edges, or a level. `cell` is -1 outside them all.
    """

    values: pd.Series
    cell: Array
    places: Array | None = None  # the edges as numbers; None for levels

    @property
    def corners(self) -> Array:
        """The values that each row is predicted at, in order; -1 for none."""
        if self.places is not None:
            return self.cell[:, None] + np.array([0, 1])
        around = self.cell[:, None] + np.array([-1, 0, 1])
        return np.where(around < len(self.values), around, -1)

    @property
    def averaging(self) -> Array:
        """The matrix from results at the values to their mean in each cell."""
        identity = np.eye(len(self.values))
        return identity if self.places is None else (identity[1:] + identity[:-1]) / 2

    @property
    def pooling(self) -> Array:
        """The matrix from cells to the steps that their rows take part in."""
        identity = np.eye(len(self.values))
        return identity[1:] + identity[:-1] if self.places is None else identity[1:, 1:]


def edges_of(study: Study, feature: Feature, paired: bool = False) -> Array:
    """The edges asked for, repeats included."""
    n_bins = study.setting("n_bins", feature.name) or (10 if paired else 20)
    return make_edges(feature, study.rule(feature), n_bins)


def cell_of(numbers: Array, edges: Array) -> Array:
    """Bins are closed on the right, and the first on both sides.

    >>> cell_of(np.array([0, 1, 1.5, 2, 3, np.nan]), np.array([0, 1, 2]))
    array([ 0,  0,  1,  1, -1, -1])
    """
    inside = (numbers >= edges[0]) & (numbers <= edges[-1])
    return np.where(inside, np.searchsorted(edges[1:], numbers), -1)


def no_rows_inside() -> ValueError:
    """The error for bins that miss every row."""
    return ValueError("No row falls within the bins. Widen limits= or grid=, or drop reference=.")


def level_bins(study: Study, feature: Feature) -> Bins:
    """One cell for each level of the grid that the rows have."""
    levels = make_grid(feature, study.rule(feature), lambda *_: np.empty(0))
    cell = _level_codes(feature.own, levels)
    present = np.unique(cell[cell >= 0])
    if len(present) < 2:
        raise ValueError(
            f"The rows have fewer than two levels of {feature.name!r}, and ALE and M-plots use "
            "only real rows. Pass more rows, or use a PDP with reference=."
        )
    return _reordered(Bins(levels, cell), present)


def make_bins(study: Study, subject: Subject, feature: Feature, features: Features) -> Bins:
    """The bins of ALE for one of the `features`."""
    if feature.kind != "level":
        edges = np.unique(edges_of(study, feature, len(features) > 1))
        if len(edges) < 2:
            raise too_few_values(feature)
        return Bins(feature.values(edges), cell_of(feature.numbers(feature.own), edges), edges)
    bins = level_bins(study, feature)
    declared = getattr(feature.like.dtype, "ordered", False) or feature.holds != "level"
    if declared or len(bins.values) == 2 or study.setting("grid", feature.name) is not None:
        return bins
    others = study.others(subject, (feature,))
    return _reordered(bins, _order_by_likeness(bins.cell, study.frame, others, study.weights))


def _level_codes(column: pd.Series, levels: pd.Series) -> Array:
    codes = with_levels(column, levels.dropna().tolist()).codes.astype(int)
    return np.where(column.isna() & levels.isna().any(), len(levels) - 1, codes)


def _reordered(bins: Bins, order: Array) -> Bins:
    positions = np.full(len(bins.values) + 1, -1)
    positions[order] = np.arange(len(order))
    return Bins(bins.values.iloc[order].reset_index(drop=True), positions[bins.cell])


def _order_by_likeness(
    cell: Array, frame: pd.DataFrame, others: Sequence[Hashable], weights: Array | None
) -> Array:
    """Place the levels on a line so that neighbours have similar rows (classical scaling).

    Distances add up over the other inputs: Kolmogorov-Smirnov for numbers, and total variation
    for categories.
    """
    from scipy.spatial.distance import cdist

    inside, size = cell >= 0, cell.max() + 1
    distances = np.zeros((size, size))
    for name in others:
        column = frame[name][inside]
        if (kind := kind_of(column)) == "level":
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            if codes.max() >= len(codes) // 2 > 100:  # an identifier says nothing about likeness
                continue
        else:
            numbers = as_numbers(column, kind)
            cuts = pd.Series(numbers[np.isfinite(numbers)]).quantile(np.linspace(0, 1, 100))
            codes = np.searchsorted(cuts.to_numpy(), numbers)
        counts = np.zeros((size, codes.max() + 1))
        np.add.at(counts, (cell[inside], codes), 1 if weights is None else weights[inside])
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-300)
        if kind == "level":
            distances += cdist(shares, shares, "cityblock") / 2
        else:
            distances += cdist(shares.cumsum(axis=1), shares.cumsum(axis=1), "chebyshev")
    if not distances.any():
        return np.arange(size)
    centring = np.eye(size) - 1 / size
    line = np.linalg.eigh(-centring @ distances**2 @ centring)[1][:, -1].round(9)
    return np.argsort(line * np.sign(line[np.flatnonzero(line)[0]]) * -1, kind="stable")
