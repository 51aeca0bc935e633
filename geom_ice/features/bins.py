"""The bins of ALE and M-plots, and an order for levels that have none."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of, level_codes
from geom_ice._utils.quantiles import order_statistics
from geom_ice.effects.base.question import Question
from geom_ice.features.feature import MAX_LEVELS, Feature
from geom_ice.features.grids import make_edges, make_grid, too_few_values
from geom_ice.settings.values import Settings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEW_EDGES, PIECE = 100, 65_536


@dataclass(frozen=True, eq=False)
class Bins:
    """Results stand at the `values`, and a step leads from each value to the next.

    Rows fall in bins: the stretch between two edges, or a level. `of_row` is -1 outside them all.
    """

    values: pd.Series
    of_row: Array
    places: Array | None = None  # the edges as numbers; None for levels
    spans: Array | None = None  # in an M-plot, each bin's two edges, unless bins are single values

    @property
    def corners(self) -> Array:
        """The values that each row is predicted at, in order; -1 for none."""
        if self.places is not None:
            return self.of_row[:, None] + np.array([0, 1])
        around = self.of_row[:, None] + np.array([-1, 0, 1])
        return np.where(around < len(self.values), around, -1)

    @cached_property
    def averaging(self) -> "csr_array":
        """The matrix from results at the values to their mean in each bin."""
        size = len(self.values)
        return (
            _diagonals(size, size, 1) if self.places is None else _diagonals(size - 1, size, 2) / 2
        )

    @property
    def pooling(self) -> "csr_array":
        """The matrix from bins to the steps that their rows take part in."""
        steps = len(self.values) - 1
        return (
            _diagonals(steps, steps + 1, 2) if self.places is None else _diagonals(steps, steps, 1)
        )


def _diagonals(height: int, width: int, count: int) -> "csr_array":
    """Ones on the main diagonal, and on those just above it."""
    from scipy.sparse import diags_array

    return diags_array([1.0] * count, offsets=range(count), shape=(height, width), format="csr")


def edges_of(question: Question, feature: Feature) -> Array:
    """The edges asked for, repeats included."""
    n_bins, rule = question.setting("n_bins", feature), question.rule(feature)
    edges = make_edges(feature, rule, n_bins or (20 if len(question.features) == 1 else 10))
    if n_bins is None and not rule.has_range:  # a far tail gets a bin of its own
        edges = np.sort(np.r_[edges, np.setdiff1d(feature.bulk, edges)])
    return edges


def shown_range(feature: Feature, settings: Settings) -> tuple[float, float]:
    """Where a figure of bins ends: before any far tail, unless the user chose the range."""
    chosen = (settings.for_feature(name, feature.name) for name in ("grid", "limits", "quantiles"))
    return feature.bulk if all(own is None for own in chosen) else (-np.inf, np.inf)


def bin_of(numbers: Array, edges: Array) -> Array:
    """Bins are closed on the right, and the first on both sides.

    >>> bin_of(np.array([0, 1, 1.5, 2, 3, np.nan]), np.array([0, 1, 2]))
    array([ 0,  0,  1,  1, -1, -1])
    """
    if len(edges) > FEW_EDGES:
        inside = (numbers >= edges[0]) & (numbers <= edges[-1])
        return np.where(inside, np.searchsorted(edges[1:], numbers), -1)
    # Counting the edges passed, within the processor's cache, is five times as fast as a search.
    bins = np.empty(len(numbers), dtype=int)
    for start in range(0, len(numbers), PIECE):
        some = np.ascontiguousarray(numbers[start : start + PIECE])
        passed = (some >= edges[0]).view(np.int8)
        for edge in edges[1:-1]:
            passed += (some > edge).view(np.int8)
        bins[start : start + PIECE] = passed * (some <= edges[-1]) - 1
    return bins


def no_rows_inside() -> ValueError:
    """The error for bins that miss every row."""
    return ValueError("No row falls within the bins. Widen limits= or grid=, or drop reference=.")


def level_bins(question: Question, feature: Feature) -> Bins:
    """One bin for each level of the grid that the rows have."""
    rule = question.rule(feature)
    if len(feature.all_levels) <= MAX_LEVELS:  # the levels that are not drawn count all the same
        rule = replace(rule, most_levels=None)
    levels = make_grid(feature, rule, lambda *_: np.empty(0))
    of_row = level_codes(feature.own, levels)
    present = np.flatnonzero(np.bincount(of_row + 1, question.given_weights)[1:])
    if len(present) < 2:
        raise ValueError(
            f"The rows have fewer than two levels of {feature.name!r}, and ALE and M-plots use "
            "only real rows. Pass more rows, or use a PDP with reference=."
        )
    return _reordered(Bins(levels, of_row), present)


def row_bins(question: Question, feature: Feature) -> Bins:
    """The bins of an M-plot that have rows: levels, or stretches shown at their rows' mean.

    The stretches are ALE's, but a value that fills a bin keeps it to itself.
    """
    if feature.kind == "level":
        return level_bins(question, feature)
    edges, distinct = edges_of(question, feature), feature.distribution[0]
    distinct = distinct[distinct.searchsorted(edges[0]) : distinct.searchsorted(edges[-1], "right")]
    if by_value := len(distinct) < len(edges) and question.setting("grid", feature) is None:
        edges = np.r_[distinct[0], distinct]
    numbers, weights = feature.numbers(feature.own), question.given_weights
    edges = np.r_[edges[0], np.unique(edges[1:])]
    of_row = bin_of(numbers, edges)
    if weights is not None:
        of_row[weights == 0] = -1
    inside = slice(None) if of_row.min() >= 0 else of_row >= 0
    weights = None if weights is None else weights[inside]
    totals = np.bincount(of_row[inside], weights)
    sums = np.bincount(
        of_row[inside], numbers[inside] if weights is None else numbers[inside] * weights
    )
    if not len(used := np.flatnonzero(totals)):
        raise no_rows_inside()
    if len(used) < len(totals):
        of_row = np.r_[np.cumsum(totals > 0) - 1, -1][of_row]
    middles = feature.values(sums[used] / totals[used])
    if question.setting("missing", feature):
        of_row[np.isnan(numbers)] = len(middles)
        middles = feature.with_missing(middles)
    return Bins(middles, of_row, spans=None if by_value else np.c_[edges[used], edges[used + 1]])


def make_bins(question: Question, feature: Feature) -> Bins:
    """The bins of ALE for one of the features."""
    if feature.kind != "level":
        if question.setting("missing", feature):
            raise ValueError(
                f"ALE moves rows between neighbouring values, and a missing {feature.name!r} has "
                "no neighbours. Pass missing=False, or use a PDP or an M-plot."
            )
        edges = np.unique(edges_of(question, feature))
        if len(edges) < 2:
            raise too_few_values(feature)
        return Bins(feature.values(edges), bin_of(feature.numbers(feature.own), edges), edges)
    bins = level_bins(question, feature)
    declared = getattr(feature.like.dtype, "ordered", False) or feature.holds != "level"
    if declared or len(bins.values) == 2 or question.setting("grid", feature) is not None:
        return bins
    others = question.other_inputs([feature])
    return _reordered(
        bins, _order_by_likeness(bins.of_row, question.data, others, question.weights)
    )


def _reordered(bins: Bins, order: Array) -> Bins:
    positions = np.full(len(bins.values) + 1, -1)
    positions[order] = np.arange(len(order))
    return Bins(bins.values.iloc[order].reset_index(drop=True), positions[bins.of_row])


def _order_by_likeness(
    of_row: Array, frame: pd.DataFrame, others: Sequence[Hashable], weights: Array
) -> Array:
    """Place the levels on a line so that neighbours have similar rows (classical scaling).

    Distances add up over the other inputs: Kolmogorov-Smirnov for numbers, and total variation
    for categories.
    """
    from scipy.spatial.distance import cdist

    inside, size = (of_row >= 0) & (weights > 0), of_row.max() + 1
    distances = np.zeros((size, size))
    for name in others:
        column = comparable(frame[name][inside])
        if (kind := kind_of(column)) == "level":
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            if codes.max() >= 200:  # an identifier says nothing about likeness
                continue
        else:
            numbers = as_numbers(column, kind)
            distinct, codes = np.unique(numbers, return_inverse=True)
            totals = np.bincount(codes, weights[inside])
            cuts = order_statistics(np.arange(len(distinct)), totals, np.arange(100), parts=99)
            codes = np.searchsorted(cuts, codes)
        counts = np.zeros((size, codes.max() + 1))
        np.add.at(counts, (of_row[inside], codes), weights[inside])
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
