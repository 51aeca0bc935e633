"""Groups of rows, as arrays of positions."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, comparable

Groups = Sequence[Array]  # they may overlap, as facet margins do


def group_codes(table: pd.DataFrame) -> Array:
    """Number each row's combination of values, in sorted order and with missing last."""
    if table.columns.empty:
        return np.zeros(len(table), dtype=int)
    keys = {number: comparable(column) for number, (_, column) in enumerate(table.items())}
    by_key = pd.DataFrame(keys, copy=False).groupby(list(keys), observed=True, dropna=False)
    return by_key.ngroup().to_numpy()


def split_rows(codes: Array) -> list[Array]:
    """Return the positions that have each code, for codes 0, 1, 2, ...

    >>> split_rows(np.array([1, 0, 1]))
    [array([1]), array([0, 2])]
    """
    if not codes.any():
        return [_every_row(len(codes))]
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


@lru_cache(maxsize=1)
def _every_row(n_rows: int) -> Array:
    """One read-only array serves all the layers and panels that have every row."""
    positions = np.arange(n_rows)
    positions.flags.writeable = False
    return positions


def picked(values: Array, group: Array) -> Array:
    """Return a group's values, without a copy if it has every row."""
    return values if len(group) == len(values) else values[group]


def filter_group(group: Array, wanted: Array) -> Array:
    """Return the rows of a group that a mask over all rows keeps."""
    kept = picked(wanted, group)
    return group if kept.all() else group[kept]


def totals_by_code(codes: Array, group: Array, amounts: Array | None, size: int) -> Array:
    """Count a group's rows, or sum their amounts, for each code from 0."""
    weights = None if amounts is None else picked(amounts, group)
    return np.bincount(picked(codes, group), weights, minlength=size)


def rows_of(groups: Groups) -> Array:
    """Return the positions that are in any group, in order."""
    return np.flatnonzero(np.bincount(np.concatenate(groups)))


def first_rows(codes: Array) -> Array:
    """Return the first position that has each code, for codes 0, 1, 2, ...

    >>> first_rows(np.array([1, 0, 1]))
    array([1, 0])
    """
    first = np.empty(codes.max(initial=-1) + 1, dtype=int)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first
