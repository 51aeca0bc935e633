"""Prepare the rows of a call once, for the jobs of all its features.

Each prepared column comes from a single input. So the rows with a feature moved are the prepared
rows as they are, with that feature's columns overwritten.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, frame_of
from geom_ice.models.model import ModelInput
from geom_ice.models.structures import NoShortcut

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
