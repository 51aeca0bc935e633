"""What a statistic returns: arrays for one model and one feature, or one pair of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice.features.feature import Feature
from geom_ice.features.grids import MAX_PAIR_POINTS
from geom_ice.models.outputs import Output

Features = tuple[Feature, ...]
Grids = tuple[pd.Series, ...]  # the values of each feature

VALUES = ("value", "value2")  # what frames call them


class Predicted(NamedTuple):
    """The model's predictions for some rows at some points, before any centring."""

    points: pd.DataFrame
    rows: Array
    values: Array


@with_setup
@dataclass(frozen=True, eq=False)
class Effect:
    """What a `Statistic` computes for one model and one feature or pair.

    Make one with `question.effect` or `question.summarise`.

    Attributes
    ----------
    axes
        The values of each feature. The points are every combination, the last changing fastest.
    units
        Row positions if there is a curve a row; otherwise group numbers.
    columns
        `prediction` as (units, points, outputs), and other arrays that broadcast to it.
    left_out
        The positions of the rows that had no part in it.

    Examples
    --------
    {setup}
    >>> class Ones(Statistic):
    ...     name = "ones"
    ...     def compute(self, question):
    ...         axes = question.grids()
    ...         values = [[[1.0]] * len(axes[0])] * len(question.groups)
    ...         return question.effect(axes, {"prediction": values})
    >>> explain(Ones(), forest, titanic, "age", n_grid=5).effects[0].prediction.shape
    (1, 5, 1)
    """

    model: str
    outputs: tuple[Output, ...]
    features: Features
    axes: Grids
    units: Array
    columns: dict[str, Array]
    left_out: Array
    # What other statistics can start from.
    predicted: Predicted | None = None
    spread_of: int = 0  # if the band is no confidence interval, the number of fits that it spans
    at_own_values: bool = False  # then each row has one point, at its own value of the feature

    @property
    def prediction(self) -> Array:
        """The main result."""
        return self.columns["prediction"]

    def take(self, positions: Array) -> "Effect":
        """The same for some of the units."""
        columns = {name: values[positions] for name, values in self.columns.items()}
        return replace(self, units=self.units[positions], columns=columns)

    def along(self, axis: int, positions: Array) -> "Effect":
        """The same at some of one feature's values, in that order."""
        shape = [len(values) for values in self.axes]
        columns = dict(self.columns)
        for name, values in self.columns.items():
            if values.shape[1] == np.prod(shape):  # and not one value for all points
                table = values.reshape(len(values), *shape, values.shape[2]).take(
                    positions, axis + 1
                )
                columns[name] = table.reshape(len(values), -1, values.shape[2])
        kept = self.axes[axis].iloc[positions].reset_index(drop=True)
        return replace(
            self, axes=(*self.axes[:axis], kept, *self.axes[axis + 1 :]), columns=columns
        )

    def long(self, output: int) -> tuple[Array, dict[str, Array | pd.Series]]:
        """One output with an entry a point: the position of each one's unit, and the columns."""
        n_units, n_points, _ = shape = self.prediction.shape
        columns: dict[str, Array | pd.Series] = {}
        for name, axis, along in zip(VALUES, self.axes, product_of(self.axes), strict=False):
            values = axis.array.take(np.tile(along, n_units))
            columns[name] = pd.Series(values, dtype=axis.dtype, copy=False)
        if self.at_own_values:
            columns["value"] = self.features[0].own.iloc[self.units].reset_index(drop=True)
        for name, values in self.columns.items():
            columns[name] = np.broadcast_to(values, shape)[:, :, output].ravel()
        return np.arange(n_units).repeat(n_points), columns


def product_of(axes: Sequence[pd.Series]) -> Array:
    """For each axis, the position along it of every combination."""
    return np.indices([len(axis) for axis in axes]).reshape(len(axes), -1)


def points_of(features: Features, axes: Sequence[pd.Series]) -> pd.DataFrame:
    """The model's columns at every combination of the axes."""
    parts = zip(features, axes, product_of(axes), strict=True)
    return pd.concat([feature.points(axis.iloc[at]) for feature, axis, at in parts], axis=1)


def check_pair_size(axes: Grids) -> None:
    """Refuse a pair of grids past the limit."""
    if (size := np.prod([len(axis) for axis in axes])) > MAX_PAIR_POINTS:
        raise ValueError(
            f"The pair's grid would have {size:,} points; the limit is {MAX_PAIR_POINTS:,}. "
            "Use a smaller n_grid, n_bins or grid."
        )
