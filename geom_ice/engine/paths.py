"""Ways to the curves through a model. Each yields (rows, points, outputs) blocks, in row order."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ..base.columns import Array
from ..models.model import Fed, Model, NoShortcut
from .batches import MAX_VALUES, cross, guarded, paced, pair_up


class PredictPath:
    """Sends every cell through the model."""

    name = "general"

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


class PipelinePath(PredictPath):
    """Prepares the rows once and the points once, then sends every cell to the last step only."""

    name = "pipeline"
    tolerance = 1e-6  # the last step may work in float32
    rounding = 0.0  # the error that a large value at one point can leave at the others
    max_sparse_columns = 200  # past this, a sparse matrix is faster left as it is

    def __init__(self, model: Model, points: pd.DataFrame, example: pd.DataFrame) -> None:
        super().__init__(model, points)
        self.prepare, self.final = model.stages(list(points))
        if {model.settings.offset, model.settings.exposure} & set(points) - {None}:
            raise NoShortcut("the offset moves with the grid")
        self.prepared_points = self.prepare_points(example, points)
        self.width = self.prepared_points.shape[1]
        # Rows are prepared at the first point, so columns that never leave it are right already.
        table = pd.DataFrame(self.prepared_points).to_numpy()
        known = np.where(pd.isna(table), None, table)
        self.moving = np.flatnonzero(np.any(known != known[0], axis=0))

    def prepare_points(self, example: pd.DataFrame, points: pd.DataFrame) -> Fed:
        """One example row at each point, as the last step sees it."""
        return self._prepared(cross(example, points))

    def _prepared(self, frame: pd.DataFrame) -> Fed:
        prepared = self.prepare(frame)
        if not hasattr(prepared, "nnz"):
            return prepared
        if prepared.shape[1] > self.max_sparse_columns:
            raise NoShortcut("the pipeline makes a wide sparse matrix")
        if self.final.absent is None:
            raise NoShortcut(f"it is not known how {self.final.name} reads a sparse matrix")
        entries = prepared.tocoo()
        dense = np.full(prepared.shape, self.final.absent, np.result_type(prepared.dtype, "f4"))
        dense[entries.row, entries.col] = entries.data
        return dense

    def _chunks(self, rows: pd.DataFrame, size: int) -> Iterator[tuple[Fed, Array | None]]:
        for start in range(0, len(rows), size):
            chunk = cross(rows.iloc[start : start + size], self.points.iloc[:1])
            offset = self.model.offset(chunk)
            yield guarded(self.model, list(self.points), self._prepared, chunk), offset

    def blocks(self, rows: pd.DataFrame) -> Iterator[Array]:
        for prepared, offset in self._chunks(rows, max(1, MAX_VALUES // self.width)):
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
        predicted = guarded(self.model, list(self.points), self.final.respond, cells, offsets)
        return predicted.reshape(-1, size, predicted.shape[1])
