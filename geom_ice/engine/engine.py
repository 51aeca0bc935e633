"""Run one model over one set of rows, in this process or on joblib's workers."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows, picked
from geom_ice._utils.progress import track
from geom_ice.engine.batch_check import BatchCheck, EdgeCaseRows, find_edge_cases
from geom_ice.engine.batches import MAX_VALUES, Need, RowTask, has_dtypes, slices, split_every
from geom_ice.engine.paths import PredictedPath, PredictPath
from geom_ice.engine.shortcuts.choice import Choice, Sampler, choose_paths, general_paths, is_small
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.models.model import Model
from geom_ice.models.outputs import LOG_ODDS

MAX_CHUNK_ROWS = 100_000

T = TypeVar("T")
# Takes the positions of some rows and their curves, and returns what to keep of them.
Reducer = Callable[[Array, Array], T]
# For each block of a task, yields its length and its result.
Work = Callable[[RowTask], Iterator[tuple[int, T]]]
MAX_DISTINCT_SHARE = 0.99  # of the rows; past it, sharing curves does not repay the search


@dataclass
class WorkLog:
    """What the engines of one call did, for its diagnostics."""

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
    _planned: dict[Hashable, Choice] = field(default_factory=dict, init=False)  # by a need's key

    def plan(self, needs: Iterable[Need]) -> None:
        """Choose paths together for the jobs that several features are about to ask for."""
        if self.rows.size > MAX_VALUES:
            return
        dtypes = self.rows.dtypes.to_dict()
        new = {
            need.key: need
            for need in needs
            if need.key not in self._planned
            and has_dtypes(need.points, dtypes)
            and (self.model.is_rowwise or is_small(need, len(self.rows)))
        }
        if len(new) > 1:
            sizes = {
                need: len(self.rows) * (len(need.points) if need.whole_curves else 2)
                for need in new.values()
            }
            choose = choose_paths if self.model.is_rowwise else general_paths
            chosen = choose(self._sampler, sizes)
            self._planned |= {need.key: choice for need, choice in chosen.items()}

    def choose(self, need: Need, n_cells: int) -> PredictPath:
        """Choose the fastest path for a job of that many cells, and log the choice."""
        planned = self._planned.get(need.key)
        path, reason = planned or choose_paths(self._sampler, {need: n_cells})[need]
        self.log.paths[path.name, reason] = None
        return path

    def first_equal(self, need: Need) -> Array:
        """Return, for each row, the first row that is known to have the same curve."""
        # One search serves the features of a plan, where each alone would read every column.
        planned = self._planned.get(need.key)
        if planned and type(planned.path) is not PredictPath:
            return self._first_identical
        return first_equal_rows(self.rows, list(need.points))

    def run(self, path: PredictPath, row_index: Array, reduce: Reducer[T]) -> Iterator[T]:
        """Yield `reduce` of the curves of some rows, block by block and in order."""
        self.log.predictions += len(row_index) * len(path.points)
        worker = _Worker(path, self.outputs, self._batch_check(path, row_index))
        task = RowTask(self.rows, row_index, row_index)
        return self._distribute(partial(worker.curves, reduce), task, path)

    def cells(self, points: pd.DataFrame, row_index: Array, point_index: Array) -> Array:
        """Predict row `row_index[i]` at point `point_index[i]`, as (cells, outputs)."""
        path = self.choose(Need(points, whole_curves=False), len(row_index))
        if not len(row_index):
            return np.empty((0, len(self.outputs)))
        self.log.predictions += len(row_index)
        worker = _Worker(path, self.outputs, self._batch_check(path, row_index))
        task = RowTask(self.rows, row_index, row_index, point_index)
        return np.concatenate(list(self._distribute(worker.cells, task, path)))

    def as_observed(self, row_index: Array) -> Array:
        """Predict rows, given in order, with no column moved. Results are cached, and read-only."""
        predicted, is_known = self._observed
        new = row_index[:0] if is_known.all() else row_index[~is_known[row_index]]
        if len(new):
            part = slice(None) if len(new) == len(predicted) else new
            predicted[part] = self.cells(
                pd.DataFrame(index=[0]), new, np.zeros(len(new), dtype=int)
            )
            is_known[part] = True
        return picked(predicted, row_index)

    def pooled_mean(self, path: TreeSweep, row_index: Array) -> Array:
        """Compute the mean curve of some rows without their curves, on a path that `is_linear`."""
        self.log.predictions += len(row_index) * len(path.points)
        chunks = split_every(row_index, _chunk_size(self.rows))
        totals = (len(chunk) * path.mean(self.rows.iloc[chunk]) for chunk in chunks)
        total = sum(track(totals, len(chunks), self.progress), np.zeros(1))
        return _finite_outputs(self.model, total / len(row_index), self.outputs)

    @cached_property
    def _first_identical(self) -> Array:
        return first_equal_rows(self.rows, ())

    @cached_property
    def _observed(self) -> tuple[Array, Array]:
        """The predictions of the rows as they are, and which of them have been made."""
        return np.empty((len(self.rows), len(self.outputs))), np.zeros(len(self.rows), dtype=bool)

    @cached_property
    def _sampler(self) -> Sampler:
        from joblib import cpu_count, effective_n_jobs

        n_threads = cpu_count() if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return Sampler(self.model, self.rows, n_threads, partial(_predict_checked, self.model))

    def _batch_check(self, path: PredictPath, row_index: Array) -> BatchCheck | None:
        """Return the check for predictions of these rows, or None if the model needs none."""
        if self.model.is_rowwise or isinstance(path, PredictedPath):
            return None
        if 2 * len(row_index) > len(self.rows):
            return BatchCheck(self.model, path.points, self._sampler.edge_cases)
        # A small subset may hold none of the edge cases of all the rows.
        missing, unusual = find_edge_cases(self.rows.iloc[row_index], self.model.categorical)
        edge_cases = EdgeCaseRows(row_index[missing], row_index[unusual])
        return BatchCheck(self.model, path.points, edge_cases)

    def _distribute(self, work: Work[T], task: RowTask, path: PredictPath) -> Iterator[T]:
        """Yield the results of `work` in order, on workers if the path and `n_jobs` allow."""
        from joblib import effective_n_jobs

        n_workers = effective_n_jobs(self.n_jobs) if path.uses_workers else 1
        results = work(task) if n_workers == 1 else self._in_parallel(work, task, n_workers)
        for _, result in track(results, len(task), self.progress, size=lambda pair: pair[0]):
            yield result

    def _in_parallel(self, work: Work[T], task: RowTask, n_workers: int) -> Iterator[tuple[int, T]]:
        """Give each worker one share of the task, so that it is sent the model only once."""
        # Unlike joblib's, these pass on scikit-learn's configuration, such as transform_output.
        from sklearn.utils.parallel import Parallel, delayed

        shares = np.array_split(np.arange(len(task)), min(n_workers, len(task)))
        tasks = (task[share[0] : share[-1] + 1].detached() for share in shares)
        require = None if self.model.can_be_pickled else "sharedmem"
        parallel = Parallel(n_workers, return_as="generator", batch_size=1, require=require)
        for results in parallel(delayed(_collect)(work, share) for share in tasks):
            yield from results


@dataclass(frozen=True, eq=False)
class _Worker:
    """Runs a path over a task and validates its blocks. It can be sent to another process."""

    path: PredictPath
    outputs: list[int]
    batch_check: BatchCheck | None

    def curves(self, reduce: Reducer[T], task: RowTask) -> Iterator[tuple[int, T]]:
        chunks = (task[chunk].rows() for chunk in slices(len(task), _chunk_size(task.frame)))
        blocks = (block for rows in chunks for block in self.path.curves(rows))
        for row_index, block in self._validated(task, blocks):
            yield len(block), reduce(row_index, block)

    def cells(self, task: RowTask) -> Iterator[tuple[int, Array]]:
        assert task.point_index is not None
        blocks = self.path.cells(task.frame, task.positions, task.point_index)
        for _, block in self._validated(task, blocks):
            yield len(block), block

    def _validated(self, task: RowTask, blocks: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
        """Check each block, and yield the positions of its rows with its chosen outputs."""
        start = 0
        for block in blocks:
            batch = task[start : start + len(block)]
            if self.batch_check is not None:
                self.batch_check.validate(batch, block, is_first=start == 0)
            yield batch.row_index, _finite_outputs(self.path.model, block, self.outputs)
            start += len(block)


def _predict_checked(model: Model, frame: pd.DataFrame) -> Array:
    """Predict a frame, and refuse a model whose predictions depend on the batch."""
    if model.is_rowwise:
        return model.predict_outputs(frame)
    engine = Engine(model, frame, list(range(len(model.outputs))), WorkLog(), 1, progress=False)
    return engine.as_observed(np.arange(len(frame)))


def _chunk_size(frame: pd.DataFrame) -> int:
    """Return how many rows may be copied out of a frame at a time."""
    return min(MAX_CHUNK_ROWS, max(1, MAX_VALUES // frame.shape[1]))


def _collect(work: Work[T], task: RowTask) -> list[tuple[int, T]]:
    """Run `work` to its end, since a generator cannot be sent back from a worker."""
    return list(work(task))


def _finite_outputs(model: Model, block: Array, outputs: list[int]) -> Array:
    """Select the outputs along a block's last axis, and refuse infinite ones."""
    if len(outputs) == 1:
        block = np.ascontiguousarray(block[..., outputs[0]])[..., None]
    elif outputs != list(range(block.shape[-1])):
        block = block.take(outputs, axis=-1)
    if np.isinf(block).any():
        quantity = model.outputs[0].quantity
        cause = "a probability of exactly 0 or 1" if quantity == LOG_ODDS else "infinity"
        raise ValueError(
            f"{model.name} predicts {cause} on the grid, which has no finite "
            f"{quantity.name}. Choose another response=, or narrow the grid with limits=."
        )
    return block


