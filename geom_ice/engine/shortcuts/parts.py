"""The paths for a model made of others: a wrapper of several, or a pipeline's final step."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, batch_slices, cross, explain_errors, slices
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.base import PIECE_VALUES, Job, Shortcut
from geom_ice.engine.shortcuts.staged import PreparedRows, Staged
from geom_ice.models.model import Model
from geom_ice.models.structures import Part, Parts

MAX_SPARSE_COLUMNS = 200  # a wider sparse matrix is faster left as it is


def rows_for(part: Part[Model], rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows as a part receives them."""
    return part.prepare(rows)[part.model.required_columns]


def points_for(part: Part[Model], points: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of the points that a part takes, or a single point if it takes none."""
    columns = [name for name in points if name in part.model.required_columns]
    return points[columns] if columns else points[columns].iloc[:1]


class PartsPath(Shortcut):
    """Combines the predictions of `paths`, one for each part, as the model does."""

    serves_cells = True

    def __init__(
        self, model: Model, job: Job, structure: Parts[Model], paths: list[PredictPath]
    ) -> None:
        super().__init__(model, job.points, job.n_threads)
        self.structure = structure
        self.paths = paths
        self.name = "parts: " + ", ".join(dict.fromkeys(path.name for path in paths))
        self.tolerance = max(self.tolerance, *(path.tolerance for path in paths))
        self.uses_workers = any(path.uses_workers and len(path.points) > 1 for path in paths)
        self.n_part_outputs = sum(len(part.model.outputs) for part in structure.parts)

    def compute_curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        n_points = len(self.points)
        batch_size = max(1, 2 * MAX_VALUES // (n_points * self.n_part_outputs))
        for batch in slices(len(rows), batch_size):
            part_curves = []
            for part, path in zip(self.structure.parts, self.paths, strict=True):
                curves = np.concatenate(list(path.curves(rows_for(part, rows.iloc[batch]))))
                # A part that does not take the feature has one point, which stands for all.
                shape = (len(curves), n_points, curves.shape[2])
                part_curves.append(np.broadcast_to(curves, shape))
            n_rows = len(part_curves[0])
            pieces = slices(n_rows, max(1, PIECE_VALUES // n_points))
            yield self.gather(partial(self._combine_curves, part_curves), pieces, n_rows)

    def compute_cells(
        self, rows: pd.DataFrame, row_index: Array, point_index: Array
    ) -> Iterator[Array]:
        part_rows = [rows_for(part, rows) for part in self.structure.parts]
        for batch in slices(len(row_index), max(1, MAX_VALUES // self.n_part_outputs)):
            part_cells = []
            for frame, path in zip(part_rows, self.paths, strict=True):
                part_points = point_index[batch] % len(path.points)  # 0 if it has one point
                blocks = path.cells(frame, row_index[batch], part_points)
                part_cells.append(np.concatenate(list(blocks)))
            yield from self.map(self._combine, [part_cells])

    def _combine_curves(self, part_curves: list[Array], piece: slice) -> Array:
        shape = part_curves[0][piece].shape[:2]
        part_cells = [curves[piece].reshape(-1, curves.shape[2]) for curves in part_curves]
        if not self.structure.is_step_function:
            return self._combine(part_cells).reshape(*shape, -1)
        # Votes are slow to count and seldom change along a curve, so count them only where they do.
        has_changed = np.zeros(len(part_cells[0]), dtype=bool)
        has_changed[0] = True
        for cells in part_cells:
            for column in cells.T:
                has_changed[1:] |= column[1:] != column[:-1]
        combined = self._combine([cells[has_changed] for cells in part_cells])
        return combined[has_changed.cumsum() - 1].reshape(*shape, -1)

    def _combine(self, part_cells: list[Array]) -> Array:
        with explain_errors(self.model, self.points.columns):
            if self.structure.is_step_function:
                return self.apply_step_function(self.structure.combine, *part_cells)
            return self.structure.combine(*part_cells)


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
