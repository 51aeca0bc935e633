"""The general path, which works for any model and is the base of every shortcut."""

from collections.abc import Iterator

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import batch_slices, cross, explain_errors, pair_up
from geom_ice.models.model import Model


class PredictPath:
    """Predicts rows at some points by sending every cell to the model."""

    name = "general"
    tolerance = 0.0  # the relative difference from the model that rounding can cause
    rounding_error = 0.0  # the absolute error that a large value at one point leaves at the others
    serves_cells = False  # whether it is faster than the model for a few cells of each row
    uses_workers = True  # whether `n_jobs` sends it to joblib's workers

    def __init__(self, model: Model, points: pd.DataFrame) -> None:
        self.model = model
        self.points = points

    def curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        """Yield the curves of `rows` in order, in blocks of (rows, points, outputs)."""
        for batch in batch_slices(len(rows), len(self.points), self.model.width):
            predicted = self._predict(cross(rows.iloc[batch], self.points))
            yield predicted.reshape(-1, len(self.points), predicted.shape[1])

    def cells(self, rows: pd.DataFrame, row_index: Array, point_index: Array) -> Iterator[Array]:
        """Yield row `row_index[i]` at point `point_index[i]`, in blocks of (cells, outputs)."""
        for batch in batch_slices(len(row_index), 1, self.model.width):
            yield self._predict(pair_up(rows, row_index[batch], self.points, point_index[batch]))

    def _predict(self, cells: pd.DataFrame) -> Array:
        with explain_errors(self.model, self.points.columns):
            return self.model.predict_outputs(cells)


class PredictedPath(PredictPath):
    """The general path, for a small job whose cells were sent to the model with those of others."""

    uses_workers = False

    def __init__(self, model: Model, points: pd.DataFrame, predicted: Array) -> None:
        super().__init__(model, points)
        self.table = predicted.reshape(-1, len(points), predicted.shape[1])  # by the rows' index

    def curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        yield self.table[rows.index]

    def cells(self, rows: pd.DataFrame, row_index: Array, point_index: Array) -> Iterator[Array]:
        yield self.table[rows.index[row_index], point_index]
