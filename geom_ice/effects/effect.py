"""What a statistic returns: arrays for one model and one feature, or one pair of features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..engine.feature import Feature
from ..models.base import Output
from ..models.frames import Array

if TYPE_CHECKING:
    from .study import Study, Subject

Features = tuple[Feature, ...]
Groups = Sequence[Array]  # row positions; groups may overlap, as facet margins do


@dataclass(frozen=True)
class Meaning:
    """What a model's numbers stand for."""

    model: str
    outputs: tuple[Output, ...]
    scale: str
    is_difference: bool = False


@dataclass(frozen=True, eq=False)
class Effect:
    """`columns` holds `prediction` as (units, points, outputs), and others that broadcast to it.

    The points are every combination of the `axes`, the last one changing fastest.
    """

    meaning: Meaning
    features: Features
    axes: tuple[pd.Series, ...]
    units: Array  # row positions for ICE; otherwise group numbers
    columns: dict[str, Array]
    left_out: Array = field(default_factory=lambda: np.empty(0, dtype=int))  # row positions

    @property
    def prediction(self) -> Array:
        """The main result."""
        return self.columns["prediction"]

    def take(self, positions: Array) -> "Effect":
        """The same for some of the units."""
        columns = {name: values[positions] for name, values in self.columns.items()}
        return replace(self, units=self.units[positions], columns=columns)

    def flat(self, output: int) -> tuple[Array, tuple[Array, ...], dict[str, Array]]:
        """One output in long form: positions among the units and along each axis, and columns."""
        shape = self.prediction.shape
        columns = {
            name: np.broadcast_to(values, shape)[:, :, output].ravel()
            for name, values in self.columns.items()
        }
        along = tuple(np.tile(positions, shape[0]) for positions in product(self.axes))
        return np.arange(shape[0]).repeat(shape[1]), along, columns


@dataclass(frozen=True)
class Statistic:
    """A statistic's name, how to compute it, and the settings that it has no use for."""

    name: str
    compute: Callable[["Study", "Subject", Features, Groups], Effect]
    unused: set[str]
    n_features: int = 1


def product(axes: Sequence[pd.Series]) -> Array:
    """For each axis, the position along it of every combination."""
    return np.indices([len(axis) for axis in axes]).reshape(len(axes), -1)


def points_of(features: Features, axes: Sequence[pd.Series]) -> pd.DataFrame:
    """The model's columns at every combination of the axes."""
    parts = zip(features, axes, product(axes), strict=True)
    return pd.concat([feature.points(axis.iloc[at]) for feature, axis, at in parts], axis=1)


def rows_of(groups: Groups) -> Array:
    """The positions that are in any group, in order."""
    return np.flatnonzero(np.bincount(np.concatenate(groups)))


def split_rows(codes: Array) -> list[Array]:
    """The positions that have each code, for codes 0, 1, 2, ...

    >>> split_rows(np.array([1, 0, 1]))
    [array([1]), array([0, 2])]
    """
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def group_codes(table: pd.DataFrame) -> Array:
    """Number each row's combination of values, in sorted order and with missing last."""
    if table.columns.empty:
        return np.zeros(len(table), dtype=int)
    keys = [column for _, column in table.items()]
    return table.groupby(keys, observed=True, dropna=False).ngroup().to_numpy()
