"""Read a column of any dtype as numbers, or as codes of given levels."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geom_ice._utils.messages import listing

Array = NDArray[Any]
Kind = Literal["number", "date", "duration", "level"]

DAY = 86_400e6  # dates and durations are counted in microseconds
DTYPE_KINDS: dict[str, Kind] = {"M": "date", "m": "duration", **dict.fromkeys("iuf", "number")}
NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?\s*", re.ASCII)
OBJECT_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["date", "datetime"], "date"),
    "timedelta": "duration",
}


def kind_of(column: pd.Series) -> Kind:
    """Return what a column holds, by its dtype or, for objects, its values."""
    dtype = column.dtype
    if dtype.type in (np.object_, Decimal):
        return OBJECT_KINDS.get(pd.api.types.infer_dtype(column), "level")
    return DTYPE_KINDS.get(dtype.kind, "level")


def floats(column: pd.Series) -> Array:
    """Convert a column of numbers to float64, with NaN for any kind of missing value."""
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


def widened(column: pd.Series, values: Iterable[object]) -> pd.Series:
    """Return a column of integers as floats if any of `values` is a fraction, or else as it is."""
    if column.dtype.kind not in "iu" or not any(map(is_fraction, values)):
        return column
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.astype("float64[pyarrow]")
    return column.astype("Float64" if isinstance(column.array, pd.arrays.IntegerArray) else float)


def is_fraction(value: object) -> bool:
    """Whether a value is a finite float that is not a whole number."""
    return isinstance(value, float | np.floating) and math.isfinite(value) and bool(value % 1)


def as_numbers(values: pd.Series, kind: Kind) -> Array:
    """Convert numbers, dates or durations to floats, with NaN where missing."""
    if kind == "date":
        return _since_1970(values) / np.timedelta64(1, "us")
    if kind == "duration":
        return values.astype("timedelta64[us]").to_numpy() / np.timedelta64(1, "us")
    return floats(values)


def _since_1970(dates: pd.Series) -> Array:
    """Return durations in microseconds, which unlike pandas' nanoseconds reach the year 9999."""
    if not isinstance(dates.dtype, np.dtype | pd.DatetimeTZDtype) or dates.dtype == object:
        dates = pd.Series(pd.array(dates.astype(object), dtype="datetime64[us, UTC]"))
    elif isinstance(dates.dtype, pd.DatetimeTZDtype):
        dates = dates.dt.tz_convert("UTC")
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")


def holds_containers(column: pd.Series) -> bool:
    """Whether its values are lists, arrays or dicts, which have neither an order nor a hash."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return False
    try:
        pd.factorize(column)
    except (TypeError, NotImplementedError):
        return True
    return False


def comparable(column: pd.Series) -> pd.Series:
    """Make a column one that pandas can group and sort: lists become text, float16 float32."""
    if column.dtype == np.float16:
        return column.astype(np.float32)
    if holds_containers(column):
        return pd.Series([str(value) for value in column], column.index, object, column.name)
    return column


def sorted_levels(column: pd.Series) -> pd.Series:
    """Return the values that occur, in their declared order or else sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = np.flatnonzero(np.bincount(column.array.codes.astype(int) + 1)[1:])
        return pd.Series(pd.Categorical.from_codes(codes, dtype=column.dtype), name=column.name)
    levels = column.dropna().drop_duplicates()
    if str(column.dtype).startswith("dictionary"):  # Arrow cannot sort these
        return levels.iloc[np.argsort(levels.to_numpy(object))].reset_index(drop=True)
    try:
        levels = levels.sort_values()
    except TypeError:
        levels = levels.sort_values(key=lambda mixed: mixed.astype(str))
    return levels.reset_index(drop=True)  # pandas 2.2 skips ignore_index if nothing moves


def are_numerals(levels: Iterable[object]) -> bool:
    """Whether every level is a number, or text that reads as one."""
    return all(NUMERAL.fullmatch(str(level)) for level in levels)


def ordered_levels(column: pd.Series) -> pd.Series:
    """As `sorted_levels`, except that "9" comes before "10" unless an order was declared."""
    levels = sorted_levels(column)
    if kind_of(levels) != "level" or getattr(levels.dtype, "ordered", False):
        return levels
    if not are_numerals(levels):
        return levels
    return levels.iloc[np.argsort([float(level) for level in levels])].reset_index(drop=True)


def with_levels(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    """Code a column with a model's levels; a level that it never saw becomes missing."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    if is_category and column.dtype.categories.tolist() == list(levels):  # as usual
        return column.array.as_unordered()
    codes, distinct = pd.factorize(column)
    known = levels if isinstance(levels, pd.Index) else pd.Index(levels, tupleize_cols=False)
    lookup = np.append(
        known.get_indexer(pd.Index(list(distinct), dtype=object, tupleize_cols=False)), -1
    )
    return pd.Categorical.from_codes(lookup[codes], categories=known)


def with_known_levels(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    """Code a column as `with_levels` does, but raise for a level that the model never saw."""
    coded = with_levels(column, levels)
    unseen = column[coded.isna() & column.notna().to_numpy()]
    if len(unseen):
        raise ValueError(
            f"Column {column.name!r} has {listing(unseen.unique())}, which the model was not "
            f"fitted on; it knows {listing(levels)}. Drop or recode those rows."
        )
    return coded


def level_codes(column: pd.Series, levels: pd.Series) -> Array:
    """Return each value's position among `levels`, or -1. The last level may be missing."""
    if isinstance(column.dtype, pd.CategoricalDtype) and _same_categories(column, levels):
        positions = np.full(len(column.dtype.categories) + 1, -1)  # the last is for the code -1
        positions[levels.array.codes] = np.arange(len(levels))
        return positions[column.array.codes]
    codes = with_levels(column, levels.dropna().tolist()).codes.astype(int)
    return np.where(column.isna() & levels.isna().any(), len(levels) - 1, codes)


def _same_categories(column: pd.Series, other: pd.Series) -> bool:
    return column.dtype.categories.equals(getattr(other.dtype, "categories", None))


def indicators(labels: object, classes: Sequence[Hashable]) -> Array:
    """One-hot encode labels, with a row of NaN for a missing label."""
    codes, distinct = pd.factorize(np.asarray(labels).ravel())
    table = [[label == name for name in classes] for label in distinct]
    return np.array([*table, [np.nan] * len(classes)], dtype=float)[codes]
