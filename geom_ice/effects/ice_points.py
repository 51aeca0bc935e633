"""Each row at its own value of the feature: the dot on its ICE curve."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice.effects.base.effect import Effect, RowPoints
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import PointStatistic
from geom_ice.effects.ice import ICE
from geom_ice.features.feature import Feature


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
