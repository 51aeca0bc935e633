"""Find rows that no model could tell apart, so that they can share one curve."""

from collections.abc import Container, Hashable, Iterator

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows

MAX_CODES = 2**62  # more could overflow int64


def first_equal_rows(rows: pd.DataFrame, moved_columns: Container[Hashable]) -> Array:
    """Return, for each row, the first row that equals it outside the moved columns."""
    n_rows = len(rows)
    codes = np.zeros(n_rows, dtype=np.int64)
    n_codes = 1
    fixed_columns = (column for name, column in rows.items() if name not in moved_columns)
    for key in (key for column in fixed_columns for key in _keys(column)):
        try:
            key_codes, distinct = pd.factorize(key)
        except (TypeError, NotImplementedError):  # values such as lists cannot be compared
            return np.arange(n_rows)
        if len(distinct) == n_rows:
            return np.arange(n_rows)
        radix = len(distinct) + 1  # missing values have the code -1
        if n_codes * radix >= MAX_CODES:
            codes = pd.factorize(codes)[0]
            n_codes = n_rows
        codes = codes * radix + key_codes + 1
        n_codes *= radix
    codes = pd.factorize(codes)[0]
    return first_rows(codes)[codes]


def _keys(column: pd.Series) -> Iterator[pd.Series | Array]:
    """Yield the arrays in which two rows must agree for their values to be identical.

    The column is not enough: pandas takes None for NaN, True for 1, and -0.0 for 0.0.
    """
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize <= 8:
        yield np.ascontiguousarray(column).view(f"i{dtype.itemsize}")
        return
    yield column
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string":
        yield np.array([id(type(value)) for value in column])
    elif dtype.kind == "f":  # nullable floats can hold both NaN and NA
        yield column.isna()
