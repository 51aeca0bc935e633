"""Prepare the rows of a call once, for the jobs of all its features.

Each prepared column comes from a single input. So the rows with a feature moved are the prepared
rows as they are, with that feature's columns overwritten.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, comparable
from geom_ice.engine.batches import MAX_VALUES, Cells, apply_together
from geom_ice.engine.shortcuts.staged import FIRST_POINT, PreparedRows, Staged
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.model import ModelInput

MAX_PREPARED_VALUES = 4 * MAX_VALUES


class SharedRows:
    """An engine's rows, and the points of several jobs. The first job to ask prepares them all."""

    def __init__(self, rows: pd.DataFrame, point_sets: Sequence[pd.DataFrame]) -> None:
        self.rows = rows
        self.point_sets = point_sets
        self.matrix: Array | None = None
        self.names: pd.Index | None = None  # of the columns, if the model takes a frame
        self._jobs: dict[int, tuple[Array, Array]] | None = None  # by the id of the points

    def share(self, staged: Staged) -> Staged:
        """Return a `Staged` that reads from the shared rows, if they can be held as numbers."""
        if self._jobs is None:
            self._jobs = {}
            try:
                dense = staged.densified(MAX_PREPARED_VALUES // len(self.rows))
                self._jobs = self._prepare(dense.prepare, staged.example.index[0])
            except NoShortcut:
                return staged
        if not self._jobs:
            return staged
        parts = staged.model, staged.points, staged.example, staged.prepare, staged.final
        return SharedStaged(*parts, self, *self._jobs[id(staged.points)])

    def as_input(self, matrix: Array) -> ModelInput:
        """Return prepared numbers in the form that the preprocessing gives."""
        if self.names is None:
            return matrix
        return pd.DataFrame(matrix, columns=self.names, copy=False)

    def _prepare(
        self, prepare: Callable[[pd.DataFrame], ModelInput], example: int
    ) -> dict[int, tuple[Array, Array]]:
        """Prepare the rows. Return each job's prepared points, and a mask of its columns."""
        prepared = prepare(self.rows.copy())
        self.matrix, self.names = _numbers(prepared), getattr(prepared, "columns", None)
        # A feature's column may be constant over its points, as that of a level off the grid is.
        # So for each column, the feature also gets its value in a row where that column differs.
        example_row = self.matrix[example]
        differing_rows = self.rows.iloc[
            np.unique(_differs(self.matrix, example_row).argmax(axis=0))
        ]
        cell_sets = []
        for points in self.point_sets:
            values = differing_rows[list(points)]
            distinct = np.flatnonzero(~values.apply(comparable).duplicated())
            for source, index in ((points, np.arange(len(points))), (values, distinct)):
                cell_sets.append(Cells(np.full(len(index), example), source, index))
        results = apply_together(lambda cells: _numbers(prepare(cells)), self.rows, cell_sets)
        return {
            id(points): (at_points, np.any(_differs(np.r_[at_points, at_values], example_row), 0))
            for points, at_points, at_values in zip(
                self.point_sets, results[::2], results[1::2], strict=True
            )
        }


@dataclass(frozen=True, eq=False)
class SharedStaged(Staged):
    """Takes the rows of one job from those that are already prepared, by their index."""

    shared: SharedRows
    point_matrix: Array
    is_feature_column: Array

    @cached_property
    def prepared_points(self) -> ModelInput:
        return self.shared.as_input(self.point_matrix)

    @cached_property
    def is_moving(self) -> Array:
        return self.is_feature_column

    def prepare_rows(self, rows: pd.DataFrame, base_points: Array = FIRST_POINT) -> PreparedRows:
        assert self.shared.matrix is not None
        (base_point,) = base_points
        matrix = self.shared.matrix.take(rows.index, axis=0)
        matrix[:, self.is_moving] = self.point_matrix[base_point, self.is_moving]
        return PreparedRows(self.shared.as_input(matrix), self.model.offset(rows))


def _numbers(prepared: ModelInput) -> Array:
    dtypes = prepared.dtypes if isinstance(prepared, pd.DataFrame) else [np.asarray(prepared).dtype]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        raise NoShortcut("the prepared rows are not all numbers")
    return np.asarray(prepared)


def _differs(matrix: Array, row: Array) -> Array:
    return (matrix != row) & ~(np.isnan(matrix) & np.isnan(row))
