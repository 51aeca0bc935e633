"""Finds rows that no model could tell apart, so that they share one curve."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows


def first_equal(rows: pd.DataFrame, swept: Sequence[Hashable]) -> Array:
    """For each row, the position of the first row that equals it outside the swept columns."""
    count = len(rows)
    codes, size = np.zeros(count, dtype=np.int64), 1
    for key in (key for name, column in rows.items() if name not in swept for key in _keys(column)):
        try:
            own, levels = pd.factorize(key)
        except (TypeError, NotImplementedError):  # cells that hold lists cannot be compared
            return np.arange(count)
        if len(levels) == count:
            return np.arange(count)
        if size * (len(levels) + 1) >= 2**62:
            codes, size = pd.factorize(codes)[0], count
        codes, size = codes * (len(levels) + 1) + own + 1, size * (len(levels) + 1)
    codes = pd.factorize(codes)[0]
    return first_rows(codes)[codes]


def _keys(column: pd.Series) -> Iterator[pd.Series | Array]:
    """What must all be equal. pandas takes None for NaN, True for 1, and -0.0 for 0.0."""
    if (
        isinstance(column.dtype, np.dtype)
        and column.dtype.kind == "f"
        and column.dtype.itemsize <= 8
    ):
        yield np.ascontiguousarray(column).view(f"i{column.dtype.itemsize}")
        return
    yield column
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string":
        yield np.array([id(type(value)) for value in column])
    elif column.dtype.kind == "f":
        yield column.isna()
