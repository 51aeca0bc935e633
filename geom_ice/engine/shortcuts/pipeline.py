"""The path for pipelines."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, cross, paced
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.staged import Staged
from geom_ice.models.model import Fed, Model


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
