"""The curves of an engine's rows over some points, computed on demand."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import Groups, rows_of
from geom_ice._utils.progress import track
from geom_ice.engine.batches import Need
from geom_ice.engine.engine import Engine, Reducer
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.sweep import TreeSweep

if TYPE_CHECKING:
    from scipy.sparse import csc_array

MAX_CURVE_VALUES = 200_000_000  # values of curves in memory at once
MAX_REDUCED_VALUES = 500_000  # values of cached curves that are summarized at once
MIN_POOLED_ROWS = 500  # a smaller group is not worth a tree sweep to itself

T = TypeVar("T")
Transform = Callable[[Array], Array]
Membership: TypeAlias = "Array | csc_array"


class _Moments(NamedTuple):
    """Weighted moments of one block of curves, for the groups that have rows in it."""

    groups: Array
    weight: Array
    mean: Array
    squares: Array | float  # the sum of squared deviations from the mean


class Curves:
    """Computes, caches and summarizes curves. Equal rows share one curve.

    A summary discards the curves that it computes, unless `share` keeps them for later callers.
    """

    def __init__(self, engine: Engine, need: Need, share: bool = False) -> None:
        self.engine = engine
        self.need = need
        self.share = share
        self._shape: tuple[int, ...] = (len(need.points), len(engine.outputs))
        self._cache: Array = np.empty((0, *self._shape))
        self._slots = np.full(len(engine.rows), -1)  # each row's place in the cache, or -1
        self._has_nan: Array = np.zeros(len(engine.rows), dtype=bool)

    @classmethod
    def of_values(cls, values: Array) -> "Curves":
        """Hold every row's curve, as (rows, points, outputs), so that no engine is needed."""
        curves = cls.__new__(cls)
        curves.share, curves._shape = True, values.shape[1:]
        curves._cache, curves._has_nan = values, _has_nan(values)
        curves._slots = curves._first_equal = np.arange(len(values))
        return curves

    def take(self, rows: Array) -> Array:
        """Return the curves of `rows` as (rows, points, outputs)."""
        self.precompute(rows)
        slots = self._slots[self._first_equal[rows]]
        is_whole_cache = len(slots) == len(self._cache) and (slots == np.arange(len(slots))).all()
        return self._cache if is_whole_cache else self._cache.take(slots, axis=0)

    def shaped(self, rows: Array, reshape: Transform) -> Array:
        """Return `reshape` of the curves of `rows`. The curves themselves are not kept."""
        if self.share:
            return reshape(self.take(rows))
        distinct, places = np.unique(self._first_equal[rows], return_inverse=True)
        shape: tuple[int, ...] = reshape(np.ones((1, *self._shape))).shape[1:]
        check_curve_size(len(rows) * math.prod(shape))
        shaped, end = np.empty((len(distinct), *shape)), 0
        for block in self._run(distinct, partial(_reshaped, reshape)):
            shaped[end : end + len(block)] = block
            end += len(block)
        return shaped if (places == np.arange(len(rows))).all() else shaped[places]

    def precompute(self, rows: Array) -> None:
        """Compute and cache the curves of `rows`."""
        check_curve_size(len(rows) * math.prod(self._shape))
        if (self._slots[self._first_equal[rows]] >= 0).all():
            return
        new_rows = self._uncached(rows)
        start = end = len(self._cache)
        cache = np.empty((start + len(new_rows), *self._shape))
        cache[:start] = self._cache
        for block in self._run(new_rows, keep_whole):
            cache[end : end + len(block)] = block
            end += len(block)
        self._cache = cache
        self._slots[new_rows] = np.arange(start, end)

    def has_nan(self, rows: Array) -> Array:
        """Return whether each of `rows`, which must have been computed, has a NaN prediction."""
        if not self._has_nan.any():  # spares a pooled mean the search for equal rows
            return np.zeros(len(rows), dtype=bool)
        return self._has_nan[self._first_equal[rows]]

    def means(self, groups: Groups, weights: Array | None) -> Array:
        """Compute each group's mean curve."""
        sweep = self._pooling_sweep(groups) if weights is None else None
        if sweep is None:
            return self.moments(groups, weights)[0]
        means = (self.engine.pooled_mean(sweep, group) for group in groups)
        return np.array(list(track(means, len(groups), self.engine.progress)))

    def moments(
        self, groups: Groups, weights: Array | None, reshape: Transform | None = None
    ) -> tuple[Array, Array]:
        """Compute each group's mean curve and variance, block by block. Groups may overlap.

        Both are of the curves after `reshape`. Without it, only the mean is meaningful.
        """
        if self.share:
            self.precompute(rows_of(groups))
        total = np.zeros((len(groups), 1, 1))
        mean = squares = np.empty(0)
        for block in self._block_moments(groups, weights, reshape):
            if not mean.size:
                mean, squares = np.zeros((2, len(groups), *block.mean.shape[1:]))
            # Chan's update, which keeps its precision when the mean dwarfs the spread.
            shift = block.mean - mean[block.groups]
            fraction = block.weight / (total[block.groups] + block.weight)
            squares[block.groups] += block.squares + shift**2 * total[block.groups] * fraction
            mean[block.groups] += shift * fraction
            total[block.groups] += block.weight
        is_empty = total == 0
        return np.where(is_empty, np.nan, mean), squares / np.where(is_empty, np.nan, total)

    @cached_property
    def _path(self) -> PredictPath:
        """The path, chosen for all the rows so that it does not depend on which come first."""
        return self.engine.choose(self.need, len(self.engine.rows) * len(self.need.points))

    @cached_property
    def _first_equal(self) -> Array:
        """For each row, the first row that has the same curve."""
        return self.engine.first_equal(self.need)

    def _uncached(self, rows: Array) -> Array:
        """Return the distinct rows that must be computed to have the curves of `rows`."""
        is_needed = np.zeros(len(self._slots), dtype=bool)
        is_needed[self._first_equal[rows]] = True
        return np.flatnonzero(is_needed & (self._slots < 0))

    def _run(self, rows: Array, reduce: Reducer[T]) -> Iterator[T]:
        for nan_rows, result in self.engine.run(self._path, rows, partial(_with_nan_rows, reduce)):
            self._has_nan[nan_rows] = True
            yield result

    def _pooling_sweep(self, groups: Groups) -> TreeSweep | None:
        """Return the path if it can, and should, give the groups' means without their curves."""
        if self.share or min(map(len, groups)) < MIN_POOLED_ROWS:
            return None
        if not self.engine.model.n_trees or not self.engine.model.is_rowwise:
            return None
        return self._path if isinstance(self._path, TreeSweep) and self._path.is_linear else None

    def _block_moments(
        self, groups: Groups, weights: Array | None, reshape: Transform | None
    ) -> Iterator[_Moments]:
        """Yield the moments of the cached curves, and then of those still to be computed."""
        rows = np.concatenate(groups)
        reduce = partial(_moments, self._membership(groups, rows, weights), reshape)
        cached_rows = np.flatnonzero(self._slots >= 0)
        new_rows = self._uncached(rows)
        if len(cached_rows) or not len(new_rows):  # with no rows at all, a block gives the shape
            for chunk in np.array_split(cached_rows, 1 + self._cache.size // MAX_REDUCED_VALUES):
                yield reduce(chunk, self._cache[self._slots[chunk]])
        if len(new_rows):
            yield from self._run(new_rows, reduce)

    def _membership(self, groups: Groups, rows: Array, weights: Array | None) -> Membership:
        """Return the weight of each distinct row in each group, as (groups, rows)."""
        from scipy.sparse import csc_array

        row_weights = np.ones(len(rows)) if weights is None else weights[rows]
        distinct, n_rows = self._first_equal[rows], len(self._slots)
        if len(groups) == 1:
            return np.bincount(distinct, row_weights, n_rows)[None]
        group_index = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return csc_array((row_weights, (group_index, distinct)), (len(groups), n_rows))


def check_curve_size(size: int) -> None:
    """Raise if `size` values of curves are too many to hold in memory."""
    if size > MAX_CURVE_VALUES:
        raise ValueError(
            f"These curves have {size:,} values; the limit is {MAX_CURVE_VALUES:,}. Use sample=, "
            "a smaller n_grid or fewer features. A mean or an sd holds no curves and has no such "
            "limit."
        )


def keep_whole(rows: Array, block: Array) -> Array:
    """Return the block unchanged: the reducer for a caller that needs the curves themselves."""
    return block


def _reshaped(reshape: Transform, rows: Array, block: Array) -> Array:
    return reshape(block)


def _has_nan(curves: Array) -> Array:
    if not np.isnan(curves.sum()):  # one sum is several times as fast as one a row
        return np.zeros(len(curves), dtype=bool)
    return np.isnan(curves.sum(axis=(1, 2)))


def _with_nan_rows(reduce: Reducer[T], rows: Array, block: Array) -> tuple[Array, T]:
    return rows[_has_nan(block)], reduce(rows, block)


def _moments(
    membership: Membership, reshape: Transform | None, rows: Array, block: Array
) -> _Moments:
    """Summarize the curves that have no NaN. `membership` is each row's weight in each group."""
    is_complete = ~_has_nan(block)
    if not is_complete.all():
        rows, block = rows[is_complete], block[is_complete]
    row_weights = membership[:, rows]
    groups = np.flatnonzero(row_weights.sum(axis=1))
    row_weights = row_weights[groups]
    weight = row_weights.sum(axis=1).reshape(-1, 1, 1)

    def mean(values: Array) -> Array:
        flat = values.reshape(len(values), math.prod(values.shape[1:]))
        return (row_weights @ flat).reshape(len(groups), *values.shape[1:]) / weight

    if reshape is None:
        return _Moments(groups, weight, mean(block), 0)
    block = reshape(block)
    # Measuring from the first curve avoids cancellation in the variance.
    deviations = block - block[:1]
    shift = mean(deviations)
    variance = (mean(np.square(deviations, out=deviations)) - shift**2).clip(0)
    return _Moments(groups, weight, block[:1] + shift, weight * variance)
