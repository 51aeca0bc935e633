"""Split a model into its preprocessing and its final step.

The preprocessing works column by column, so it can run once for the rows and once for the points
rather than once for every cell. The features of a call share the prepared rows: with one of them
moved, those are the rows as they are, with its columns overwritten.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, cross, explain_errors, frame_of, slices
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.predictions import is_sparse
from geom_ice.models.structures import NoShortcut

FIRST_POINT = np.array([0])
MAX_PREPARED_VALUES = 4 * MAX_VALUES


class PreparedJob(NamedTuple):
    """Which prepared columns a job moves, and which lines of `PreparedTable.points` are its own."""

    is_moving: Array
    lines: slice


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """Rows as they are, and the points of several jobs, as numbers that the final step takes.

    Jobs that move different columns share their lines of `points`.
    """

    rows: Array
    points: Array
    example: Array  # the row that fills the columns which a job does not move
    jobs: list[PreparedJob]
    names: pd.Index | None  # of the columns, if the final step takes a frame

    def points_of(self, job: int) -> ModelInput:
        """Return the example row at each of a job's points."""
        is_moving, lines = self.jobs[job]
        return self._as_input(np.where(is_moving, self.points[lines], self.example))

    def rows_at(self, job: int, positions: Array, point: int) -> ModelInput:
        """Return some rows at one of a job's points."""
        is_moving, lines = self.jobs[job]
        rows = self.rows.take(positions, axis=0)
        rows[:, is_moving] = self.points[lines][point, is_moving]
        return self._as_input(rows)

    def _as_input(self, matrix: Array) -> ModelInput:
        if self.names is None:
            return matrix
        return pd.DataFrame(matrix, columns=self.names, copy=False)


@dataclass(eq=False)
class SharedRows:
    """An engine's rows and the points of several jobs, with what the first job to ask has made."""

    rows: pd.DataFrame
    example: int
    point_sets: Sequence[pd.DataFrame]
    _made: dict[str, Any] = field(default_factory=dict)

    def once(self, name: str, make: Callable[[], Any]) -> Any:
        """Return `make()`, which is called for the first job only."""
        if name not in self._made:
            self._made[name] = make()
        return self._made[name]

    def prepare(self, prepare: Callable[[pd.DataFrame], ModelInput]) -> PreparedTable | None:
        """Prepare the rows and all points, if they can be held as one matrix of numbers."""
        n_rows, lines = len(self.rows), _assign_lines(self.point_sets)
        positions = np.r_[np.arange(n_rows), np.full(max(s.stop for s in lines), self.example)]
        columns = {name: column.array.take(positions) for name, column in self.rows.items()}
        for points, part in zip(self.point_sets, lines, strict=True):
            for name, values in points.items():
                columns[name][n_rows + part.start : n_rows + part.stop] = values.array
        try:
            prepared = prepare(frame_of(columns, self.rows).copy())
            matrix = _numbers(prepared)
            sources = self._sources(prepare, columns, matrix)
        except Exception:  # a step may refuse a row as it is, and yet take it with a feature moved
            return None
        number_of = {name: number for number, name in enumerate(columns)}
        jobs = [
            PreparedJob(np.isin(sources, [number_of[name] for name in points]), part)
            for points, part in zip(self.point_sets, lines, strict=True)
        ]
        names = getattr(prepared, "columns", None)
        return PreparedTable(matrix[:n_rows], matrix[n_rows:], matrix[self.example], jobs, names)

    def _sources(
        self, prepare: Callable[..., ModelInput], columns: Mapping[Hashable, Any], matrix: Array
    ) -> Array:
        """Return the position of the moved input that each prepared column comes from, or -1.

        Each trial changes the inputs whose number has a certain bit set. So the trials in which a
        prepared column changes spell the number of its input.
        """
        example = matrix[self.example]
        differing = np.unique(_differs(matrix, example).argmax(axis=0))  # a line for each column
        moved = {name for points in self.point_sets for name in points}
        bits = 1 << np.arange(len(columns).bit_length())
        trials = {}
        for number, (name, values) in enumerate(columns.items(), start=1):
            is_changed = (number & bits[:, None] > 0) & (name in moved)
            trials[name] = values.take(np.where(is_changed, differing, self.example).ravel())
        changes = _differs(_numbers(prepare(frame_of(trials, self.rows))), example)
        return bits @ changes.reshape(len(bits), len(differing), -1).any(axis=1) - 1


def _assign_lines(point_sets: Sequence[pd.DataFrame]) -> list[slice]:
    """Give each job the first lines that no earlier job has for any of its columns."""
    ends: dict[Hashable, int] = {}
    lines = []
    for points in point_sets:
        start = max(ends.get(name, 0) for name in points)
        lines.append(slice(start, start + len(points)))
        ends |= dict.fromkeys(points, start + len(points))
    return lines


def _numbers(prepared: ModelInput) -> Array:
    dtypes = prepared.dtypes if isinstance(prepared, pd.DataFrame) else [np.asarray(prepared).dtype]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        raise NoShortcut("the prepared rows are not all numbers")
    return np.ascontiguousarray(prepared)


def _differs(matrix: Array, row: Array) -> Array:
    return (matrix != row) & ~(np.isnan(matrix) & np.isnan(row))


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
