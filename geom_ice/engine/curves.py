"""The curves of an engine's rows over some points, computed when asked for and never twice."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import rows_of
from geom_ice._utils.progress import track
from geom_ice.engine.engine import Engine, Reducer
from geom_ice.engine.equal_rows import first_equal
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.sweep import TreeSweep

MAX_HELD = 200_000_000  # values of curves in memory at once
FEWEST_COUNTED = 500  # rows in a group that repay a sweep of its own

T = TypeVar("T")
Moments = tuple[Array, Array, Array, Array | float]


class Curves:
    """Equal rows share one curve. With `share`, even a mean keeps its curves for later callers."""

    def __init__(self, engine: Engine, points: pd.DataFrame, share: bool = False) -> None:
        self.engine, self.points, self.share = engine, points, share
        self.shape = (len(points), len(engine.outputs))
        self.held, self.slots = np.empty((0, *self.shape)), np.full(len(engine.rows), -1)
        self.incomplete: Array = np.zeros(len(engine.rows), dtype=bool)
        self.path, self.chosen_for = PredictPath(engine.model, points), 0

    @classmethod
    def known(cls, engine: Engine, points: pd.DataFrame, values: Array) -> "Curves":
        """Curves that were computed earlier, one for each of the engine's rows."""
        curves = cls(engine, points, share=True)
        curves.held, curves.incomplete = values, np.isnan(values.sum(axis=(1, 2)))
        curves.first = curves.slots = np.arange(len(values))
        return curves

    @cached_property
    def first(self) -> Array:
        """For each row, the first that has the same curve."""
        return first_equal(self.engine.rows, list(self.points))

    def _path_for(self, n_rows: int) -> PredictPath:
        cells = n_rows * len(self.points)
        if cells > self.chosen_for and self.path.uses_workers:
            self.path, self.chosen_for = self.engine.choose(self.points, cells), cells
        return self.path

    def take(self, rows: Array) -> Array:
        """The curves of `rows` as (rows, points, outputs)."""
        self.hold(rows)
        slots = self.slots[self.first[rows]]
        in_order = len(slots) == len(self.held) and (slots == np.arange(len(slots))).all()
        return self.held if in_order else self.held.take(slots, axis=0)

    def lacks(self, rows: Array) -> Array:
        """Which of some rows, already computed, had a NaN prediction."""
        return self.incomplete[self.first[rows] if self.incomplete.any() else rows]

    def _unheld(self, rows: Array) -> Array:
        wanted = np.zeros(len(self.first), dtype=bool)
        wanted[self.first[rows]] = True
        return np.flatnonzero(wanted & (self.slots < 0))

    def hold(self, rows: Array) -> None:
        """Compute and keep the curves of `rows`."""
        check_held(len(rows) * math.prod(self.shape))
        if self.slots[self.first[rows]].min(initial=0) >= 0:
            return
        new, start = self._unheld(rows), len(self.held)
        held = np.empty((start + len(new), *self.shape))
        held[:start], end = self.held, start
        for block in self._run(new, keep_whole):
            held[end : end + len(block)] = block
            end += len(block)
        self.held, self.slots[new] = held, np.arange(start, end)

    def _run(self, rows: Array, reduce: Reducer[T]) -> Iterator[T]:
        path = self._path_for(len(rows))
        for gaps, result in self.engine.run(path, rows, partial(_noting_gaps, reduce)):
            self.incomplete[gaps] = True
            yield result

    def means(self, groups: Sequence[Array], weights: Array | None) -> Array:
        """Each group's mean curve."""
        plain = weights is None and not self.share and self.engine.model.n_trees
        if plain and min(map(len, groups)) >= FEWEST_COUNTED:
            path = self._path_for(sum(map(len, groups)))
            if isinstance(path, TreeSweep) and path.is_linear and self.engine.model.is_rowwise:
                means = (self.engine.mean(path, group) for group in groups)
                return np.array(list(track(means, len(groups), self.engine.progress)))
        return self.moments(groups, weights)[0]

    def moments(
        self,
        groups: Sequence[Array],
        weights: Array | None,
        reshape: Callable[[Array], Array] | None = None,
    ) -> tuple[Array, Array]:
        """Each group's mean curve, without holding the curves. Groups may overlap.

        With `reshape`, also the variance of the reshaped curves, whose mean is then returned.
        """
        from scipy.sparse import csc_array

        rows = np.concatenate(groups)
        members = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        amounts = np.ones(len(rows)) if weights is None else weights[rows]
        size = (len(groups), len(self.first))
        reduce = partial(_moments, csc_array((amounts, (members, self.first[rows])), size), reshape)
        if self.share:
            self.hold(rows_of(groups))

        def parts() -> Iterator[Moments]:
            held = np.flatnonzero(self.slots >= 0)
            for some in np.array_split(held, 1 + self.held.size // 500_000):
                yield reduce(some, self.held[self.slots[some]])
            if len(new := self._unheld(rows)):
                yield from self._run(new, reduce)

        total = np.zeros((len(groups), 1, 1))
        mean = squares = np.empty(0)
        for found, weight, part_mean, part_squares in parts():
            if not mean.size:
                mean, squares = np.zeros((2, len(groups), *part_mean.shape[1:]))
            # Chan's update, which keeps its precision when the mean dwarfs the spread.
            shift, share = part_mean - mean[found], weight / (total[found] + weight)
            squares[found] += part_squares + shift**2 * total[found] * share
            mean[found] += shift * share
            total[found] += weight
        empty = total == 0
        return np.where(empty, np.nan, mean), squares / np.where(empty, np.nan, total)


def check_held(size: int) -> None:
    """Refuse to hold that many values of curves, if it is past the limit."""
    if size > MAX_HELD:
        raise ValueError(
            f"These curves have {size:,} values; the limit is {MAX_HELD:,}. Use sample=, a smaller "
            "n_grid or fewer features. A mean or an sd holds no curves and has no such limit."
        )


def keep_whole(rows: Array, block: Array) -> Array:
    """The reducer that leaves curves as they are."""
    return block


def _noting_gaps(reduce: Reducer[T], rows: Array, block: Array) -> tuple[Array, T]:
    return rows[np.isnan(block.sum(axis=(1, 2)))], reduce(rows, block)


def _moments(
    membership: Any, reshape: Callable[[Array], Array] | None, rows: Array, block: Array
) -> Moments:
    """For the groups that meet these rows: their weight, mean and sum of squared deviations."""
    complete = ~np.isnan(block.sum(axis=(1, 2)))
    if not complete.all():
        rows, block = rows[complete], block[complete]
    amounts = membership[:, rows].tocsr()
    found = np.flatnonzero(amounts.sum(axis=1))
    amounts = amounts[found]
    weight = amounts.sum(axis=1).reshape(-1, 1, 1)

    def mean(values: Array) -> Array:
        flat = values.reshape(len(values), np.prod(values.shape[1:]))
        return (amounts @ flat).reshape(len(found), *values.shape[1:]) / weight

    if reshape is None:
        return found, weight, mean(block), 0
    block = reshape(block)
    around = block - block[:1]
    shift = mean(around)
    return found, weight, block[:1] + shift, weight * (mean(around**2) - shift**2).clip(0)
