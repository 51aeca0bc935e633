"""What a statistic returns, in one of three shapes: a curve a group or a row, or a point a row."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice._utils.examples import with_setup
from geom_ice._utils.groups import Groups
from geom_ice.calls.call import Call
from geom_ice.calls.rows import Rows
from geom_ice.features.grids import Features, Grids, product_indices
from geom_ice.models.outputs import Output

VALUES = ("value", "value2")  # the columns of a frame that hold the features' values

Columns = dict[str, Array | pd.Series | pd.Index]


@with_setup
@dataclass(frozen=True, eq=False, kw_only=True)
class Effect:
    """What a `Statistic` computes for one model and one feature or pair.

    Make one with `question.summarise`, `question.effect` or `question.points`.

    Attributes
    ----------
    axes
        The values of each feature. The points are every combination, the last changing fastest.
    units
        Row positions if there is a curve or a point a row; otherwise group numbers.
    columns
        `prediction` as (units, points, outputs), and other arrays that broadcast to it.
    left_out
        The positions of the rows that had no part in it.

    Examples
    --------
    {titanic}
    >>> pdp(forest, titanic, "age", n_grid=5, by="sex").effects[0].prediction.shape
    (2, 5, 1)
    """

    UNIT: ClassVar[str]  # "group" or "row"

    model: str
    outputs: tuple[Output, ...]
    features: Features
    axes: Grids
    units: Array
    columns: dict[str, Array]
    left_out: Array
    unpredicted: Array  # those of `left_out` that had a NaN prediction
    anchor: pd.Series | None = None  # where a rule such as center="first" put zero
    n_averaged: int = 1  # the number of fits that it is the mean of
    note: str = ""  # a sentence that a reader of these numbers needs

    @property
    def prediction(self) -> Array:
        """The main result."""
        return self.columns["prediction"]

    def take(self, positions: Array) -> Self:
        """Keep some of the units."""
        columns = {name: values[positions] for name, values in self.columns.items()}
        return replace(self, units=self.units[positions], columns=columns)

    def take_values(self, axis: int, positions: Array) -> Self:
        """Keep some of one feature's values, in the order given."""
        shape = [len(values) for values in self.axes]
        columns = dict(self.columns)
        for name, values in self.columns.items():
            n_units, n_points, n_outputs = values.shape
            if n_points == math.prod(shape):  # otherwise one value serves all points
                table = values.reshape(n_units, *shape, n_outputs).take(positions, axis + 1)
                columns[name] = table.reshape(n_units, -1, n_outputs)
        axes = list(self.axes)
        axes[axis] = axes[axis].iloc[positions].reset_index(drop=True)
        return replace(self, axes=tuple(axes), columns=columns)

    def to_long(self, output: int) -> tuple[Array, Columns]:
        """Flatten one output to an entry a point: the index of each one's unit, and the columns."""
        n_units, n_points, _ = shape = self.prediction.shape
        columns = self.feature_values()
        for name, values in self.columns.items():
            columns[name] = np.broadcast_to(values, shape)[:, :, output].ravel()
        return np.arange(n_units).repeat(n_points), columns

    def feature_values(self) -> Columns:
        """Return each feature's value for every unit and point."""
        columns: Columns = {}
        for name, axis, indices in zip(VALUES, self.axes, product_indices(self.axes), strict=False):
            values = axis.array.take(np.tile(indices, len(self.units)))
            columns[name] = pd.Series(values, dtype=axis.dtype, copy=False)
        return columns

    def units_in(self, group: int, rows: Array) -> tuple[Array, Array]:
        """Return the units to draw for a group of rows, and the row that gives each its looks."""
        raise NotImplementedError

    def unit_labels(self, rows: Rows) -> dict[str, pd.Index]:
        """Return the columns of a frame that identify each unit."""
        return {}

    @staticmethod
    def describe_units(call: Call, by: list[Hashable], groups: Groups) -> pd.DataFrame:
        """Return the columns that a result keeps, with a row for each possible unit."""
        raise NotImplementedError


def output_keys(model: str, outputs: Sequence[Output], position: int) -> dict[str, Hashable]:
    """Return the keys of an output. With no model, whose name is empty, a lone output has none."""
    keys: dict[str, Hashable] = {"model": model} if model else {}
    if model or len(outputs) > 1:
        keys["output"] = outputs[position].name
    return keys


class GroupCurves(Effect):
    """A curve for each group of rows, such as partial dependence. A group may have several."""

    UNIT = "group"

    def units_in(self, group: int, rows: Array) -> tuple[Array, Array]:
        return np.array([group]), rows[:1]

    @staticmethod
    def describe_units(call: Call, by: list[Hashable], groups: Groups) -> pd.DataFrame:
        return call.rows.frame[by].iloc[[rows[0] for rows in groups]].reset_index(drop=True)


class RawCurves(NamedTuple):
    """The model's predictions for some rows at some points, before any centring."""

    points: pd.DataFrame
    rows: Array
    values: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class RowCurves(Effect):
    """A curve for each row, such as ICE. Other statistics can be computed from its `raw` curves."""

    UNIT = "row"

    raw: RawCurves | None = None

    def units_in(self, group: int, rows: Array) -> tuple[Array, Array]:
        return rows, rows

    def unit_labels(self, rows: Rows) -> dict[str, pd.Index]:
        return {"row": rows.labels(self.units)}

    @staticmethod
    def describe_units(call: Call, by: list[Hashable], groups: Groups) -> pd.DataFrame:
        # The inputs are kept too, so that curves can be split by them later.
        others = call.sources[0].other_inputs(call.feature_sets[0])
        moved = [column for feature in call.features for column in feature.columns]
        return call.rows.frame[list(dict.fromkeys(by + others + moved))]


class RowPoints(RowCurves):
    """A point for each row, at the row's own value of the feature. `axes` only orders levels."""

    def feature_values(self) -> Columns:
        pairs = zip(VALUES, self.features, strict=False)
        return {
            name: feature.column.iloc[self.units].reset_index(drop=True) for name, feature in pairs
        }

    def take_values(self, axis: int, positions: Array) -> Self:
        axes = list(self.axes)
        axes[axis] = axes[axis].iloc[positions].reset_index(drop=True)
        codes = level_codes(self.features[axis].column.iloc[self.units], axes[axis])
        return replace(self.take(np.flatnonzero(codes >= 0)), axes=tuple(axes))
