"""Where a statistic gets its predictions: a model, a stored result, or nowhere."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, cast

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import spread_rows, view
from geom_ice._utils.messages import require
from geom_ice._utils.rounding import value_range
from geom_ice.calls.cache import Cache
from geom_ice.engine.batches import MAX_VALUES, Need
from geom_ice.engine.curves import Curves, keep_whole
from geom_ice.engine.engine import Engine, WorkLog
from geom_ice.features.feature import Feature
from geom_ice.features.grids import Features, GridRule, make_grid
from geom_ice.features.splits import split_grid
from geom_ice.features.support import Plausibility
from geom_ice.models.linked import Linked
from geom_ice.models.model import Model
from geom_ice.models.outputs import Output, legend_title

N_INCOMPLETE_ROWS = 20  # that are tried, to learn whether a model predicts without an input
N_COMPARED_ROWS = 200  # that are tried, to learn whether its outputs are alike in size


class Fit(Protocol):
    """One fit of a model, on the rows of a call."""

    def curves(self, points: pd.DataFrame) -> Curves:
        """Return the rows' curves over some points."""

    def cells(self, points: pd.DataFrame, rows: Array, point_indices: Array) -> Array:
        """Predict row `rows[i]` at point `point_indices[i]`, as (cells, outputs)."""

    def as_observed(self, rows: Array) -> Array:
        """Predict some of the rows as they are, as (rows, outputs)."""

    def predict(self, frame: pd.DataFrame) -> Array:
        """Predict any other rows, as (rows, outputs)."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """A name and outputs. This base has no fits, and serves statistics that need no model."""

    name: str = ""
    outputs: tuple[Output, ...]
    fits: Sequence[Fit] = ()  # whose results are averaged
    refits: Sequence[Fit] = ()  # from `bootstrap`, for the band of a single fit
    n_groups: float = np.inf  # how many clusters the refits resampled, if they had any
    n_averaged: int = 1  # the number of plain fits, which a stored result remembers
    is_pooled: bool = False  # whether the fits are to imputed data

    @property
    def has_own_units(self) -> bool:
        """Whether its outputs are separate targets, too unlike in size to share an axis."""
        return False

    def grid(self, feature: Feature, rule: GridRule) -> pd.Series:
        """Return the values of a feature that the grid settings ask for."""
        return make_grid(feature, self.suited_rule(feature, rule), self.splits)

    def suited_rule(self, feature: Feature, rule: GridRule) -> GridRule:
        """Return the grid settings, less any default that this source cannot follow."""
        return rule

    def plan(self, needs: Iterable[Need]) -> None:
        """Learn what several features are about to ask."""

    def has_values(self, feature: Feature, values: pd.Series) -> bool:
        """Whether it can give curves at these values of a feature."""
        return True

    def splits(self, feature: Feature, low: float, high: float) -> Array:
        """Return the values on either side of a tree model's steps, within a range."""
        raise ValueError('spacing="splits" needs a tree model. Leave spacing unset.')

    def support(self, feature: Feature, grid: pd.Series, rows: Array) -> Array:
        """Return how plausible each point is for some rows, as (rows, points)."""
        raise NotImplementedError

    def sensitivity(self, position: int) -> tuple[Fit, float]:
        """Return a fit of one fit's slopes for the delta method, and its degrees of freedom."""
        raise NotImplementedError

    def other_inputs(self, features: Features) -> list[Hashable]:
        """Return the inputs that stay as they are while some features move."""
        return []


