"""Find rows that no model could tell apart, so that they can share one curve."""

from collections.abc import Container, Hashable, Iterator

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows

MAX_DISTINCT_SHARE = 0.99  # of the rows; past it, sharing curves does not repay the search


def first_equal_rows(rows: pd.DataFrame, moved_columns: Container[Hashable]) -> Array:
    """Return, for each row, the first that equals it outside the moved columns, if many do."""
    codes = np.zeros(len(rows), dtype=np.int64)
    # Floats and then integers are likeliest to tell all rows apart, which ends the search.
    kinds = {name: dtype.kind for name, dtype in rows.dtypes.items()}
    names = sorted(kinds, key=lambda name: (kinds[name] != "f", kinds[name] != "i"))
    fixed_columns = (rows[name] for name in names if name not in moved_columns)
    for key in (key for column in fixed_columns for key in _keys(column)):
        try:
            key_codes, values = pd.factorize(key)
        except (TypeError, NotImplementedError):  # values such as lists cannot be compared
            return np.arange(len(rows))
        if len(values) < len(rows):  # missing values have the code -1
            codes, values = pd.factorize(codes * (len(values) + 1) + key_codes + 1)
        if len(values) > MAX_DISTINCT_SHARE * len(rows):
            return np.arange(len(rows))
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
