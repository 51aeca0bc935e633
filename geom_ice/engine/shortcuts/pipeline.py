"""The path for pipelines whose final step has no structure that can be used."""

from collections.abc import Iterator

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, batch_slices, cross
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.base import Job
from geom_ice.engine.shortcuts.staged import PreparedRows, Staged
from geom_ice.models.model import Model

MAX_SPARSE_COLUMNS = 200  # a wider sparse matrix is faster left as it is


class PipelinePath(PredictPath):
    """Prepares the rows once and the points once, then sends every cell to the final step."""

    name = "pipeline"
    tolerance = 1e-6  # the final step may work in float32

    def __init__(self, model: Model, job: Job) -> None:
        super().__init__(model, job.points)
        staged = Staged.split(model, job.points, job.examples)
        self.staged = job.sharing(staged.densified(MAX_SPARSE_COLUMNS))
        self.n_columns = len(self.staged.is_moving)

    def curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        for chunk in self.staged.chunks(rows, max(1, MAX_VALUES // self.n_columns)):
            for batch in batch_slices(len(chunk.prepared), len(self.points), self.n_columns):
                yield self._predict_batch(chunk, batch)

    def _predict_batch(self, chunk: PreparedRows, batch: slice) -> Array:
        n_points = len(self.points)
        prepared_points, is_moving = self.staged.prepared_points, self.staged.is_moving
        if isinstance(chunk.prepared, pd.DataFrame):
            cells = cross(chunk.prepared.iloc[batch], prepared_points.iloc[:, is_moving])
        else:
            cells = chunk.prepared[batch].repeat(n_points, axis=0)
            by_row = cells.reshape(-1, n_points, self.n_columns)
            by_row[:, :, is_moving] = prepared_points[:, is_moving]
        offset = None if chunk.offset is None else chunk.offset[batch].repeat(n_points)
        with self.staged.explain_errors():
            predicted = self.staged.final.predict_prepared(cells, offset)
        return predicted.reshape(-1, n_points, predicted.shape[1])
