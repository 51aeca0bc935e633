"""Ways to the curves through a model. Each yields (rows, points, outputs) blocks, in row order."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, cross, guarded, paced, pair_up, slices
from geom_ice.models.model import Fed, Model, NoShortcut


class PredictPath:
    """Sends every cell through the model."""

    name = "general"
    tolerance = 0.0  # how far, relatively, it may stray from the model
    rounding = 0.0  # the error that a large value at one point can leave at the others
    serves_cells = False  # whether it is faster than the model for a few cells of each row
    uses_workers = True  # whether `n_jobs` sends it to joblib's workers

    def __init__(self, model: Model, points: pd.DataFrame) -> None:
        self.model, self.points = model, points

    def blocks(self, rows: pd.DataFrame) -> Iterator[Array]:
        """The curves of `rows`, a few at a time."""
        model, points = self.model, self.points

        def predict(part: slice) -> Array:
            cells = cross(rows.iloc[part], points)
            predicted = guarded(model, list(points), model.checked_predict, cells)
            return predicted.reshape(-1, len(points), predicted.shape[1])

        return paced(len(rows), len(points), rows.shape[1] + len(model.outputs), predict)

    def cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        """Predictions for row `at[i]` at point `which[i]`, a batch at a time."""
        model, points = self.model, self.points

        def predict(part: slice) -> Array:
            cells = pair_up(rows, at[part], points, which[part])
            return guarded(model, list(points), model.checked_predict, cells)

        return paced(len(at), 1, rows.shape[1] + len(model.outputs), predict)


class Staged:
    """A model's preparation of frames, which is run once for the points and once for the rows."""

    def __init__(self, model: Model, points: pd.DataFrame, example: pd.DataFrame) -> None:
        self.model, self.points, self.example = model, points, example
        self.prepare, self.final = model.stages(list(points))
        if {model.settings.offset, model.settings.exposure} & set(points) - {None}:
            raise NoShortcut("the offset moves with the grid")
        self.visited = points.iloc[:1]

    def then(self, convert: Callable[[Fed], Fed]) -> None:
        """Add a last step to the preparation."""
        prepare = self.prepare
        self.prepare = lambda frame: convert(prepare(frame))

    def visit(self, anchors: Array) -> None:
        """Prepare each row at these points, rather than at the first."""
        self.visited = self.points.iloc[anchors]

    def dense(self, most_columns: int, prepared: Fed) -> Fed:
        """A sparse matrix as the array that the last step takes it for."""
        if not hasattr(prepared, "nnz"):
            return prepared
        if prepared.shape[1] > most_columns:
            raise NoShortcut("the pipeline makes a wide sparse matrix")
        if self.final.absent is None:
            raise NoShortcut(f"it is not known how {self.final.name} reads a sparse matrix")
        entries = prepared.tocoo()
        dense = np.full(prepared.shape, self.final.absent, np.result_type(prepared.dtype, "f4"))
        dense[entries.row, entries.col] = entries.data
        return dense

    def at(self, points: pd.DataFrame) -> Fed:
        """The example row at some points, as the last step sees it."""
        return self.prepare(cross(self.example, points))

    @cached_property
    def prepared_points(self) -> Fed:
        """The example row at each of the points."""
        return self.at(self.points)

    @cached_property
    def moving(self) -> Array:
        """The prepared columns that depend on the point. The others are right in any row."""
        points = self.prepared_points
        table = pd.DataFrame(points.toarray() if hasattr(points, "nnz") else points).to_numpy()
        known = np.where(pd.isna(table), None, table)
        return np.flatnonzero(np.any(known != known[0], axis=0))

    @property
    def is_moving(self) -> Array:
        """`moving`, as a flag for each prepared column."""
        return np.isin(np.arange(self.prepared_points.shape[1]), self.moving)

    def chunks(self, rows: pd.DataFrame, size: int) -> Iterator[tuple[Fed, Array | None]]:
        """That many rows at a time, prepared at each visited point; and their offsets."""
        for some in slices(len(rows), size):
            chunk = cross(rows.iloc[some], self.visited)
            offset = self.model.offset(chunk)
            yield self.guarded(self.prepare, chunk), offset

    def distinct(self, rows: pd.DataFrame, at: Array) -> tuple[Fed, Array | None, Array]:
        """The rows `at`, each prepared once; their offsets; and the place of each of `at`."""
        places, distinct = pd.factorize(at)
        ((prepared, offset),) = self.chunks(rows.iloc[distinct], len(distinct))
        return prepared, offset, places

    def guarded(self, call: Callable[..., Any], *given: Any) -> Any:
        """Call a part of the model, with the errors that the whole would give."""
        return guarded(self.model, list(self.points), call, *given)


class PipelinePath(PredictPath):
    """Prepares the rows once and the points once, then sends every cell to the last step only."""

    name = "pipeline"
    tolerance = 1e-6  # the last step may work in float32
    max_sparse_columns = 200  # past this, a sparse matrix is faster left as it is

    def __init__(self, model: Model, points: pd.DataFrame, example: pd.DataFrame) -> None:
        super().__init__(model, points)
        self.staged = staged = Staged(model, points, example)
        staged.then(partial(staged.dense, self.max_sparse_columns))
        self.prepared_points, self.moving = staged.prepared_points, staged.moving
        self.width = self.prepared_points.shape[1]

    def blocks(self, rows: pd.DataFrame) -> Iterator[Array]:
        for prepared, offset in self.staged.chunks(rows, max(1, MAX_VALUES // self.width)):
            predict = partial(self._predict, prepared, offset)
            yield from paced(len(prepared), len(self.points), self.width, predict)

    def _predict(self, prepared: Fed, offset: Array | None, part: slice) -> Array:
        size = len(self.points)
        if isinstance(prepared, pd.DataFrame):
            cells = cross(prepared.iloc[part], self.prepared_points.iloc[:, self.moving])
        else:
            cells = prepared[part].repeat(size, axis=0)
            by_row = cells.reshape(-1, size, self.width)
            by_row[:, :, self.moving] = self.prepared_points[:, self.moving]
        offsets = None if offset is None else offset[part].repeat(size)
        predicted = self.staged.guarded(self.staged.final.respond, cells, offsets)
        return predicted.reshape(-1, size, predicted.shape[1])
