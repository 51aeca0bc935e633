"""One model on one set of rows: runs a path over them, here or on joblib's workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.progress import track
from geom_ice.engine.batch_check import BatchCheck
from geom_ice.engine.batches import MAX_VALUES, in_pieces
from geom_ice.engine.edge_cases import EdgeCaseRows, find_edge_cases
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.choice import choose_path
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.models.model import Model
from geom_ice.models.outputs import LOG_ODDS

T = TypeVar("T")
# Takes the positions of some rows and their curves; returns what is worth keeping of them.
Reducer = Callable[[Array, Array], T]
# Yields how many rows or cells it has done, and their result.
Work = Callable[..., Iterator[tuple[int, T]]]


@dataclass
class WorkLog:
    """What the engines of one call did."""

    predictions: int = 0
    paths: dict[tuple[str, str], None] = field(default_factory=dict)  # (name, reason), in order


@dataclass(eq=False)
class Engine:
    """Predicts the `outputs` columns of `model` for `rows`, with some of their columns moved."""

    model: Model
    rows: pd.DataFrame
    outputs: list[int]
    log: WorkLog
    n_jobs: int | None = None
    progress: bool | None = None

    @cached_property
    def telling(self) -> EdgeCaseRows:
        """The rows on which checks are made."""
        return find_edge_cases(self.rows, self.model.categorical)

    def _check(self, path: PredictPath, at: Array) -> BatchCheck:
        telling = EdgeCaseRows(at[:0], at[:0])
        if self.model.is_rowwise:
            return BatchCheck(self.model, path.points, telling)
        if 2 * len(at) > len(self.rows):
            return BatchCheck(self.model, path.points, self.telling)
        telling = find_edge_cases(self.rows.iloc[at], self.model.categorical)
        return BatchCheck(
            self.model, path.points, EdgeCaseRows(at[telling.gaps], at[telling.unusual])
        )

    def choose(self, points: pd.DataFrame, cells: int, whole_curves: bool = True) -> PredictPath:
        """The fastest path to that many cells."""
        from joblib import cpu_count, effective_n_jobs

        threads = cpu_count() if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        path, reason = choose_path(
            self.model,
            self.rows,
            points,
            cells,
            threads,
            whole_curves,
            lambda: self.telling,
        )
        self.log.paths[path.name, reason] = None
        return path

    def mean(self, path: TreeSweep, at: Array) -> Array:
        """The mean curve of the rows `at`, on a path that `is_linear`."""
        self.log.predictions += len(at) * len(path.points)
        lots = _in_lots(self.rows, at)
        totals = (len(some) * path.mean(self.rows.iloc[some]) for some in lots)
        return _kept(
            path, sum(track(totals, len(lots), self.progress), np.zeros(1)) / len(at), self.outputs
        )

    def run(self, path: PredictPath, at: Array, reduce: Reducer[T]) -> Iterator[T]:
        """Yield `reduce` of the curves of the rows `at`, block by block and in order."""
        self.log.predictions += len(at) * len(path.points)
        return self._spread(
            partial(_reduced, path, self.outputs, self._check(path, at), reduce), path, at
        )

    def cells(self, points: pd.DataFrame, at: Array, which: Array) -> Array:
        """Predictions for row `at[i]` at point `which[i]`, as (cells, outputs)."""
        path = self.choose(points, len(at), whole_curves=False)
        if not len(at):
            return np.empty((0, len(self.outputs)))
        self.log.predictions += len(at)
        work = partial(_cells, path, self.outputs, self._check(path, at))
        return np.concatenate(list(self._spread(work, path, at, which)))

    def as_observed(self, at: Array) -> Array:
        """Predictions for the rows `at`, unmodified."""
        return self.cells(pd.DataFrame(index=[0]), at, np.zeros(len(at), dtype=int))

    def _spread(self, work: Work[T], path: PredictPath, *tasks: Array) -> Iterator[T]:
        """Run `work` on one share of the tasks a worker, so that each gets the model once."""
        from joblib import effective_n_jobs

        workers = effective_n_jobs(self.n_jobs) if path.uses_workers else 1
        at, *rest = tasks
        if workers == 1:
            results = work(self.rows, at, at, *rest)
        else:
            # scikit-learn's versions take its configuration along, such as transform_output.
            from sklearn.utils.parallel import Parallel, delayed

            shares = np.array_split(np.arange(len(at)), min(workers, len(at)))
            calls = (
                delayed(_collect)(
                    work, self.rows.iloc[at[s]], s - s[0], *(task[s] for task in tasks)
                )
                for s in shares
            )
            needs = None if self.model.can_be_pickled else "sharedmem"
            finished = Parallel(workers, return_as="generator", batch_size=1, require=needs)(calls)
            results = (result for share in finished for result in share)
        for _, result in track(results, len(at), self.progress, size=lambda pair: pair[0]):
            yield result


def _in_lots(rows: pd.DataFrame, at: Array) -> list[Array]:
    """As many rows as may be copied out of the data at a time."""
    return in_pieces(at, min(100_000, max(1, MAX_VALUES // rows.shape[1])))


def _collect(work: Work[T], *arguments: object) -> list[tuple[int, T]]:
    return list(work(*arguments))


def _reduced(
    path: PredictPath,
    outputs: list[int],
    check: BatchCheck,
    reduce: Reducer[T],
    rows: pd.DataFrame,
    local: Array,
    at: Array,
) -> Iterator[tuple[int, T]]:
    """`local` finds the rows in the frame given; `at` is what the reducer knows them by."""
    done = 0
    for some in _in_lots(rows, local):
        for block in path.blocks(rows.iloc[some]):
            own = slice(done, done + len(block))
            check(rows, local[own], at[own], None, block, is_first=not done)
            yield len(block), reduce(at[own], _kept(path, block, outputs))
            done += len(block)


def _cells(
    path: PredictPath,
    outputs: list[int],
    check: BatchCheck,
    rows: pd.DataFrame,
    local: Array,
    at: Array,
    which: Array,
) -> Iterator[tuple[int, Array]]:
    done = 0
    for block in path.cells(rows, local, which):
        own = slice(done, done + len(block))
        check(rows, local[own], at[own], which[own], block, is_first=not done)
        yield len(block), _kept(path, block, outputs)
        done += len(block)


def _kept(path: PredictPath, block: Array, outputs: list[int]) -> Array:
    if len(outputs) == 1:
        block = np.ascontiguousarray(block[..., outputs[0]])[..., None]
    elif outputs != list(range(block.shape[-1])):
        block = block.take(outputs, axis=-1)
    if np.isinf(block).any():
        quantity = path.model.outputs[0].quantity
        cause = "a probability of exactly 0 or 1" if quantity == LOG_ODDS else "infinity"
        raise ValueError(
            f"{path.model.name} predicts {cause} on the grid, which has no finite "
            f"{quantity.name}. Choose another response=, or narrow the grid with limits=."
        )
    return block
