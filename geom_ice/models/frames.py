"""Everything inside works on pandas; these are the ways in from users and out to their models."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .names import listing

Array = NDArray[Any]


def polars_schema(data: Any) -> Any:
    """The column types of a polars frame, or None for anything else."""
    polars = sys.modules.get("polars")
    return data.schema if polars and isinstance(data, polars.DataFrame) else None


def as_frame(data: Any, role: str = "data") -> pd.DataFrame:
    """Take a pandas or polars frame as pandas, refusing one that cannot be explained."""
    if (schema := polars_schema(data)) is not None:
        # to_pandas turns these into floats and objects when they hold a null.
        nullable = {
            name: "Int64" if dtype.is_integer() else "boolean"
            for name, dtype in schema.items()
            if data[name].null_count() and (dtype.is_integer() or dtype.to_python() is bool)
        }
        data = data.to_pandas().astype(nullable)
    if not isinstance(data, pd.DataFrame):
        raise TypeError(
            f"{role} must be a pandas or polars DataFrame, not {type(data).__name__}. "
            "Wrap an array as pd.DataFrame(array, columns=names)."
        )
    if data.empty:
        raise ValueError(f"{role} is empty. Pass a frame with the rows to explain.")
    if data.columns.has_duplicates:
        repeated = listing(data.columns[data.columns.duplicated()].unique())
        raise ValueError(f"{role} has more than one column named {repeated}. Rename or drop one.")
    return data


def view(frame: pd.DataFrame, names: Iterable[Hashable]) -> pd.DataFrame:
    """Some columns with rows numbered from 0, uncopied even in pandas 2. Never write to it."""
    viewed = pd.DataFrame({name: frame[name] for name in names}, copy=False)
    viewed.index = pd.RangeIndex(len(frame))
    return viewed


def to_polars(frame: pd.DataFrame, schema: Any) -> Any:
    """Turn a frame back into polars, with the dates and categories it started with."""
    types = {name: schema[name] for name in frame if name in schema}
    converted = sys.modules["polars"].from_pandas(frame)
    return converted.cast({name: kind for name, kind in types.items() if not kind.is_numeric()})


def floats(column: pd.Series) -> Array:
    """A column of numbers as float64, with NaN for any kind of missing value."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float)
    try:
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError(
            f"Column {column.name!r} holds {column.dtype} values where numbers are needed. "
            "Encode it as it was in training, or put the encoder in a pipeline."
        ) from None


def with_levels(column: pd.Series, levels: Sequence[Any]) -> pd.Categorical:
    """Code a column with a model's own levels; a level that it never saw becomes missing."""
    codes, found = pd.factorize(column)
    known = pd.Index(levels)
    lookup = np.append(known.get_indexer(pd.Index(list(found), dtype=object)), -1)
    return pd.Categorical.from_codes(lookup[codes], categories=known)


def with_known_levels(column: pd.Series, levels: Sequence[Any]) -> pd.Categorical:
    """As `with_levels`, for models that have no prediction for a level they never saw."""
    coded = with_levels(column, levels)
    unseen = column[coded.isna() & column.notna().to_numpy()]
    if len(unseen):
        raise ValueError(
            f"Column {column.name!r} has {listing(unseen.unique())}, which the model was not "
            f"fitted on; it knows {listing(levels)}. Drop or recode those rows."
        )
    return coded
