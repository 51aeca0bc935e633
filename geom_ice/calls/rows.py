"""Prepares the rows of a call: `sample=`, then weights and `per=`, then `at=`."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.frames import FrameKind, Scan, UserFrame, view
from geom_ice._utils.messages import as_list, require
from geom_ice.calls.cache import Cache
from geom_ice.calls.survival import split_target
from geom_ice.features.feature import Feature
from geom_ice.settings.rules import is_vector
from geom_ice.settings.values import Settings

MAX_COMBINATIONS = 100
# The settings that name columns, and what a column is called if its values have no name.
DEFAULT_NAMES = {"observed": "target", "weights": "weight", "by": "group", "per": "exposure"}
DEFAULT_NAMES |= {"entry": "entry", "event": "event"}  # of `observed=(entry, time, event)`

Vectors = Mapping[Hashable, pd.Series]


class Reference(NamedTuple):
    """The data that grids, rugs and support come from."""

    frame: pd.DataFrame
    weights: Array | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """The rows that a call explains.

    Attributes
    ----------
    full
        All of the data, with its index. If `at=` has several combinations, it is the sample
        instead, stacked once for each. Of a lazy frame, it may have fewer columns than `frame`.
    positions
        Where in `full` the rows in use are.
    frame, weights
        The rows in use, numbered from 0, and their weights.
    kind
        The library of the user's frame, if it was not pandas.
    sample_sizes
        If `sample=` left some rows out, how many it drew and from how many.
    set_inputs
        The columns that `at=` has set, each with its values.
    vectors, without_vectors
        The columns that settings such as `observed=y` have added, and `frame` before that.
    """

    full: pd.DataFrame
    positions: Array
    frame: pd.DataFrame
    weights: Array | None = None
    kind: FrameKind | None = None
    sample_sizes: tuple[int, int] | None = None
    set_inputs: Mapping[Hashable, list[object]] = field(default_factory=dict)
    vectors: Vectors = field(default_factory=dict)
    without_vectors: pd.DataFrame | None = None

    @property
    def for_models(self) -> pd.DataFrame:
        """The rows in use, with only the columns that the user's data has."""
        return self.frame if self.without_vectors is None else self.without_vectors

    @cached_property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self.frame)) if self.weights is None else self.weights

    def labels(self, rows: Array) -> pd.Index:
        """Return the index labels that some rows of `frame` have in the user's data."""
        return self.full.index[self.positions[rows]].to_flat_index()


def prepare_rows(
    data: UserFrame, vectors: Vectors, settings: Settings, reference: Reference | None, cache: Cache
) -> tuple[Rows, Reference]:
    """Return the rows to explain and the reference data, which is by default all of `data`."""
    full, kind = cache.read(data)
    weights = weights_of(with_columns(full, vectors), settings)
    if settings["reference"] is not None:
        reference = Reference(cache.read(settings["reference"], "reference=")[0])
    reference = reference or Reference(full, weights)

    size, seed = settings["sample"], settings["random_state"]
    positions, frame = cache.get(("sample", full, size, seed), lambda: _sample(full, size, seed))
    if isinstance(data, Scan) and data.sample_columns != data.columns:
        frame, kind = cache.get((data, positions), lambda: data.read_sample(full, positions))
    if weights is not None:
        weights = weights[positions]
        if not weights.any():
            raise ValueError(
                "Every row of the sample has a weight of 0. Raise sample=, or drop those rows."
            )
    rows = Rows(full=full, positions=positions, frame=frame, weights=weights, kind=kind)
    if len(positions) < len(full):
        rows = replace(rows, sample_sizes=(len(positions), len(full)))
    if settings["at"]:
        rows = _set_inputs(rows, settings["at"], reference, cache)
    return _with_vectors(rows, vectors, positions, cache) if vectors else rows, reference


