"""Find the rows that are likeliest to expose a wrong prediction, which a random sample misses."""

from collections.abc import Container, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of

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
