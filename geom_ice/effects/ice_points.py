"""Each row at its own value of the feature: the dot on its ICE curve."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.ice import ICE
from geom_ice.features.feature import Feature
from geom_ice.settings.values import Settings


class OwnPoints(Statistic):
    """The model's prediction for each row whose value the grid spans, shaped as its curve is."""

    name = "ICE"
    settings = ICE.settings
    per_row = True

    def compute(self, question: Question) -> Effect:
        curves = ICE.compute(question)
        (feature,), (grid,), rows = curves.features, curves.axes, curves.units
        place = _place_on(grid, feature, rows)
        curves = curves.take(np.flatnonzero(~np.isnan(place)))
        rows, place = curves.units, place[~np.isnan(place)]
        before, each = place.astype(int), np.arange(len(rows))
        columns = {name: own[each, before] for name, own in curves.columns.items()}
        between = np.flatnonzero(place > before)
        if len(between) and question.settings["derivative"]:  # a slope is known only on the grid
            rise = curves.prediction[between, before[between] + 1] - columns["prediction"][between]
            columns["prediction"][between] += (place - before)[between, None] * rise
        elif len(between):
            assert curves.predicted is not None
            _, asked, predicted = curves.predicted
            uncentred = predicted[np.searchsorted(asked, rows[between]), 0]
            baseline = uncentred - curves.prediction[between, 0]
            own = question.estimate(lambda engine: engine.as_observed(rows[between]))
            columns["prediction"][between] = own["prediction"] - baseline
        columns = {name: values[:, None] for name, values in columns.items()}
        return replace(curves, columns=columns, at_own_values=True)

    def series(self, settings: Settings) -> dict[str, str | None]:
        return ICE.series(settings)


def _place_on(grid: pd.Series, feature: Feature, rows: Array) -> Array:
    """Where each row's value lies, counted in grid points; NaN beyond the grid."""
    own = feature.own.iloc[rows]
    if feature.kind == "level":
        codes = level_codes(own, grid)
        return np.where(codes < 0, np.nan, codes)
    numbers = feature.numbers(grid.dropna())
    place = np.interp(feature.numbers(own), numbers, np.arange(len(numbers)), np.nan, np.nan)
    return np.where(own.isna(), len(numbers) if len(numbers) < len(grid) else np.nan, place)