@dataclass(frozen=True, eq=False)
class ModelFit:
    """A fit that is asked through its engine."""

    engine: Engine
    cache: Cache

    def engine_for(self, moved: Iterable[Hashable]) -> Engine:
        """Return the engine for moving some columns. If no link reads them, links are fixed."""
        model = self.engine.model
        is_apart = isinstance(model, Linked) and model.read.isdisjoint(moved)
        return self._unlinked if is_apart else self.engine

    @cached_property
    def _unlinked(self) -> Engine:
        """An engine of the model behind `linked=`, on rows that have their linked columns."""
        model, rows = cast(Linked, self.engine.model), self.engine.rows
        # This refuses a link that reads other rows. As a self-check, it is not logged.
        replace(self.engine, log=WorkLog()).as_observed(np.arange(len(rows)))
        return replace(self.engine, model=model.inner, rows=model.with_links(rows.copy()))

    def curves(self, points: pd.DataFrame) -> Curves:
        return self.cache.curves(self.engine_for(points), points)

    def cells(self, points: pd.DataFrame, rows: Array, point_indices: Array) -> Array:
        return self.engine_for(points).cells(points, rows, point_indices)

    def as_observed(self, rows: Array) -> Array:
        return self.engine.as_observed(rows)

    def predict(self, frame: pd.DataFrame) -> Array:
        model = self.engine.model
        for name in model.required_columns:
            require(name, frame.columns, f"The input of {model.name}", "in the rows to predict")
        engine = replace(self.engine, rows=view(frame, model.required_columns))
        return engine.as_observed(np.arange(len(frame)))


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelSource(Source):
    """A model as the user named it."""

    fits: Sequence[ModelFit]
    refits: Sequence[ModelFit]
    reference: pd.DataFrame
    target: Hashable
    as_classes: Callable[[], "ModelSource"]  # reads the same model with response="class"

    @cached_property
    def model(self) -> Model:
        """The first fit, which stands for the others."""
        return self.fits[0].engine.model

    @cached_property
    def has_own_units(self) -> bool:
        if legend_title(self.outputs) != "output" or len(self.outputs) == 1:
            return False
        predicted = self.fits[0].predict(spread_rows(self.fits[0].engine.rows, N_COMPARED_ROWS))
        are_shares = not ((predicted < 0) | (predicted > 1)).any()
        narrowest = value_range(predicted, axis=0).min()
        return not are_shares and narrowest < value_range(predicted.ravel(), axis=0) / 4

    def suited_rule(self, feature: Feature, rule: GridRule) -> GridRule:
        """Make "missing" a level by default only if the model can predict there."""
        adds_missing = rule.missing is None and feature.kind == "level" and feature.column.hasnans
        if adds_missing and not self.predicts_missing(feature):
            return replace(rule, missing=False)
        return rule

    def predicts_missing(self, feature: Feature) -> bool:
        """Whether the model predicts the rows that lack a feature."""
        rows = np.flatnonzero(feature.column.isna())[:N_INCOMPLETE_ROWS]
        if self._predicted_incomplete_rows.intersection(rows):
            return True
        return bool(self._predicted_among(rows))

    @cached_property
    def _predicted_incomplete_rows(self) -> set[int]:
        """Try some rows that lack each input all at once, which usually answers for all of them."""
        if not self.model.is_rowwise or self.fits[0].engine.rows.size > MAX_VALUES:
            return set()
        is_missing = self.fits[0].engine.rows.isna().to_numpy()
        return self._predicted_among(np.unique(is_missing.argmax(axis=0)))

    def _predicted_among(self, rows: Array) -> set[int]:
        try:
            predicted = self.model.predict_outputs(self.fits[0].engine.rows.iloc[rows])
        except ValueError:  # the model refuses missing values
            return set()
        return set(rows[~np.isnan(predicted).all(axis=1)])

    def plan(self, needs: Iterable[Need]) -> None:
        """Tell the model what several features will ask, so that they share their fixed costs."""
        # What is shared stays in memory, so it is not made for each of many fits.
        if len(self.fits) + len(self.refits) > 1:
            return
        by_engine = defaultdict(list)
        for need in needs:
            by_engine[self.fits[0].engine_for(need.points)].append(need)
        for engine, members in by_engine.items():
            engine.plan(members)

    def splits(self, feature: Feature, low: float, high: float) -> Array:
        engines = [fit.engine_for(feature.columns) for fit in self.fits]
        return np.concatenate([split_grid(engine, feature, low, high) for engine in engines])

    def block_predictor(self, need: Need) -> tuple[Callable[[Array], Array], float]:
        """Return a function from some rows to the fits' mean curves, and its relative tolerance."""
        engines = [fit.engine_for(need.points) for fit in self.fits]
        paths = {each: each.choose(need, len(each.rows) * len(need.points)) for each in engines}

        def mean_curves(rows: Array) -> Array:
            by_fit = [np.concatenate(list(e.run(paths[e], rows, keep_whole))) for e in engines]
            return by_fit[0] if len(by_fit) == 1 else np.mean(by_fit, axis=0)

        return mean_curves, max(path.tolerance for path in paths.values())

    def with_all_outputs(self) -> "ModelSource":
        """Return the same model with every output, and not only those that are shown."""
        names = [output.name for output in self.model.outputs]
        fits = [
            replace(fit, engine=replace(fit.engine, outputs=fit.engine.model.positions_of(names)))
            for fit in self.fits
        ]
        return replace(self, outputs=tuple(self.model.outputs), fits=fits, refits=[])

    def predicted_classes(self, points: pd.DataFrame | None, rows: Array) -> pd.Categorical:
        """Return the class of each row at each point, or as it is. Several fits take a vote."""
        source = (self if self.model.response == "class" else self.as_classes()).with_all_outputs()
        outputs = source.outputs
        if source.model.response != "class":
            raise ValueError('predicted_class needs response="class". Leave it out of as_model().')
        votes: Array = np.zeros(1)
        for fit in source.fits:
            if points is None:
                ranks = np.argsort(np.argsort(rows))  # the engine takes rows in order
                votes = votes + fit.as_observed(np.sort(rows))[ranks]
            else:
                votes = votes + Curves(fit.engine, Need(points)).take(rows)
        classes = pd.Index([output.name for output in outputs], dtype=object)
        return pd.Categorical.from_codes(votes.argmax(axis=-1).ravel(), classes)

    def sensitivity(self, position: int) -> tuple[Fit, float]:
        fit = self.fits[position]

        def make() -> tuple[Fit, float]:
            try:
                slopes, freedom = fit.engine.model.sensitivity()
            except ValueError:
                if not self.is_pooled:
                    raise
                raise ValueError(
                    f"pool() needs each fit's standard errors, and {self.model.name} has none for "
                    "these predictions. There is no band for them: leave out se=True."
                ) from None
            # The slopes repeat the model's outputs once for each parameter.
            starts = range(0, len(slopes.outputs), len(self.model.outputs))
            outputs = [start + output for start in starts for output in fit.engine.outputs]
            return ModelFit(replace(fit.engine, model=slopes, outputs=outputs), fit.cache), freedom

        return fit.cache.get(("sensitivity", fit), make)

    def other_inputs(self, features: Features) -> list[Hashable]:
        moved = {column for feature in features for column in feature.columns}
        # A function is sent every column, so the target may be among its inputs.
        excluded = {*moved, *self.model.ignored, self.target}
        return [name for name in self.model.inputs if name not in excluded]

    def support(self, feature: Feature, grid: pd.Series, rows: Array) -> Array:
        fit, others = self.fits[0], self.other_inputs((feature,))
        for name in others:
            role = "fade=True needs every input, but"
            require(name, self.reference.columns, role, "in the reference data")
        key = "support", self.reference, feature.name, feature.kind, others
        plausibility = fit.cache.get(key, lambda: Plausibility(feature, self.reference[others]))
        return plausibility.support(fit.engine.rows[others].iloc[rows], grid)
