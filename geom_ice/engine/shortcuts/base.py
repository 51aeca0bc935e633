"""What the paths that use a model's structure share. A cell that they doubt goes to the model."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, slices
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.staged import Staged
from geom_ice.models.model import Fed, Model

T = TypeVar("T")

HARMLESS = 1e-6  # the share by which a nudge may move a prediction that is kept
PIECE = 131_072  # values that one step of numpy can work on within the processor's cache


@dataclass(frozen=True)
class Job:
    """The points to visit, some rows like those to come, and the threads to use."""

    points: pd.DataFrame
    examples: pd.DataFrame  # ordinary ones first
    threads: int = 1


class Shortcut(PredictPath):
    """A subclass writes `guess`, which gives NaN wherever it is not sure."""

    tolerance = 1e-9
    uses_workers = False  # it has threads, and is faster than sending the model anywhere

    def __init__(self, model: Model, job: Job) -> None:
        super().__init__(model, job.points)
        self.threads = job.threads

    def guess(self, rows: pd.DataFrame) -> Iterator[Array]:
        """As `blocks`."""
        raise NotImplementedError

    def guess_cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        """As `cells`, for a subclass that `serves_cells`."""
        raise NotImplementedError

    def blocks(self, rows: pd.DataFrame) -> Iterator[Array]:
        done = 0
        for block in self.guess(rows):
            if not np.isfinite(block.sum()):
                self._settle(rows.iloc[done : done + len(block)], block)
            done += len(block)
            yield block

    def _settle(self, rows: pd.DataFrame, block: Array) -> None:
        doubted: Array = np.any(~np.isfinite(block), axis=2)
        at = np.flatnonzero(doubted.any(axis=1))
        first = doubted[at].argmax(axis=1)
        block[at, first], doubted[at, first] = self._ask(rows, at, first), False
        # A row with a NaN prediction is left out whole, so its other cells do not matter.
        doubted[at[np.isnan(block[at, first]).all(axis=1)]] = False
        block[doubted] = self._ask(rows, *np.nonzero(doubted))

    def cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        done = 0
        for block in self.guess_cells(rows, at, which):
            doubted = np.flatnonzero(~np.isfinite(block).all(axis=1))
            block[doubted] = self._ask(rows, at[done + doubted], which[done + doubted])
            done += len(block)
            yield block

    def _ask(self, rows: pd.DataFrame, at: Array, which: Array) -> Array:
        nothing = np.empty((0, len(self.model.outputs)))
        return np.concatenate([nothing, *PredictPath.cells(self, rows, at, which)])

    def map(self, work: Callable[[T], Array], pieces: Sequence[T]) -> Iterator[Array]:
        """`work` of each piece, on the threads."""

        def quietly(piece: T) -> Array:
            with np.errstate(all="ignore"):  # what overflows goes to the model
                return work(piece)

        if len(pieces) == 1 or self.threads == 1:
            yield from map(quietly, pieces)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(quietly, pieces)

    def gathered(self, work: Callable[[T], Array], pieces: Sequence[T], count: int) -> Array:
        """`work` of each piece of `count` positions, put at those positions."""
        found = np.empty(0)
        for positions, result in zip(pieces, self.map(work, pieces), strict=True):
            found = found if found.size else np.empty((count, *result.shape[1:]))
            found[positions] = result  # type: ignore[call-overload]
        return found

    def unless_tipped(self, steps: Callable[..., Array], *inputs: Array) -> Array:
        """A step function of some (cells, columns), with NaN where rounding could have tipped it.

        Each column is nudged by a different amount, so that a tie between any two shows.
        """
        ends = np.cumsum([own.shape[1] for own in inputs])
        nudges = np.split(self.tolerance * (1 + np.arange(ends[-1])), ends[:-1])
        nudges = [nudge * max(1, _typical(own)) for nudge, own in zip(nudges, inputs, strict=True)]
        above, below = (steps(*map(move, inputs, nudges)) for move in (np.add, np.subtract))
        is_tipped = np.abs(above - below) > HARMLESS * np.abs(above)
        on_slopes = np.flatnonzero(((above != below) & ~is_tipped).any(axis=1))
        if len(on_slopes):
            above[on_slopes] = steps(*(own[on_slopes] for own in inputs))
        above[is_tipped] = np.nan
        return above


def _typical(values: Array) -> float:
    return float(np.median(np.nan_to_num(np.abs(values[:: 1 + len(values) // 64]))))


class MarginPath(Shortcut):
    """A subclass finds the margins of the model's last step, from rows that are prepared once."""

    def __init__(self, model: Model, job: Job) -> None:
        super().__init__(model, job)
        self.staged = Staged(model, job.points, job.examples.iloc[:1])
        self.final = self.staged.final

    def margins(self, prepared: Fed, offset: Array | None) -> Callable[[slice], Array]:
        """A function from a slice of the rows to their (rows, points, sums)."""
        raise NotImplementedError

    @property
    def values_a_row(self) -> int:
        """How many values `margins` works on for each row."""
        return len(self.points)

    def guess(self, rows: pd.DataFrame) -> Iterator[Array]:
        each = max(len(self.points) * len(self.model.outputs), self.values_a_row // 2)
        each += rows.shape[1] * len(self.staged.visited) // 2
        for prepared, offset in self.staged.chunks(rows, max(1, MAX_VALUES // each)):
            yield from self._of_chunk(prepared, offset)

    def _of_chunk(self, prepared: Fed, offset: Array | None) -> Iterator[Array]:
        margins = self.staged.guarded(self.margins, prepared, offset)
        count = prepared.shape[0] // len(self.staged.visited)
        pieces = slices(count, max(32, PIECE // self.values_a_row))
        blocks = self.map(lambda piece: self.finish(margins(piece)), pieces)
        # Unless the model is known to go row by row, every block costs a check.
        return blocks if self.model.is_rowwise else iter([np.concatenate([*blocks])])

    def finish(self, margins: Array) -> Array:
        """Predictions from margins, whose last axis is the sums."""
        flat, convert = margins.reshape(-1, margins.shape[-1]), self.final.from_margin
        is_stepped = self.final.response == "class"
        predicted = self.unless_tipped(convert, flat) if is_stepped else convert(flat)
        return predicted.reshape(*margins.shape[:-1], -1)