def with_columns(frame: pd.DataFrame, vectors: Vectors, rows: Array | None = None) -> pd.DataFrame:
    """Return a frame with more columns, optionally from some rows of the vectors."""
    frame = frame.copy(deep=False)
    for name, values in vectors.items():
        frame[name] = values.array if rows is None else values.array.take(rows)
    return frame


def _with_vectors(rows: Rows, vectors: Vectors, sample: Array, cache: Cache) -> Rows:
    positions = np.resize(sample, len(rows.frame))  # `at=` may have stacked the sample
    is_stacked = len(positions) > len(sample)
    # Layers are compared only if their rows are one frame.
    frame = cache.get((rows.frame, vectors), lambda: with_columns(rows.frame, vectors, positions))
    full = with_columns(rows.full, vectors, positions if is_stacked else None)
    return replace(rows, full=full, frame=frame, vectors=vectors, without_vectors=rows.frame)


def read_weights(values: pd.Series, role: str = "Weights") -> Array:
    """Return row weights, refusing any that cannot weight a mean."""
    weights = floats(values)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(
            f"{role} must be finite, not negative and not all zero. Fill or drop the other rows."
        )
    return weights


def weights_of(data: pd.DataFrame, settings: Settings) -> Array | None:
    """Multiply `weights=` by the exposure in `per=`."""
    factors = []
    for role, name in (("weights", settings["weights"]), ("per", settings["per"])):
        if name is not None:
            require(name, data.columns, role)
            factors.append(
                read_weights(data[name], f"per={name!r}" if role == "per" else "Weights")
            )
    # Weights that are the exposure itself must not count twice.
    if len(factors) == 2 and not np.array_equal(factors[0], factors[1]):
        return factors[0] * factors[1]
    return factors[0] if factors else None


def _sample(data: pd.DataFrame, size: int | None, seed: int | None) -> tuple[Array, pd.DataFrame]:
    if size is None or size >= len(data):
        return np.arange(len(data)), view(data, data.columns)
    positions = np.sort(np.random.default_rng(seed).choice(len(data), size, replace=False))
    return positions, data.iloc[positions].reset_index(drop=True)


def _set_inputs(
    rows: Rows, at: Mapping[Hashable, object], reference: Reference, cache: Cache
) -> Rows:
    """Stack the rows once for each combination of the values in `at`."""
    set_inputs = {name: list(dict.fromkeys(as_list(values))) for name, values in at.items()}
    columns = {}
    for name, values in set_inputs.items():
        require(name, rows.full.columns, "The key of at=")
        column = rows.full[name]
        feature = Feature(name, column, reference.frame.get(name, column))
        columns[name] = feature.validate_values(values, "at=")
    sizes = [len(values) for values in columns.values()]
    n_copies = math.prod(sizes)
    if n_copies > MAX_COMBINATIONS:
        raise ValueError(
            f"at= has {n_copies:,} combinations; the limit is {MAX_COMBINATIONS}. For a fine grid "
            "of a second feature, use pdp2d or stat_pdp2d."
        )

    def stacked(frame: pd.DataFrame) -> pd.DataFrame:
        copies = pd.concat([frame] * n_copies) if n_copies > 1 else frame.copy(deep=False)
        for (name, values), codes in zip(columns.items(), np.indices(sizes), strict=True):
            copies[name] = values.array.take(codes.ravel().repeat(len(frame)))
        return copies

    def stack() -> Rows:
        if n_copies == 1:
            full, positions = stacked(rows.full), rows.positions
            frame = stacked(rows.frame)
        else:
            full = stacked(rows.frame.set_axis(rows.full.index[rows.positions]))
            positions = np.arange(len(full))
            frame = view(full, full.columns)
        return replace(rows, full=full, positions=positions, frame=frame, set_inputs=set_inputs)

    weights = None if rows.weights is None else np.tile(rows.weights, n_copies)
    return replace(cache.get(("at", rows.frame, at), stack), weights=weights)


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
    parts = cache.get(("survival", observed, data), lambda: split_target(observed, data))
    settings = {**settings, **parts}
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
