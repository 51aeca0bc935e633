"""The rows on which a wrong way of predicting is likeliest to show. A random sample misses them."""

from collections.abc import Container, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of

RAREST_LEVELS = 100  # of each column


class EdgeCaseRows(NamedTuple):
    """Positions of rows, the most telling first."""

    gaps: Array  # for each column, a row in which it is missing
    unusual: Array  # each column's extremes and rarest levels

    @property
    def rows(self) -> Array:
        """Both kinds."""
        return pd.unique(np.r_[self.gaps, self.unusual])


def find_edge_cases(rows: pd.DataFrame, categorical: Container[Hashable]) -> EdgeCaseRows:
    """Look through every column."""
    gaps: list[int] = []
    ranked: list[tuple[int, int]] = []
    for name, column in rows.items():
        missing = column.isna().to_numpy()
        if missing.any():
            gaps.append(missing.argmax())
        if not missing.all():
            is_level = name in categorical or kind_of(column) == "level"
            ranked += enumerate(_rarest(column) if is_level else _extremes(column))
    # Every column's first, then every column's second, so that any number of them covers the most.
    unusual = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    return EdgeCaseRows(
        pd.unique(np.array(gaps, dtype=int)), pd.unique(np.array(unusual, dtype=int))
    )


def _extremes(column: pd.Series) -> list[int]:
    numbers = as_numbers(column, kind_of(column))
    if np.isnan(numbers).all():
        return [0]
    return [int(np.nanargmax(numbers)), int(np.nanargmin(numbers))]


def _rarest(column: pd.Series) -> list[int]:
    codes = pd.factorize(comparable(column), use_na_sentinel=False)[0]
    # pandas 2 keeps an Arrow dictionary's own codes, some of which no row may have.
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return first[np.argsort(counts)[:RAREST_LEVELS]].tolist()
