"""Reads settings that hold a value for each row, such as `observed=y`, as named columns."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from geom_ice.calls.cache import Cache
from geom_ice.calls.survival import split_target
from geom_ice.settings.rules import is_vector

# The settings that name columns, and what a column is called if its values have no name.
DEFAULT_NAMES = {"observed": "target", "weights": "weight", "by": "group", "per": "exposure"}
DEFAULT_NAMES["event"] = "event"  # the second of `observed=(time, event)`

Vectors = Mapping[Hashable, pd.Series]


def name_vectors(
    settings: Mapping[str, Any], data: pd.DataFrame, cache: Cache
) -> tuple[dict[str, Any], Vectors]:
    """Return the settings with names in place of vectors, and the vectors that the data lacks."""
    vectors: dict[Hashable, pd.Series] = {}

    def name_of(value: Any, role: str) -> Hashable:
        if not is_vector(value):
            return value
        column = cache.get(("vector", value, data), lambda: as_column(value, data, f"{role}="))
        name = DEFAULT_NAMES[role] if column.name in (None, "") else column.name
        if name in data and column.equals(data[name]):
            return name
        while name in data or name in vectors:
            name = f"{name} "
        vectors[name] = column
        return name

    named = dict(settings)
    observed = settings.get("observed")
    pair = cache.get(("pair", observed, data), lambda: split_target(observed, data))
    if pair is not None:
        settings = {**settings, "observed": pair[0], "event": pair[1]}
    for role in filter(settings.__contains__, DEFAULT_NAMES):
        value = settings[role]
        if role == "by" and (isinstance(value, list | tuple) or _are_names(value, data)):
            named[role] = [name_of(item, role) for item in value]
        else:
            named[role] = name_of(value, role)
    return named, vectors


def _are_names(value: object, data: pd.DataFrame) -> bool:
    if not isinstance(value, pd.Index | np.ndarray) or value.ndim != 1:
        return False
    return len(value) != len(data) and all(name in data for name in value)


def as_column(values: Any, data: pd.DataFrame, role: str) -> pd.Series:
    """Return a value for each row as a Series on the data's index."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if hasattr(values, "to_pandas"):  # of polars or pyarrow, which have no index
        values = values.to_pandas()
    elif isinstance(values, pd.Series) and not values.index.equals(data.index):
        raise ValueError(
            f"{role} is a Series whose index is not the data's. Select the same rows, or to match "
            "them by position, use its to_numpy()."
        )
    if np.shape(values) not in ((len(data),), (len(data), 1)):
        raise ValueError(
            f"{role} must name a column, or have a value for each of the {len(data):,} rows. It "
            f"has the shape {np.shape(values)}."
        )
    return pd.Series(values if np.ndim(values) == 1 else np.ravel(values)).set_axis(data.index)
