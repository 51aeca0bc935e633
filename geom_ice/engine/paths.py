"""Ways to the curves through a model. Each yields (rows, points, outputs) blocks, in row order."""

from collections.abc import Iterator

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import cross, guarded, paced, pair_up
from geom_ice.models.model import Model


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
