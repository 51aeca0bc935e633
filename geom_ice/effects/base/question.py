"""What a statistic is asked, and the means to answer it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice._utils.groups import Groups, rows_of, those_of
from geom_ice._utils.messages import require
from geom_ice.calls.cache import Cache
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.alignment import max_levels
from geom_ice.effects.base.bands import estimate
from geom_ice.effects.base.effect import Effect, Features, Grids, check_pair_size, points_of
from geom_ice.effects.base.shaping import Shaping, anchor_of, centring_rule, make_shaping
from geom_ice.engine.curves import Curves
from geom_ice.engine.engine import Engine
from geom_ice.features.feature import Feature
from geom_ice.features.grids import GridRule, make_grid
from geom_ice.features.splits import find_splits
from geom_ice.features.support import Plausibility
from geom_ice.settings.keywords import GRID
from geom_ice.settings.rules import as_duration, is_number
from geom_ice.settings.values import Settings


@with_setup
@dataclass(eq=False)
class Question:
    """One model, one feature or pair, and groups of rows: what `Statistic.compute` is given.

    Most statistics need only `summarise`. Others call `grids`, then `effect`.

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
    {setup}
    >>> class LikelyShare(Statistic):
    ...     name = "share above a half"
    ...     def compute(self, question):
    ...         return question.summarise(lambda curves, weights: (curves > 0.5).mean(axis=0))
    ...     def wording(self, quantity, settings):
    ...         return f"share with {quantity} > 0.5"
    >>> autoplot(explain(LikelyShare(), forest, titanic, "age")).show()
    """

    settings: Settings
    data: pd.DataFrame
    given_weights: Array | None
    reference: pd.DataFrame
    cache: Cache
    model: NamedModel
    features: Features
    groups: Groups
    picks_rows: bool  # whether the rows are a layer's own, among those of the plot

    def __post_init__(self) -> None:
        self.is_weighted = self.given_weights is not None
        self.outputs = self.model.outputs
        self._asked = np.zeros(len(self.data), dtype=bool)
        for group in self.groups:
            self._asked[slice(None) if len(group) == len(self.data) else group] = True
        self.in_use = self._asked.copy()
        self.unpredicted = np.zeros(len(self.data), dtype=bool)

    @cached_property
    def weights(self) -> Array:
        """Each row's weight."""
        return np.ones(len(self.data)) if self.given_weights is None else self.given_weights

    def summarise(self, summary: Callable[[Array, Array], ArrayLike]) -> Effect:
        """Reduce each group's ICE curves to one curve.

        `summary` takes curves as (rows, points, outputs) and their rows' weights, and returns
        (points, outputs). It is given no row that lacks a prediction or has no weight.
        """
        axes = self.grids()
        shaping, points = self.shaping(axes)

        def of_group(curves: Curves, rows: Array) -> ArrayLike:
            values = shaping(curves.take(rows))
            self.leave_out(rows[curves.lacks(rows)])
            usable = self.in_use[rows] & (self.weights[rows] > 0)
            if not usable.any():
                return np.full(values.shape[1:], np.nan)
            found = summary(values[usable], self.weights[rows[usable]])
            if np.shape(found) != values.shape[1:]:
                raise ValueError(
                    f"A summary of curves must have the shape (points, outputs), here "
                    f"{values.shape[1:]}, not {np.shape(found)}. Reduce along axis=0."
                )
            return found

        def of_groups(engine: Engine) -> Array:
            curves = self.curves(engine, points)
            curves.hold(rows_of(self.groups))
            return np.array([of_group(curves, rows) for rows in self.groups], dtype=float)

        columns = self.estimate(of_groups, is_linear=False)
        return self.effect(axes, columns | self.sizes())

    def grids(self) -> Grids:
        """The values of each feature that the grid settings ask for."""

        axes = tuple(make_grid(own, self.rule(own), self.splits) for own in self.features)
        check_pair_size(axes)
        return axes

    def splits(self, feature: Feature, low: float, high: float) -> Array:
        """The values on either side of a tree model's steps, within a range."""
        return np.concatenate(
            [find_splits(engine, feature, low, high) for engine in self.model.engines]
        )

    def effect(
        self, axes: Grids, columns: Mapping[str, ArrayLike], units: Array | None = None
    ) -> Effect:
        """The answer. `columns` holds `prediction` and any others as (groups, points, outputs).

        A statistic with a curve a row has rows for groups, and gives their positions as `units`.
        """
        units = np.arange(len(self.groups)) if units is None else units
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        shape = (len(units), int(np.prod([len(axis) for axis in axes])), len(self.outputs))
        if "prediction" not in arrays or arrays["prediction"].shape != shape:
            raise ValueError(f'An effect needs a column "prediction" of the shape {shape}.')
        left_out = np.flatnonzero(self._asked & ~self.in_use)
        return Effect(
            self.model.name,
            self.outputs,
            self.features,
            axes,
            units,
            arrays,
            left_out,
            spread_of=self.model.spread_of,
        )

    def leave_out(self, rows: Array) -> None:
        """Take out rows that have no prediction. Models shown beside this one lose them too."""
        self.in_use[rows], self.unpredicted[rows] = False, True

    def skip(self, rows: Array) -> None:
        """Take out rows that the statistic has no use for. The result counts these too."""
        self.in_use[rows] = False

    def kept_groups(self) -> Groups:
        """The groups, less the rows left out so far."""
        return [those_of(group, self.in_use) for group in self.groups]

    def sizes(self) -> dict[str, Array]:
        """The columns `n` and `weight`: the rows still in each group, and their summed weight."""
        groups = self.kept_groups()
        sizes = {
            "n": [len(own) for own in groups],
            "weight": [self.weights[own].sum() for own in groups],
        }
        return {name: np.reshape(own, (-1, 1, 1)) for name, own in sizes.items()}

    def setting(self, name: str, feature: Feature) -> Any:
        """A setting that may be a dict by feature."""
        return self.settings.for_feature(name, feature.name)

    def rule(self, feature: Feature) -> GridRule:
        """The grid settings of one feature."""
        own = {name: self.setting(name, feature) for name in GRID}
        own["n_grid"] = own["n_grid"] or (50 if len(self.features) == 1 else 30)
        if own["step"] is not None and not is_number(own["step"]):
            own["step"] = as_duration(own["step"])
        return GridRule(**own, most_levels=max_levels(self.settings, feature))

    def shaping(
        self, axes: Grids, exact: bool = True, centred_on: pd.Series | None = None
    ) -> tuple[Shaping, pd.DataFrame]:
        """How to centre or differentiate curves over the axes, and the points that this needs.

        "first", "last" and "mean" are those of `centred_on`, by default the grid; but the layers of
        a plot all use the first layer's.
        """
        if self.settings["ratio"] and self.outputs[0].quantity.scale in ("link", "difference"):
            raise ValueError(
                f"A ratio of the {self.outputs[0].quantity.name} means nothing. Use center= alone, "
                "or leave out response=."
            )
        feature, usual = self.features[0], axes[0] if centred_on is None else centred_on
        anchors = [anchor_of(self.settings, feature, usual)]
        if rule := centring_rule(self.settings, feature):
            anchors.insert(0, self.cache.anchor(feature, rule, anchors[0]))
        shaping = make_shaping(self.settings, feature, axes[0], anchors, exact)
        return shaping, points_of(self.features, (shaping.asked, *axes[1:]))

    def curves(self, engine: Engine, points: pd.DataFrame) -> Curves:
        """Every row's curve over the points, computed as it is asked for."""
        return self.cache.curves(engine, points)

    def estimate(
        self,
        compute: Callable[[Engine], Array],
        is_linear: bool = True,
        is_mean: bool = False,
        ratio: Shaping | None = None,
    ) -> dict[str, Array]:
        """`prediction` from each of the model's fits and, with `se=True`, `lower` and `upper`.

        A mean of predictions, as they are, gets a band within their limits. With `ratio`, it is
        divided by its own value at the anchor.
        """
        level = self.settings["level"] if self.settings["se"] else None
        return estimate(self.model, compute, level, is_linear, is_mean, ratio)

    def other_inputs(self, features: Sequence[Feature]) -> list[Hashable]:
        """The inputs that stay as they are while some features move."""
        model = self.model.adapter
        moving = {column for feature in features for column in feature.columns}
        skipped = {*moving, *model.ignored, self.settings["observed"]}  # a function gets the target
        return [name for name in model.inputs if name not in skipped]

    def support(self, feature: Feature, grid: pd.Series, rows: Array) -> Array:
        """How plausible each point of the rows' curves is, as (rows, points)."""
        names = self.other_inputs([feature])
        return self.plausibility(feature, names).support(self.data[names].iloc[rows], grid)

    def plausibility(self, feature: Feature, given: list[Hashable]) -> Plausibility:
        """What the reference data says of a feature, given other columns."""
        known = self.reference
        for name in given:
            require(
                name, known.columns, "fade=True needs every input, but", "in the reference data"
            )
        key = "support", known, feature.name, feature.kind, given
        return self.cache.once(lambda: Plausibility(feature, known[given]), *key)