def first_equal_rows(rows: pd.DataFrame, moved_columns: Container[Hashable]) -> Array:
    """Return, for each row, the first that equals it outside the moved columns, if many do."""
    codes = np.zeros(len(rows), dtype=np.int64)
    # Floats and then integers are likeliest to tell all rows apart, which ends the search.
    kinds = {name: dtype.kind for name, dtype in rows.dtypes.items()}
    names = sorted(kinds, key=lambda name: (kinds[name] != "f", kinds[name] != "i"))
    fixed_columns = (rows[name] for name in names if name not in moved_columns)
    for key in (key for column in fixed_columns for key in _keys(column)):
        try:
            key_codes, values = pd.factorize(key)
        except (TypeError, NotImplementedError):  # values such as lists cannot be compared
            return np.arange(len(rows))
        if len(values) < len(rows):  # missing values have the code -1
            codes, values = pd.factorize(codes * (len(values) + 1) + key_codes + 1)
        if len(values) > MAX_DISTINCT_SHARE * len(rows):
            return np.arange(len(rows))
    return first_rows(codes)[codes]


def _keys(column: pd.Series) -> Iterator[pd.Series | Array]:
    """Yield the arrays in which two rows must agree for their values to be identical.

    The column is not enough: pandas takes None for NaN, True for 1, and -0.0 for 0.0.
    """
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize <= 8:
        yield np.ascontiguousarray(column).view(f"i{dtype.itemsize}")
        return
    yield column
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string":
        yield np.array([id(type(value)) for value in column])
    elif dtype.kind == "f":  # nullable floats can hold both NaN and NA
        yield column.isna()
