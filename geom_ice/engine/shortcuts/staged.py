"""Split a model into its preprocessing and its final step.

The preprocessing works column by column, so it can run once for the rows and once for the points
rather than once for every cell.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import cross, explain_errors, slices
from geom_ice.engine.shortcuts.shared import PreparedTable
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.predictions import is_sparse
from geom_ice.models.structures import NoShortcut

FIRST_POINT = np.array([0])


class PreparedRows(NamedTuple):
    """Rows as the final step takes them, and their offsets if the model has any."""

    prepared: ModelInput
    offset: Array | None


@dataclass(frozen=True, eq=False)
class Staged:
    """A model as `prepare` followed by `final`, with the points and some example rows.

    With a `table`, the rows and points of this `job` among several have been prepared already, and
    rows are known by their index.
    """

    model: Model
    points: pd.DataFrame
    examples: pd.DataFrame
    prepare: Callable[[pd.DataFrame], ModelInput]
    final: Model
    table: PreparedTable | None = None
    job: int = 0

    @classmethod
    def split(cls, model: Model, points: pd.DataFrame, examples: pd.DataFrame) -> "Staged":
        """Split a model, or raise `NoShortcut`. The first of `examples` is the example row."""
        prepare, final = model.stages(list(points))
        offset_columns = {model.settings.offset, model.settings.exposure} - {None}
        if offset_columns & set(points):
            raise NoShortcut("the offset moves with the grid")
        return cls(model, points, examples, prepare, final)

    def followed_by(self, step: Callable[[ModelInput], ModelInput]) -> "Staged":
        """Return a copy whose preprocessing ends with one more step."""
        return replace(self, prepare=lambda frame: step(self.prepare(frame)))

    def densified(self, max_columns: int) -> "Staged":
        """Return a copy that turns sparse matrices into arrays, and refuses wider ones."""
        return self.followed_by(partial(_to_dense, self.final, max_columns))

    @cached_property
    def prepared_points(self) -> ModelInput:
        """The example row at each point, as the final step takes it."""
        return self.table.points_of(self.job) if self.table else self.prepare_example(self.points)

    @cached_property
    def is_moving(self) -> Array:
        """Whether each prepared column depends on the point. The others depend on the row."""
        if self.table:
            return self.table.jobs[self.job].is_moving
        prepared = self.prepared_points
        table = pd.DataFrame(prepared.toarray() if is_sparse(prepared) else prepared).to_numpy()
        table = np.where(pd.isna(table), None, table)  # unlike NaN, None equals itself
        return np.any(table != table[0], axis=0)

    def prepare_example(self, points: pd.DataFrame) -> ModelInput:
        """Prepare the example row at each of `points`."""
        return self.prepare(cross(self.examples.iloc[:1], points))

    def prepare_rows(self, rows: pd.DataFrame, base_points: Array = FIRST_POINT) -> PreparedRows:
        """Prepare each row at each base point, which is a position among the points."""
        if self.table:
            prepared = self.table.rows_at(self.job, rows.index.to_numpy(), base_points.item())
            return PreparedRows(prepared, self.model.offset(rows))
        cells = cross(rows, self.points.iloc[base_points])
        offset = self.model.offset(cells)
        with self.explain_errors():
            return PreparedRows(self.prepare(cells), offset)

    def chunks(
        self, rows: pd.DataFrame, size: int, base_points: Array = FIRST_POINT
    ) -> Iterator[PreparedRows]:
        """Yield `prepare_rows` of `size` rows at a time."""
        for part in slices(len(rows), size):
            yield self.prepare_rows(rows.iloc[part] if size < len(rows) else rows, base_points)

    def explain_errors(self) -> AbstractContextManager[None]:
        """Return a context in which a step's errors read as those of the whole model."""
        return explain_errors(self.model, self.points.columns)


def _to_dense(final: Model, max_columns: int, prepared: ModelInput) -> ModelInput:
    """Fill a sparse matrix with what the final step reads where an entry is absent."""
    if not is_sparse(prepared):
        return prepared
    if prepared.shape[1] > max_columns:
        raise NoShortcut("the pipeline makes a wide sparse matrix")
    if final.sparse_fill_value is None:
        raise NoShortcut(f"it is not known how {final.name} reads a sparse matrix")
    entries = prepared.tocoo()
    dense = np.full(prepared.shape, final.sparse_fill_value, np.result_type(prepared.dtype, "f4"))
    dense[entries.row, entries.col] = entries.data
    return dense
