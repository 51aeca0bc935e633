"""Individual conditional expectation: one curve for each row, and the dot on it."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice._utils.frames import UserFrame
from geom_ice.calls.sources import Fit
from geom_ice.effects.base.bands import FitResult
from geom_ice.effects.base.effect import Effect, RawCurves, RowCurves, RowPoints
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import Shaping
from geom_ice.effects.base.statistic import PointStatistic, Statistic
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.engine.batches import Need
from geom_ice.features.feature import Feature
from geom_ice.features.grids import points_of
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import GRID, SHAPE, Keywords, Names
from geom_ice.settings.values import Settings

FEW_ROWS = 20  # up to this many rows picked by a layer, curves pass through their own values


class IndividualCurves(Statistic):
    """The curves of the rows in any group, less those with a NaN prediction."""

    name = "ICE"
    reading = "Each curve is one row's prediction as the feature moves and its other inputs stay."
    settings = GRID | SHAPE | {"ratio", "fade", "weights"}
    per_row = True
    geoms = ("ice", "ice_violin")

    def compute(self, question: Question, *, keep_raw: bool = True) -> RowCurves:
        """Without `keep_raw`, curves are shaped block by block, and only those are held."""
        grid, shaping, points = question.cached(_plan)
        question, rows = question.anchored(question.grids()[0]), question.rows
        # The mean of several fits is shaped afterwards, which matters for a ratio.
        holds_raw = keep_raw or len(question.source.fits) > 1

        def compute_fit(fit: Fit) -> FitResult:
            curves = fit.curves(points)
            values = curves.take(rows) if holds_raw else curves.shaped(rows, shaping)
            return FitResult(values, rows[curves.has_nan(rows)])

        estimate = question.estimator.nonlinear(compute_fit)
        values = estimate.columns["prediction"]
        columns = {"prediction": shaping(values) if holds_raw else values}
        if question.settings["fade"]:
            support = question.source.support(question.features[0], grid, rows)
            columns["support"] = support[:, :, None]
        remaining = question.without_unpredicted(estimate.unpredicted)
        effect = remaining.build(RowCurves, (grid,), columns, rows)
        if len(estimate.unpredicted):
            effect = effect.take(np.searchsorted(rows, remaining.rows))
        return replace(effect, raw=RawCurves(points, rows, values)) if keep_raw else effect

    def need(self, question: Question) -> Need:
        return Need(question.cached(_plan)[2])

    def n_values(self, question: Question) -> int:
        return len(question.rows) * len(question.grids()[0]) * len(question.outputs)

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


def _plan(question: Question) -> tuple[pd.Series, Shaping, pd.DataFrame]:
    """The grid, how to shape the curves over it, and the points that this needs."""
    (grid,) = question.grids()
    question = question.anchored(grid)  # before the rows' own values can extend the grid
    if question.call.picks_rows and len(question.data) <= FEW_ROWS:
        grid = _with_own_values(grid, question)
        (feature,) = question.features
        can_add = not (grid.hasnans or question.settings["derivative"])
        if can_add and question.call.predicts_missing(feature):
            grid = feature.with_missing(grid)
    shaping = question.shaping(grid)
    return grid, shaping, points_of(question.features, (shaping.values,))


def _with_own_values(grid: pd.Series, question: Question) -> pd.Series:
    """Add the rows' values to a grid, as far as the range that the user chose allows."""
    (feature,) = question.features
    rule = question.call.grid_rule(feature)
    if feature.kind == "level" or rule.grid is not None:
        return grid
    present, numbers = grid.dropna(), feature.numbers(feature.column)
    is_added = np.isfinite(numbers)
    if rule.has_range:
        low, high = feature.numbers(present)[[0, -1]]
        is_added = (low <= numbers) & (numbers <= high)
    values = pd.concat([present, feature.column[is_added].astype(grid.dtype)]).drop_duplicates()
    return pd.concat([values.sort_values(), grid[grid.isna()]], ignore_index=True)


ICE = IndividualCurves()


@documented(ICE.accepted_settings())
def ice(model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute each row's prediction as one feature moves and its other inputs stay.

    Examples
    --------
    {titanic}
    >>> result = ice(forest, titanic, "age", center=True, observed="survived")
    >>> autoplot(result).show()
    """
    return compute_result("ice", ICE, Arguments(model, data, feature, settings))


class IcePoints(PointStatistic):
    """The prediction for each row whose value the grid spans, shaped as its curve is."""

    name = "ICE"
    settings = ICE.settings
    left_out_reason = ICE.left_out_reason

    def compute(self, question: Question) -> Effect:
        curves = ICE.compute(question)
        question = replace(question, anchor=curves.anchor)
        (grid,) = curves.axes
        places = _places_on_grid(grid, curves.features[0], curves.units)
        is_spanned = ~np.isnan(places)
        curves, places = curves.take(np.flatnonzero(is_spanned)), places[is_spanned]

        # Each row starts from its curve at the last grid point up to its value.
        rows, before = curves.units, places.astype(int)
        columns = {n: values[np.arange(len(rows)), before] for n, values in curves.columns.items()}
        between = np.flatnonzero(places > before)
        if len(between) and question.settings["derivative"]:  # a slope is known only on the grid
            rise = curves.prediction[between, before[between] + 1] - columns["prediction"][between]
            columns["prediction"][between] += (places - before)[between, None] * rise
        elif len(between):
            assert curves.raw is not None
            raw = curves.raw.values[np.searchsorted(curves.raw.rows, rows[between])]
            predicted = question.estimator.mean(lambda fit: fit.as_observed(rows[between]))
            shaped = question.shaping(grid).relative_to(predicted[:, None], raw)
            columns["prediction"][between] = shaped[:, 0]

        remaining = question.without_unpredicted(curves.unpredicted)
        columns = {name: values[:, None] for name, values in columns.items()}
        return remaining.build(RowPoints, (grid,), columns, rows)


def _places_on_grid(grid: pd.Series, feature: Feature, rows: Array) -> Array:
    """Where each row's value lies, counted in grid points; NaN beyond the grid."""
    values = feature.column.iloc[rows]
    if feature.kind == "level":
        codes = level_codes(values, grid)
        return np.where(codes < 0, np.nan, codes)
    numbers = feature.numbers(grid.dropna())
    places = np.interp(feature.numbers(values), numbers, np.arange(len(numbers)), np.nan, np.nan)
    place_of_missing = len(numbers) if grid.hasnans else np.nan
    return np.where(values.isna(), place_of_missing, places)
