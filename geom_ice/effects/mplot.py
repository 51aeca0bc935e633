"""M-plots: the mean prediction of the rows in each bin, with nothing moved."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import picked, those_of, totals_by_code
from geom_ice.effects.base.bands import mean_of_fits
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.base.target import mean_interval, target_values
from geom_ice.effects.explain import compute_result
from geom_ice.effects.result import Dependence
from geom_ice.features.bins import row_bins, shown_range
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import BAND, BINS, Keywords, Names
from geom_ice.settings.values import Settings


class BinnedMean(Statistic):
    """Means by bin of the predictions and, if there is one, of the target."""

    name = "M-plot"
    reading = "Each value is the mean over a bin's rows, so it includes correlated features."
    settings = BINS | BAND | {"weights"}
    leaves_out = "no bin or no prediction"
    moves_feature = False

    def compute(self, question: Question) -> Effect:
        settings, weights = question.settings, question.given_weights
        shown = self.target_column(settings)
        if settings["observed"] is None and (shown or settings["se"]):
            raise ValueError(
                "The observed mean and its interval need observed=, or in a plot a mapped y."
            )
        bins = row_bins(question, *question.features)
        question.skip(np.flatnonzero(bins.of_row < 0))
        tables = {"prediction": _predicted(question)} if self.needs_model else {}
        if shown:
            tables[shown] = target_values(
                question.model, question.data, settings, question.is_weighted
            )
        if not self.needs_model:
            unknown = np.flatnonzero(np.isnan(tables["prediction"][:, 0]))
            question.skip(unknown if weights is None else unknown[weights[unknown] > 0])
        groups, size = question.kept_groups(), len(bins.values)
        total = partial(totals_by_code, bins.of_row, size=size)

        def mean(values: Array, rows: Array) -> Array:
            totals = total(rows, weights)
            amounts = picked(values, rows) if weights is None else values[rows] * weights[rows]
            sums = np.bincount(picked(bins.of_row, rows), amounts, size)
            return sums / np.where(totals > 0, totals, np.nan)

        def interval(values: Array, rows: Array) -> Array:
            is_rate = settings["per"] is not None
            return mean_interval(
                values, rows, bins.of_row, question.weights, size, settings["level"], is_rate
            )

        def by_group(summary: Callable[[Array, Array], Array], table: Array) -> Array:
            """With groups, bins and outputs as the last three axes."""
            pairs = list(zip(table.T, ~np.isnan(table.T), strict=True))
            found = [
                [summary(own, those_of(rows, known)) for own, known in pairs] for rows in groups
            ]
            return np.moveaxis(np.array(found), (0, 1), (-3, -1))

        columns = {name: by_group(mean, table) for name, table in tables.items()}
        if shown and settings["se"]:
            columns["lower"], columns["upper"] = by_group(interval, tables[shown])
        columns["n"] = np.array([total(rows, None) for rows in groups])[:, :, None]
        columns["weight"] = columns["n"].astype(float)
        if weights is not None:
            columns["weight"] = np.array([total(rows, weights) for rows in groups])[:, :, None]
        return replace(question.effect((bins.values,), columns), spread_of=0)

    def as_drawn(self, effect: Effect, settings: Settings) -> Effect:
        (feature,), (values,) = effect.features, effect.axes
        if feature.kind == "level":
            return effect
        (low, high), numbers = shown_range(feature, settings), feature.numbers(values)
        return effect.along(0, np.flatnonzero(~((numbers < low) | (numbers > high))))

    def target_column(self, settings: Settings) -> str | None:
        return None if settings["observed"] is None else "observed"

    def series(self, settings: Settings) -> dict[str, str | None]:
        if self.target_column(settings):
            return {"observed": "observed", "prediction": "predicted"}
        return {"prediction": "predicted"}


def _predicted(question: Question) -> Array:
    """Each row's prediction as it is: the mean of the model's fits."""
    rows = np.flatnonzero(question.in_use)
    found = mean_of_fits(question.model, lambda engine: engine.as_observed(rows))
    question.leave_out(rows[np.isnan(found).any(axis=1)])
    if len(rows) == len(question.data):
        return found
    predicted = np.full((len(question.data), len(question.outputs)), np.nan)
    predicted[rows] = found
    return predicted


MPLOT = BinnedMean()


@documented(MPLOT.takes())
def mplot(
    model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute the mean prediction, and with `observed=` the mean target, in bins of a feature.

    This mixes the feature's effect with that of everything correlated with it. The feature may
    be any column, whether or not the model takes it. `se=True` gives the observed mean's interval.

    Examples
    --------
    {setup}
    >>> result = mplot(forest, titanic, "embarked", observed="survived", se=True)
    >>> autoplot(result).show()
    """
    return compute_result("mplot", MPLOT, model, data, feature, settings)
