"""What a statistic is asked, and the means to answer it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, ordered_levels
from geom_ice._utils.examples import with_setup
from geom_ice._utils.groups import Groups, filter_group, rows_of
from geom_ice.calls.call import Call
from geom_ice.calls.sources import Fit, ModelSource, Source
from geom_ice.effects.base.bands import POSITIVE, UNBOUNDED, Estimator, FitResult, Limits
from geom_ice.effects.base.effect import Effect, GroupCurves, RowCurves, RowPoints
from geom_ice.effects.base.shaping import Shaper, Shaping, is_shaped, rule_anchor, through_anchor
from geom_ice.effects.base.target import target_values
from geom_ice.features.feature import Feature
from geom_ice.features.grids import Features, Grids, points_of
from geom_ice.models.outputs import Output
from geom_ice.settings.values import Settings

T = TypeVar("T")
Shape = TypeVar("Shape", bound=Effect)


def _no_rows() -> Array:
    return np.empty(0, dtype=int)


@with_setup
@dataclass(frozen=True, eq=False)
class Question:
    """One model, one feature or pair, and groups of rows: what `Statistic.compute` is given.

    A summary of ICE curves needs only `summarise`. Other curves come from `grids`, `predict` and
    `effect`, and a point a row from `predict`, `observed` and `points`.

    Attributes
    ----------
    settings
        Every setting by name, with defaults filled in.
    data
        The rows, as pandas. Never write to it.
    features
        One feature or two, each with a `name` and a `kind`.
    groups
        For each group or panel, the positions of its rows in `data`.
    weights
        Each row's weight; ones if none were given.

    Examples
    --------
    {titanic}
    >>> class Least(Statistic):
    ...     name = "least"
    ...     def compute(self, question):
    ...         return question.summarise(lambda curves, weights: curves.min(axis=0))
    >>> autoplot(explain(Least(), forest, titanic, "age", by="sex")).show()
    """

    call: Call
    source: Source
    features: Features
    groups: Groups
    anchor: pd.Series | None = None  # where to centre, if that has been settled with other layers
    # Rows that have been taken out of the groups, and those of them that had no prediction.
    left_out: Array = field(default_factory=_no_rows)
    unpredicted: Array = field(default_factory=_no_rows)

    @property
    def settings(self) -> Settings:
        """Every setting by name."""
        return self.call.settings

    @property
    def data(self) -> pd.DataFrame:
        """The rows, as pandas."""
        return self.call.rows.frame

    @property
    def outputs(self) -> tuple[Output, ...]:
        """The outputs to compute."""
        return self.source.outputs

    @property
    def given_weights(self) -> Array | None:
        """Each row's weight, or None if all count the same."""
        return self.call.rows.weights

    @property
    def weights(self) -> Array:
        """Each row's weight."""
        return self.call.rows.weights_or_ones

    @cached_property
    def rows(self) -> Array:
        """The positions of the rows that are in any group."""
        return self.groups[0] if len(self.groups) == 1 else rows_of(self.groups)

    @property
    def estimator(self) -> Estimator:
        """Combines the results of the model's fits, with a band if `se=True`."""
        confidence = self.settings["level"] if self.settings["se"] else None
        return Estimator(self.source, confidence, self.settings["progress"])

    @property
    def limits(self) -> Limits:
        """The least and the most that a mean or a median of the curves can be."""
        (low, high), *others = {output.limits for output in self.outputs}
        if self.settings["ratio"]:
            return POSITIVE
        if others or self.settings["derivative"]:
            return UNBOUNDED
        return (low - high, high - low) if is_shaped(self.settings) else (low, high)

    def grids(self) -> Grids:
        """Return the values of each feature that the grid settings ask for."""
        key = "grids", self.source, self.features
        return self.call.cache.get(key, lambda: _make_grids(self))

    def curve_points(self) -> tuple[Shaping, pd.DataFrame]:
        """Return how to shape curves over the grids, and the points that this needs."""
        return self.cached(_make_curve_points)

    def cached(self, make: Callable[["Question"], T]) -> T:
        """Return `make(question)`, computed once. It must not read the groups."""
        key = make, self.source, self.features, self.anchor
        return self.call.cache.get(key, lambda: make(self))

    def predict(self, frame: pd.DataFrame) -> Array:
        """Predict any rows that have the model's inputs, as (rows, outputs).

        For a list of fits, this is their mean.
        """
        return self.estimator.mean(lambda fit: fit.predict(frame))

    def partial_dependence(self, values: pd.Series) -> Array:
        """Compute each group's mean prediction at any values of the feature.

        The result is (groups, values, outputs).
        """
        points = self.features[0].points(values)
        return self.estimator.mean(
            lambda fit: fit.curves(points).means(self.groups, self.given_weights)
        )

    def observed(self, *, transform: bool = False) -> Array:
        """Return the target for each row of `data`, on the scale of the outputs: (rows, outputs).

        It is an error if the target is not known, or cannot be compared with the predictions.
        With `transform`, a formula's target such as log(y) is computed from the column y.
        """
        return target_values(self.source, self.call, transform=transform)

    def summarise(
        self, summary: Callable[[Array, Array], ArrayLike], limits: Limits = UNBOUNDED
    ) -> Effect:
        """Reduce each group's ICE curves to one curve.

        `summary` takes curves as (rows, points, outputs) and their rows' weights, and returns
        (points, outputs). It is given no row that lacks a prediction or has no weight. A band
        stays within `limits`, which may be (0, 1) or (0, inf).
        """
        shaping, points = self.curve_points()

        def summarise_group(curves: Array, weights: Array) -> ArrayLike:
            shape = curves.shape[1:]
            usable = (weights > 0) & ~np.isnan(curves).any(axis=(1, 2))
            if not usable.any():
                return np.full(shape, np.nan)
            result = summary(curves[usable], weights[usable])
            if np.shape(result) != shape:
                raise ValueError(
                    f"A summary of curves must have the shape (points, outputs), here {shape}, "
                    f"not {np.shape(result)}. Reduce along axis=0."
                )
            return result

        def summarise_fit(fit: Fit) -> FitResult:
            curves = fit.curves(points)
            curves.precompute(self.rows)
            by_group = [
                summarise_group(shaping(curves.take(rows)), self.weights[rows])
                for rows in self.groups
            ]
            return FitResult(np.array(by_group, dtype=float), self.rows[curves.has_nan(self.rows)])

        columns, unpredicted = self.estimator.nonlinear(summarise_fit, limits)
        remaining = self.without_unpredicted(unpredicted)
        return remaining.effect(self.grids(), columns | remaining.group_sizes())

    def effect(
        self, axes: Grids, columns: Mapping[str, ArrayLike], units: Array | None = None
    ) -> Effect:
        """Return curves. `columns` holds `prediction` and any others as (groups, points, outputs).

        A statistic with a curve a row has rows for groups, and gives their positions as `units`.
        """
        if units is None:
            return self.build(GroupCurves, axes, columns, np.arange(len(self.groups)))
        return self.build(RowCurves, axes, columns, units)

    def points(self, prediction: ArrayLike, **columns: ArrayLike) -> Effect:
        """Return a point for each row, at its own value of the feature.

        `prediction` and any other columns hold (rows, outputs), for every row of `data`. Rows
        whose `prediction` is NaN are left out, and counted.
        """
        shape = len(self.data), len(self.outputs)
        if np.shape(prediction) not in (shape, shape[:1]):
            raise ValueError(f"points() needs (rows, outputs), here {shape}.")
        tables = {
            name: np.reshape(values, (len(self.data), 1, -1))
            for name, values in {"prediction": prediction, **columns}.items()
        }
        is_unknown = np.isnan(tables["prediction"]).any(axis=(1, 2))
        remaining = self.without_unpredicted(np.flatnonzero(is_unknown))
        kept = {name: table[remaining.rows] for name, table in tables.items()}
        axes = tuple(map(_levels_or_nothing, self.features))
        return remaining.build(RowPoints, axes, kept, remaining.rows)

    def build(
        self, shape: type[Shape], axes: Grids, columns: Mapping[str, ArrayLike], units: Array
    ) -> Shape:
        """Make an effect of any shape, with the rows that have been left out so far."""
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        n_points = 1 if shape is RowPoints else math.prod(map(len, axes))
        expected = len(units), n_points, len(self.outputs)
        if "prediction" not in arrays or arrays["prediction"].shape != expected:
            raise ValueError(f'An effect needs a column "prediction" of the shape {expected}.')
        return shape(
            model=self.source.name,
            outputs=self.outputs,
            features=self.features,
            axes=axes,
            units=units,
            columns=arrays,
            left_out=self.left_out,
            unpredicted=self.unpredicted,
            anchor=self.anchored(axes[0]).anchor,
            n_averaged=self.source.n_averaged,
        )

    def without(self, rows: Array) -> "Question":
        """Return the same question, less some rows that the statistic has no use for."""
        if not len(rows):
            return self
        is_kept = np.ones(len(self.data), dtype=bool)
        is_kept[rows] = False
        return replace(
            self,
            groups=[filter_group(group, is_kept) for group in self.groups],
            left_out=np.r_[self.left_out, self.rows[~is_kept[self.rows]]],
        )

    def without_unpredicted(self, rows: Array) -> "Question":
        """As `without`, for rows with no prediction. Models shown beside this one lose them too."""
        remaining = self.without(rows)
        newly_left_out = remaining.left_out[len(self.left_out) :]
        return replace(remaining, unpredicted=np.r_[self.unpredicted, newly_left_out])

    def group_sizes(self) -> dict[str, Array]:
        """Return the columns `n` and `weight`: each group's rows, and their summed weight."""
        counts = [len(rows) for rows in self.groups]
        weights = [self.weights[rows].sum() for rows in self.groups]
        return {"n": np.reshape(counts, (-1, 1, 1)), "weight": np.reshape(weights, (-1, 1, 1))}

    def setting(self, name: str, feature: Feature) -> Any:
        """Return one feature's value of a setting that may be a dict by feature."""
        return self.settings.for_feature(name, feature.name)

    def anchored(self, grid: pd.Series) -> "Question":
        """Return the same question, centred by its rule on this grid unless that is settled."""
        if self.anchor is not None:
            return self
        return replace(self, anchor=rule_anchor(self.settings, self.features[0], grid))

    def shaping(self, grid: pd.Series, *, grid_only: bool = False) -> Shaping:
        """Return how to centre, divide or differentiate curves over the first feature's grid.

        That may need the curves at other values too, unless they are known on the `grid_only`.
        """
        shaper = Shaper(self.settings, self.source, self.features[0], self.anchor)
        return shaper.over(grid, grid_only=grid_only)


def _make_grids(question: Question) -> Grids:
    rule_of = question.call.grid_rule
    grids = [question.source.grid(feature, rule_of(feature)) for feature in question.features]
    feature, rule = question.features[0], rule_of(question.features[0])
    if isinstance(question.source, ModelSource) and rule.grid is None and rule.step is None:
        grids[0] = through_anchor(grids[0], feature, question.settings)
    return tuple(grids)


def _make_curve_points(question: Question) -> tuple[Shaping, pd.DataFrame]:
    axes = question.grids()
    shaping = question.shaping(axes[0])
    return shaping, points_of(question.features, (shaping.values, *axes[1:]))


def _levels_or_nothing(feature: Feature) -> pd.Series:
    if feature.kind != "level":
        return feature.column.iloc[:0]
    levels = ordered_levels(feature.column)
    return feature.with_missing(levels) if feature.column.hasnans else levels
