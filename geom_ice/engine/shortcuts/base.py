"""The bases of the paths that compute predictions from a model's structure."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import typical_magnitude
from geom_ice.engine.batches import MAX_VALUES, slices
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.staged import (
    FIRST_POINT,
    MAX_PREPARED_VALUES,
    PreparedRows,
    SharedRows,
    Staged,
)
from geom_ice.models.model import Model

T = TypeVar("T")
R = TypeVar("R")

MIN_UNEVENNESS = 1e-3  # the two sides of a nudge differ by less on a slope, even a curved one
PIECE_VALUES = 131_072  # as many as one numpy operation can keep in the processor's cache


@dataclass(frozen=True)
class Job:
    """What a shortcut is built from."""

    points: pd.DataFrame
    examples: pd.DataFrame  # a sample of the rows to be predicted, ordinary ones first
    n_threads: int = 1
    shared: SharedRows | None = None  # with the jobs of the call's other features
    number: int = 0  # among those

    def sharing(self, staged: Staged) -> Staged:
        """Use the shared rows, if any. Each prepared column must come from a single input."""
        if self.shared is None:
            return staged
        dense = staged.densified(MAX_PREPARED_VALUES // len(self.shared.rows))
        table = self.shared.once("table", partial(self.shared.prepare, dense.prepare))
        return replace(staged, table=table, job=self.number)


def map_on_threads(work: Callable[[T], R], pieces: Sequence[T], n_threads: int) -> Iterator[R]:
    """Yield `work` of each piece in order."""

    def without_warnings(piece: T) -> R:
        with np.errstate(all="ignore"):  # a cell that overflows goes to the model
            return work(piece)

    if len(pieces) == 1 or n_threads == 1:
        yield from map(without_warnings, pieces)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        yield from pool.map(without_warnings, pieces)


class Shortcut(PredictPath):
    """A path that computes predictions itself, and falls back on the model cell by cell.

    A subclass writes `compute_curves`, and gives NaN for any cell that it is not sure of.
    """

    tolerance = 1e-9
    uses_workers = False  # its threads are faster than sending the model to another process

    def __init__(self, model: Model, points: pd.DataFrame, n_threads: int) -> None:
        super().__init__(model, points)
        self.n_threads = n_threads

    def compute_curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        """Yield the blocks of `curves`, before the fallback."""
        raise NotImplementedError

    def compute_cells(
        self, rows: pd.DataFrame, row_index: Array, point_index: Array
    ) -> Iterator[Array]:
        """Yield the blocks of `cells`, before the fallback. Needed only if it `serves_cells`."""
        raise NotImplementedError

    def curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        start = 0
        for block in self.compute_curves(rows):
            if not np.isfinite(block.sum()):
                self._fill_from_model(rows.iloc[start : start + len(block)], block)
            start += len(block)
            yield block

    def cells(self, rows: pd.DataFrame, row_index: Array, point_index: Array) -> Iterator[Array]:
        start = 0
        for block in self.compute_cells(rows, row_index, point_index):
            unsure = np.flatnonzero(~np.isfinite(block).all(axis=1))
            block[unsure] = self._fallback(
                rows, row_index[start + unsure], point_index[start + unsure]
            )
            start += len(block)
            yield block

    def _fill_from_model(self, rows: pd.DataFrame, block: Array) -> None:
        """Replace the cells of a block that are not finite with the model's predictions."""
        is_unsure: Array = np.any(~np.isfinite(block), axis=2)
        # One cell of each row goes first. If that is NaN the row is left out, so it needs no more.
        row_index = np.flatnonzero(is_unsure.any(axis=1))
        point_index = is_unsure[row_index].argmax(axis=1)
        predicted = self._fallback(rows, row_index, point_index)
        block[row_index, point_index] = predicted
        is_unsure[row_index, point_index] = False
        is_unsure[row_index[np.isnan(predicted).all(axis=1)]] = False
        block[is_unsure] = self._fallback(rows, *np.nonzero(is_unsure))

    def _fallback(self, rows: pd.DataFrame, row_index: Array, point_index: Array) -> Array:
        """Predict some cells, or none, by the general path."""
        no_cells = np.empty((0, len(self.model.outputs)))
        return np.concatenate([no_cells, *super().cells(rows, row_index, point_index)])

    def map(self, work: Callable[[T], Array], pieces: Sequence[T]) -> Iterator[Array]:
        """Yield `work` of each piece in order, computed on the threads."""
        return map_on_threads(work, pieces, self.n_threads)

    def gather(
        self, work: Callable[[Any], Array], pieces: Sequence[slice | Array], size: int
    ) -> Array:
        """Return an array of length `size` in which `array[piece]` is `work(piece)`."""
        gathered: Array = np.empty(0)
        for piece, result in zip(pieces, self.map(work, pieces), strict=True):
            if not gathered.size:
                gathered = np.empty((size, *result.shape[1:]))
            gathered[piece] = result
        return gathered

    def apply_step_function(self, function: Callable[..., Array], *inputs: Array) -> Array:
        """Apply a function to arrays of (cells, columns), with NaN for cells on one of its steps.

        There, rounding could put the shortcut and the model on different sides. Such cells are
        found by nudging the inputs up and down, each column by a different amount to expose ties.
        On a slope the two changes cancel, and across a step they do not.
        """
        nudges, n_columns = [], 0
        for values in inputs:
            magnitudes = np.abs(values) + typical_magnitude(values[:: 1 + len(values) // 64])
            errors = self.tolerance * magnitudes + 100 * self.rounding_error
            nudges.append(errors * (n_columns + 1 + np.arange(values.shape[1])))
            n_columns += values.shape[1]
        rise = function(*map(np.add, inputs, nudges))
        fall = function(*map(np.subtract, inputs, nudges))
        result = function(*inputs)
        rise, fall = rise - result, result - fall
        is_on_step = np.abs(rise - fall) > MIN_UNEVENNESS * np.abs(rise + fall)
        return np.where(is_on_step, np.nan, result)


class MarginPath(Shortcut):
    """A shortcut that computes the margins of the final step, from prepared rows.

    Each row is prepared only at the `base_points`, which are positions among the points.
    """

    def __init__(self, staged: Staged, n_threads: int, base_points: Array = FIRST_POINT) -> None:
        super().__init__(staged.model, staged.points, n_threads)
        self.staged = staged
        self.base_points = base_points

    def margins(self, chunk: PreparedRows) -> Callable[[slice], Array]:
        """Return a function from a slice of a chunk's rows to their (rows, points, margins)."""
        raise NotImplementedError

    @property
    def values_per_row(self) -> int:
        """Roughly how many values `margins` works on for each row."""
        return len(self.points)

    def compute_curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        row_size = max(len(self.points) * len(self.model.outputs), self.values_per_row // 2)
        row_size += rows.shape[1] * len(self.base_points) // 2
        for chunk in self.staged.chunks(rows, max(1, MAX_VALUES // row_size), self.base_points):
            yield from self._chunk_curves(chunk)

    def _chunk_curves(self, chunk: PreparedRows) -> Iterator[Array]:
        with self.staged.explain_errors():
            margins = self.margins(chunk)
        n_rows = chunk.prepared.shape[0] // len(self.base_points)
        pieces = slices(n_rows, max(32, PIECE_VALUES // self.values_per_row))
        blocks = self.map(lambda piece: self.from_margins(margins(piece)), pieces)
        if self.model.is_rowwise:
            yield from blocks
        else:  # every block gets a batch check, so one large block is cheaper
            yield np.concatenate(list(blocks))

    def from_margins(self, margins: Array) -> Array:
        """Turn the margins along an array's last axis into predictions."""
        final = self.staged.final
        flat = margins.reshape(-1, margins.shape[-1])
        # An SVM's score for one of several classes counts its wins against the others.
        if final.response == "class" or (final.response == "link" and flat.shape[1] > 1):
            predicted = self.apply_step_function(final.from_margin, flat)
        else:
            predicted = final.from_margin(flat)
        return predicted.reshape(*margins.shape[:-1], -1)
