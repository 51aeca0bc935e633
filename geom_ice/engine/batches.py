"""Build the frames of cells that a model is sent, in batches of bounded size."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import listing
from geom_ice.models.function import UnseenLabels
from geom_ice.models.model import Model

FIRST_BATCH_CELLS = 8_192  # small, so that errors and the progress bar come early
BATCH_CELLS = 262_144
MAX_VALUES = 4_000_000  # cells x columns in one batch


@dataclass(frozen=True, eq=False)
class RowTask:
    """Some of an engine's rows to predict: each at every point, or each at one point."""

    frame: pd.DataFrame
    positions: Array  # of the rows in `frame`
    row_index: Array  # of the same rows among the engine's
    point_index: Array | None = None  # None means every point

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, part: slice) -> "RowTask":
        point_index = None if self.point_index is None else self.point_index[part]
        return RowTask(self.frame, self.positions[part], self.row_index[part], point_index)

    def rows(self) -> pd.DataFrame:
        is_whole_frame = np.array_equal(self.positions, np.arange(len(self.frame)))
        return self.frame if is_whole_frame else self.frame.iloc[self.positions]

    def detached(self) -> "RowTask":
        """Return the task without the frame's other rows, to send to another process."""
        return RowTask(self.rows(), np.arange(len(self)), self.row_index, self.point_index)


class Cells(NamedTuple):
    """Row `row_index[i]` at point `point_index[i]`, for each i."""

    row_index: Array
    points: pd.DataFrame
    point_index: Array

    @classmethod
    def every(cls, n_rows: int, points: pd.DataFrame) -> "Cells":
        """Return each row at each point."""
        row_index, point_index = np.indices([n_rows, len(points)]).reshape(2, -1)
        return cls(row_index, points, point_index)


@dataclass(frozen=True, eq=False)
class Need:
    """The points that a statistic asks about."""

    points: pd.DataFrame
    whole_curves: bool = True  # if not, each row is needed at only a few points

    @cached_property
    def key(self) -> tuple[str, bool]:
        """What equal needs have in common."""
        values = self.points.columns.tolist(), self.points.to_numpy(object).tolist()
        return repr(values), self.whole_curves  # as text, NaN equals itself


def batch_slices(n_rows: int, cells_per_row: int, n_columns: int) -> list[slice]:
    """Divide rows into the batches that a model is sent. Each has at least one row."""
    max_cells = min(BATCH_CELLS, MAX_VALUES // n_columns)
    size = max(1, max_cells // cells_per_row)
    first_size = max(1, min(size, FIRST_BATCH_CELLS // cells_per_row))
    later = [slice(start, start + size) for start in range(first_size, n_rows, size)]
    return [slice(0, first_size), *later] if n_rows else []


def slices(count: int, size: int) -> list[slice]:
    """Return consecutive slices of length `size` that cover `count` positions."""
    return [slice(start, start + size) for start in range(0, count, size)]


def split_every(values: Array, size: int) -> list[Array]:
    """Split an array into consecutive pieces of length `size`. The last may be shorter."""
    return np.split(values, range(size, len(values), size))


def cross(rows: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """Return each row at each point, in a new frame that the model may write into."""
    return pair_up(rows, *Cells.every(len(rows), points))


def pair_up(
    rows: pd.DataFrame, row_index: Array, points: pd.DataFrame, point_index: Array
) -> pd.DataFrame:
    """Return row `row_index[i]` at point `point_index[i]` for each i, in a new frame."""
    cells = _take(rows, row_index)
    for name, column in _take(points, point_index).items():
        cells[name] = column
    return cells


def apply_together(
    function: Callable[[pd.DataFrame], Array], rows: pd.DataFrame, cell_sets: Sequence[Cells]
) -> list[Array]:
    """Apply a function to sets of cells that move different columns, in as few calls as fit."""
    dtypes = rows.dtypes.to_dict()
    sizes = np.array([len(cells.row_index) for cells in cell_sets])
    batch_of_set = np.cumsum(sizes) * rows.shape[1] // MAX_VALUES
    for number, cells in enumerate(cell_sets):
        if not has_dtypes(cells.points, dtypes):  # it would change those of the others
            batch_of_set[number] = -1 - number
    results: dict[int, Array] = {}
    for batch in np.unique(batch_of_set):
        members = np.flatnonzero(batch_of_set == batch).tolist()
        result = function(_stack(rows, [cell_sets[i] for i in members]))
        results |= dict(zip(members, np.split(result, np.cumsum(sizes[members])[:-1]), strict=True))
    return [results[number] for number in range(len(cell_sets))]


def has_dtypes(points: pd.DataFrame, dtypes: Mapping[Hashable, object]) -> bool:
    """Whether points can be written into rows of some dtypes without changing either."""
    return all(dtypes.get(name) == values.dtype for name, values in points.items())


def _stack(rows: pd.DataFrame, cell_sets: Sequence[Cells]) -> pd.DataFrame:
    if len(cell_sets) == 1:
        return pair_up(rows, *cell_sets[0])
    row_index = np.concatenate([cells.row_index for cells in cell_sets])
    moves, start = defaultdict(list), 0
    for cells in cell_sets:
        end = start + len(cells.row_index)
        for name, values in cells.points.items():
            moves[name].append((slice(start, end), values.array.take(cells.point_index)))
        start = end
    columns = {name: column.array.take(row_index) for name, column in rows.items()}
    for name, parts in moves.items():
        for part, moved in parts:
            columns[name][part] = moved
    return frame_of(columns, rows)


def frame_of(arrays: Mapping[Hashable, Any], like: pd.DataFrame) -> pd.DataFrame:
    """Make a frame of arrays that were taken from another's columns, with no new dtype inferred."""
    columns = {
        name: pd.Series(values, dtype=object, copy=False) if dtype == "O" else values
        for (name, values), dtype in zip(arrays.items(), like.dtypes, strict=True)
    }
    return pd.DataFrame(columns, copy=False)


def _take(frame: pd.DataFrame, index: Array) -> pd.DataFrame:
    """Copy rows by position, and number them from 0."""
    is_run = len(index) and index[-1] - index[0] == len(index) - 1 and (np.diff(index) == 1).all()
    if is_run:
        # A slice is faster to copy. Also, pandas 3 returns a view when indexed with all its rows.
        taken = frame.iloc[index[0] : index[-1] + 1].copy()
    else:
        taken = frame.iloc[index].copy(deep=False)
    taken.index = pd.RangeIndex(len(index))
    return taken


@contextmanager
def explain_errors(model: Model, moved_columns: Iterable[Hashable]) -> Iterator[None]:
    """Re-raise a model's errors with what it was asked, and the settings that can avoid them."""
    try:
        yield
    except UnseenLabels as error:
        raise ValueError(f"{model.name} cannot be drawn as it is: {error}") from None
    except Exception as error:
        names = list(moved_columns)
        moved = f" with {listing(names)} moved over the grid" if names else ""
        raise ValueError(
            f"{model.name} failed to predict{moved}: {error}\nIf it refuses some grid values, "
            "choose them with limits=, grid=, reference= or missing=False. If it refuses some rows "
            "as they are, drop or fill them. If it gets the wrong inputs, list them with columns=."
        ) from error
