"""Reads a column of any dtype as numbers, or as codes of given levels."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from geom_ice._utils.messages import listing

Array = NDArray[Any]
Kind = Literal["number", "date", "duration", "level"]

DAY = 86_400e6  # dates and durations are counted in microseconds
OBJECT_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["date", "datetime"], "date"),
    "timedelta": "duration",
}


def kind_of(column: pd.Series) -> Kind:
    """What a column holds, by its dtype or, for objects, its values."""
    if column.dtype == object or "decimal" in str(column.dtype):
        return OBJECT_KINDS.get(pd.api.types.infer_dtype(column), "level")
    kinds: dict[str, Kind] = {"M": "date", "m": "duration", **dict.fromkeys("iuf", "number")}
    return kinds.get(column.dtype.kind, "level")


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


def as_numbers(values: pd.Series, kind: Kind) -> Array:
    """Numbers, dates or durations as floats, with NaN where missing."""
    if kind == "date":
        return _since_1970(values) / np.timedelta64(1, "us")
    if kind == "duration":
        return values.astype("timedelta64[us]").to_numpy() / np.timedelta64(1, "us")
    return floats(values)


def _since_1970(dates: pd.Series) -> Array:
    """In microseconds, which unlike pandas' nanoseconds reach the year 9999."""
    if not isinstance(dates.dtype, np.dtype | pd.DatetimeTZDtype) or dates.dtype == object:
        dates = pd.Series(pd.array(dates.astype(object), dtype="datetime64[us, UTC]"))
    elif isinstance(dates.dtype, pd.DatetimeTZDtype):
        dates = dates.dt.tz_convert("UTC")
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")


def holds_containers(column: pd.Series) -> bool:
    """Whether its cells are lists, arrays or dicts, which have neither an order nor a hash."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return False
    try:
        pd.factorize(column)
    except (TypeError, NotImplementedError):
        return True
    return False


def comparable(column: pd.Series) -> pd.Series:
    """A column that pandas can group and sort: lists become their text, and float16 float32."""
    if column.dtype == np.float16:
        return column.astype(np.float32)
    if holds_containers(column):
        return pd.Series([str(value) for value in column], column.index, object, column.name)
    return column


def sorted_levels(column: pd.Series) -> pd.Series:
    """The values that occur, in their declared order or else sorted."""
    found = column.dropna().drop_duplicates()
    if str(column.dtype).startswith("dictionary"):  # Arrow cannot sort these
        return found.iloc[np.argsort(found.to_numpy(object))].reset_index(drop=True)
    try:
        found = found.sort_values()
    except TypeError:
        found = found.sort_values(key=lambda mixed: mixed.astype(str))
    return found.reset_index(drop=True)  # pandas 2.2 skips ignore_index if nothing moves


def with_levels(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    """Code a column with a model's own levels; a level that it never saw becomes missing."""
    codes, found = pd.factorize(column)
    known = levels if isinstance(levels, pd.Index) else pd.Index(levels, tupleize_cols=False)
    lookup = np.append(
        known.get_indexer(pd.Index(list(found), dtype=object, tupleize_cols=False)), -1
    )
    return pd.Categorical.from_codes(lookup[codes], categories=known)


def with_known_levels(column: pd.Series, levels: Sequence[Hashable]) -> pd.Categorical:
    """As `with_levels`, for models that have no prediction for a level they never saw."""
    coded = with_levels(column, levels)
    unseen = column[coded.isna() & column.notna().to_numpy()]
    if len(unseen):
        raise ValueError(
            f"Column {column.name!r} has {listing(unseen.unique())}, which the model was not "
            f"fitted on; it knows {listing(levels)}. Drop or recode those rows."
        )
    return coded


def level_codes(column: pd.Series, levels: pd.Series) -> Array:
    """Each value's position among `levels`, the last of which may be missing; -1 for none."""
    codes = with_levels(column, levels.dropna().tolist()).codes.astype(int)
    return np.where(column.isna() & levels.isna().any(), len(levels) - 1, codes)


def indicators(labels: object, classes: Sequence[Hashable]) -> Array:
    """One column a class: 1 where the label is that class, NaN where there is no label."""
    codes, found = pd.factorize(np.asarray(labels).ravel())
    table = [[label == level for level in classes] for label in found]
    return np.array([*table, [np.nan] * len(classes)], dtype=float)[codes]
