"""Find the rows likeliest to expose a wrong prediction, and refuse one that needs its batch."""

from collections.abc import Container, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of
from geom_ice._utils.rounding import looks_like_float32, value_range
from geom_ice.engine.batches import RowTask, pair_up, slices
from geom_ice.models.model import Model

MAX_MISSING_ROWS = 8
MAX_UNUSUAL_ROWS = 24
MAX_INCOMPLETE_ROWS = 64

Sample = list[int]  # the positions, in a flattened block, of cells that are predicted together
MAX_RARE_LEVELS = 100  # of each column


class EdgeCaseRows(NamedTuple):
    """Positions of rows, the most useful first."""

    missing: Array  # for each column, a row in which it is missing
    unusual: Array  # the rows with each column's extremes or rarest levels

    @property
    def rows(self) -> Array:
        """The rows of both kinds, each once."""
        return pd.unique(np.r_[self.missing, self.unusual])


def find_edge_cases(rows: pd.DataFrame, categorical: Container[Hashable]) -> EdgeCaseRows:
    """Find the edge cases of every column. Those in `categorical` count as levels."""
    missing: list[int] = []
    ranked: list[tuple[int, int]] = []
    for name, column in rows.items():
        is_missing = column.isna().to_numpy()
        if is_missing.any():
            missing.append(is_missing.argmax())
        if is_missing.all():
            continue
        has_levels = name in categorical or kind_of(column) == "level"
        ranked += enumerate(_rarest_rows(column) if has_levels else _extreme_rows(column))
    # Every column's first row, then every column's second: any prefix covers the most columns.
    unusual = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    return EdgeCaseRows(
        missing=pd.unique(np.array(missing, dtype=int)),
        unusual=pd.unique(np.array(unusual, dtype=int)),
    )


def _extreme_rows(column: pd.Series) -> list[int]:
    """Return the rows with the largest and the smallest value."""
    numbers = as_numbers(column, kind_of(column))
    return [int((numbers == extreme.reduce(numbers)).argmax()) for extreme in (np.fmax, np.fmin)]


def _rarest_rows(column: pd.Series) -> list[int]:
    """Return the first row of each level, the rarest level first."""
    codes = pd.factorize(comparable(column), use_na_sentinel=False)[0]
    # pandas 2 keeps an Arrow dictionary's codes, some of which may occur in no row.
    _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    return first_rows[np.argsort(counts)[:MAX_RARE_LEVELS]].tolist()


@dataclass(frozen=True, eq=False)
class BatchCheck:
    """Predicts a few cells of a batch again without the rest, and compares the results."""

    model: Model
    points: pd.DataFrame
    edge_cases: EdgeCaseRows

    def validate(self, task: RowTask, block: Array, *, is_first: bool) -> None:
        """Raise unless `block`, the predictions for `task`, is independent of the batch."""
        if np.isinf(block).any():  # the engine has a more precise error for this
            return
        predicted = block.reshape(-1, block.shape[-1])
        cells_per_row = len(predicted) // len(block)
        samples = self._edge_case_samples(task, cells_per_row)
        samples += self._incomplete_row_samples(task, cells_per_row)
        if is_first:
            samples += self._first_block_samples(predicted[:, 0], cells_per_row)
        if not samples:
            return
        spread = value_range(predicted, axis=0)
        for sample in samples:
            row_index, point_index = np.divmod(sample, cells_per_row)
            if task.point_index is not None:
                point_index = task.point_index[sample]
            cells = pair_up(task.frame, task.positions[row_index], self.points, point_index)
            self._compare(cells, predicted[sample], spread)

    def _edge_case_samples(self, task: RowTask, cells_per_row: int) -> list[Sample]:
        """Take rows with a missing value singly, and unusual rows in pairs."""

        def first_cells(rows: Array) -> list[int]:
            rows = rows[np.isin(rows, task.row_index)]
            return [int((task.row_index == row).argmax()) * cells_per_row for row in rows]

        missing = first_cells(self.edge_cases.missing[:MAX_MISSING_ROWS])
        unusual = first_cells(self.edge_cases.unusual[:MAX_UNUSUAL_ROWS])
        # The two rows of a pair are at opposite ends of the grid.
        unusual[1::2] = [cell + cells_per_row - 1 for cell in unusual[1::2]]
        return [[cell] for cell in missing] + [unusual[pair] for pair in slices(len(unusual), 2)]

    def _incomplete_row_samples(self, task: RowTask, cells_per_row: int) -> list[Sample]:
        """Take many rows with missing values, as a wrong fill may change only a few predictions."""
        if not len(self.edge_cases.missing):
            return []
        rows = np.flatnonzero(task.rows().isna().any(axis=1))[:MAX_INCOMPLETE_ROWS]
        cells = rows * cells_per_row + rows % cells_per_row
        return [cells.tolist()] if len(cells) else []

    def _first_block_samples(self, predicted: Array, cells_per_row: int) -> list[Sample]:
        """Take singly the lowest cell, the highest, and one at the grid's missing point."""
        if np.isnan(predicted).all():
            return []
        # Searching from opposite ends finds two different cells even when all are equal.
        lowest = int(np.nanargmin(predicted))
        highest = len(predicted) - 1 - int(np.nanargmax(predicted[::-1]))
        samples = [[lowest], [highest]]
        missing_points = np.flatnonzero(self.points.isna().any(axis=1))
        if cells_per_row > 1 and len(missing_points):
            samples.append([int(missing_points[0])])
        return samples

    def _compare(self, cells: pd.DataFrame, in_batch: Array, spread: Array) -> None:
        try:
            alone = self.model.predict_outputs(cells)
        except Exception as error:
            finding = f"raises {type(error).__name__} for a row alone, but not for"
            raise self._error(finding) from error
        # The order of a model's arithmetic changes with the size of the batch.
        precision = 1e-5 if looks_like_float32(np.r_[alone, in_batch]) else 1e-11
        is_close = np.isclose(alone, in_batch, rtol=precision, atol=0, equal_nan=True)
        differs = ~(is_close | (np.abs(alone - in_batch) <= 1e-3 * spread))
        if differs.any():
            raise self._error(
                f"predicts {alone[differs][0]:.12g} for a row alone and "
                f"{in_batch[differs][0]:.12g} for"
            )

    def _error(self, finding: str) -> ValueError:
        return ValueError(
            f"{self.model.name} {finding} the same row in a batch, so its curves would be wrong. "
            "Replace statistics of the batch, such as x - x.mean() or x.fillna(x.median()), with "
            "fixed numbers or a fitted step, and turn off randomness such as dropout."
        )
