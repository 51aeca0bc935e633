"""The bins of ALE and M-plots."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice.features.feature import MAX_LEVELS, Feature
from geom_ice.features.grids import GridRule, make_edges, make_grid, too_few_values_error

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_WHOLE_VALUES = 31  # that keep a bin each, such as the days of a month
MIN_BINS, MIN_ROWS_A_BIN = 5, 12  # of an M-plot, by default
MAX_COUNTED_EDGES = 100
CHUNK_SIZE = 65_536  # values that fit in the processor's cache


@dataclass(frozen=True)
class BinRule:
    """The bin settings of one feature."""

    grid: GridRule
    n_bins: int | None
    default_n_bins: int

    def edges(self, feature: Feature) -> Array:
        """Return the edges as numbers. An edge repeats if one value fills a bin."""
        edges = make_edges(feature, self.grid, self.n_bins or self.default_n_bins)
        if self.n_bins is None and not self.grid.has_range:  # a far tail gets an extra bin
            edges = np.sort(np.r_[edges, np.setdiff1d(feature.trimmed_range, edges)])
        return edges

    def drawn_range(self, feature: Feature) -> tuple[float, float]:
        """Return where a figure ends: before any far tail, unless the user chose the range."""
        return (-np.inf, np.inf) if self.grid.has_range else feature.trimmed_range


@dataclass(frozen=True, eq=False)
class Bins:
    """A feature's bins, each a level or the interval between two edges.

    Attributes
    ----------
    values
        Where results stand: the levels, the edges of ALE, or the bins' means in an M-plot. A step
        leads from each value to the next.
    codes
        Each row's bin, or -1 if it is in none.
    edges
        In the ALE of a number, `values` as numbers.
    intervals
        In an M-plot, each bin's two edges, unless the bins are single values.
    """

    values: pd.Series
    codes: Array
    edges: Array | None = None
    intervals: Array | None = None

    def __len__(self) -> int:
        return len(self.values) if self.edges is None else len(self.edges) - 1

    @property
    def neighbors(self) -> Array:
        """For each row, the indices of the values that ALE predicts it at; -1 for none."""
        if self.edges is not None:
            return self.codes[:, None] + np.array([0, 1])
        around = self.codes[:, None] + np.array([-1, 0, 1])
        return np.where(around < len(self.values), around, -1)

    @cached_property
    def values_to_bins(self) -> "csr_array":
        """The matrix from results at the values to their mean in each bin."""
        width = 1 if self.edges is None else 2
        return _banded(len(self), len(self.values), width) / width

    @property
    def bins_to_steps(self) -> "csr_array":
        """The matrix from bins to the steps that their rows take."""
        width = 2 if self.edges is None else 1
        return _banded(len(self.values) - 1, len(self), width)

    def reordered(self, order: Array) -> "Bins":
        """Keep some levels, in the order given."""
        new_codes = np.full(len(self.values) + 1, -1)
        new_codes[order] = np.arange(len(order))
        return Bins(self.values.iloc[order].reset_index(drop=True), new_codes[self.codes])


def _banded(n_rows: int, n_columns: int, width: int) -> "csr_array":
    """Ones on the main diagonal, and on `width - 1` diagonals above it."""
    from scipy.sparse import diags_array

    shape = n_rows, n_columns
    return diags_array([1.0] * width, offsets=range(width), shape=shape, format="csr")


def level_bins(feature: Feature, rule: BinRule, weights: Array | None) -> Bins:
    """Make a bin for each level of the grid that the rows have."""
    grid_rule = rule.grid
    if len(feature.all_levels) <= MAX_LEVELS:  # levels that are not drawn still count
        grid_rule = replace(grid_rule, max_levels=None)
    levels = make_grid(feature, grid_rule, lambda *_: np.empty(0))
    codes = level_codes(feature.column, levels)
    present = np.flatnonzero(np.bincount(codes + 1, weights)[1:])
    if len(present) < 2:
        raise ValueError(
            f"The rows have fewer than two levels of {feature.name!r}, and ALE and M-plots use "
            "only real rows. Pass more rows, or use a PDP with reference=."
        )
    return Bins(levels, codes).reordered(present)


def edge_bins(feature: Feature, rule: BinRule) -> Bins:
    """Make the bins of ALE for a number."""
    if rule.grid.missing:
        raise ValueError(
            f"ALE moves rows between neighbouring values, and a missing {feature.name!r} has no "
            "neighbours. Pass missing=False, or use a PDP or an M-plot."
        )
    edges = np.unique(rule.edges(feature))
    if len(edges) < 2:
        raise too_few_values_error(feature)
    return Bins(feature.values(edges), bin_of(feature.numbers(feature.column), edges), edges)


def mean_bins(feature: Feature, rule: BinRule, weights: Array | None) -> Bins:
    """Make the bins of an M-plot. Each stands at the mean of its rows, and none is empty.

    The edges are those of ALE, but a value that fills a bin keeps it to itself.
    """
    if feature.kind == "level":
        return level_bins(feature, rule, weights)
    if not has_few_whole_values(feature):  # the mean of a handful of rows is mostly noise
        _, counts = feature.distribution
        n_rows = feature.reference.count() if (counts % 1).any() else int(counts.sum())
        most = max(MIN_BINS, n_rows // MIN_ROWS_A_BIN)
        rule = replace(rule, default_n_bins=min(rule.default_n_bins, most))
    edges = rule.edges(feature)
    distinct, _ = feature.distribution
    distinct = distinct[distinct.searchsorted(edges[0]) : distinct.searchsorted(edges[-1], "right")]
    has_bin_per_value = len(distinct) < len(edges) and rule.grid.grid is None
    if has_bin_per_value:
        edges = np.r_[distinct[0], distinct]
    edges = np.r_[edges[0], np.unique(edges[1:])]

    numbers = feature.numbers(feature.column)
    codes = bin_of(numbers, edges)
    if weights is not None:
        codes[weights == 0] = -1
    # Rows in no bin are counted in a first slot, which is dropped.
    slots = codes + 1
    totals = np.bincount(slots, weights)[1:]
    with np.errstate(invalid="ignore"):
        sums = np.bincount(slots, numbers if weights is None else numbers * weights)[1:]
    used = np.flatnonzero(totals)
    if not len(used):
        raise no_rows_inside_error()
    if len(used) < len(totals):
        codes = np.r_[np.cumsum(totals > 0) - 1, -1][codes]

    means = feature.values(sums[used] / totals[used])
    if rule.grid.missing:
        codes[np.isnan(numbers)] = len(means)
        means = feature.with_missing(means)
    intervals = None if has_bin_per_value else np.c_[edges[used], edges[used + 1]]
    return Bins(means, codes, intervals=intervals)


def has_few_whole_values(feature: Feature) -> bool:
    """Whether a number, such as the hour, has few enough whole values for a bin each."""
    if feature.kind == "level":
        return False
    return len(feature.distribution[0]) <= MAX_WHOLE_VALUES and feature.resolution > 0


def bin_of(numbers: Array, edges: Array) -> Array:
    """Return each number's bin, or -1. Bins are closed on the right, and the first on both sides.

    >>> bin_of(np.array([0, 1, 1.5, 2, 3, np.nan]), np.array([0, 1, 2]))
    array([ 0,  0,  1,  1, -1, -1])
    """
    if len(edges) > MAX_COUNTED_EDGES:
        is_inside = (numbers >= edges[0]) & (numbers <= edges[-1])
        return np.where(is_inside, np.searchsorted(edges[1:], numbers), -1)
    # With few edges, counting those below each number is several times as fast as a search.
    bins = np.empty(len(numbers), dtype=int)
    for start in range(0, len(numbers), CHUNK_SIZE):
        chunk = np.ascontiguousarray(numbers[start : start + CHUNK_SIZE])
        n_below = (chunk >= edges[0]).view(np.int8)
        for edge in edges[1:-1]:
            n_below += (chunk > edge).view(np.int8)
        bins[start : start + CHUNK_SIZE] = n_below * (chunk <= edges[-1]) - 1
    return bins


def no_rows_inside_error() -> ValueError:
    """Return the error for bins that miss every row."""
    return ValueError("No row falls within the bins. Widen limits= or grid=, or drop reference=.")
