"""M-plots: the mean prediction of the rows in each bin, with nothing moved."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from ..base.columns import Array, floats, indicators
from ..base.frames import UserFrame
from ..base.messages import listing
from ..engine.feature import Feature
from ..models.model import Fitted
from ..models.outputs import Output
from .bins import Bins, bin_of, edges_of, level_bins, no_rows_inside, shown_range
from .dependence import Dependence
from .effect import Effect
from .explain import compute_result
from .question import Question
from .settings import BINS, Settings, TableSettings
from .signatures import with_settings
from .statistic import Statistic
from .study import Names


class BinnedMean(Statistic):
    """Means by bin of the predictions and, if there is one, of the target."""

    name = "M-plot"
    reading = "Each value is the mean over a bin's rows, so it includes correlated features."
    settings = BINS | {"weights"}
    leaves_out = "no bin or no prediction"

    def compute(self, question: Question) -> Effect:
        (feature,), weights = question.features, question.weights
        is_level = feature.kind == "level"
        bins = level_bins(question, feature) if is_level else _numeric_bins(question, feature)
        question.skip(np.flatnonzero(bins.of_row < 0))
        rows = np.flatnonzero(question.in_use)
        predicted = np.full((len(weights), len(question.outputs)), np.nan)
        predicted[rows] = question.estimate(lambda engine: engine.as_observed(rows))["prediction"]
        question.leave_out(rows[np.isnan(predicted[rows]).any(axis=1)])
        groups = question.kept_groups()

        def means(values: Array, rows: Array) -> Array:
            rows = rows[~np.isnan(values[rows])]
            totals = np.bincount(bins.of_row[rows], weights[rows], len(bins.values))
            sums = np.bincount(bins.of_row[rows], weights[rows] * values[rows], len(bins.values))
            return sums / np.where(totals > 0, totals, np.nan)

        def by_group(table: Array) -> Array:
            return np.array([np.transpose([means(own, g) for own in table.T]) for g in groups])

        columns = {"prediction": by_group(predicted)}
        if self.shows_target(question.settings):
            target = question.data[question.settings["observed"]]
            columns["observed"] = by_group(_on_scale_of(question.outputs, target))
        counts = [np.bincount(bins.of_row[group], minlength=len(bins.values)) for group in groups]
        columns["n"] = np.array(counts)[:, :, None]
        return question.effect((bins.values,), columns)

    def as_drawn(self, effect: Effect, settings: Settings) -> Effect:
        (feature,), (values,) = effect.features, effect.axes
        if feature.kind == "level":
            return effect
        (low, high), numbers = shown_range(feature, settings), feature.numbers(values)
        return effect.along(0, np.flatnonzero(~((numbers < low) | (numbers > high))))

    def shows_target(self, settings: Settings) -> bool:
        return settings["observed"] is not None

    def series(self, settings: Settings) -> dict[str, str | None]:
        if self.shows_target(settings):
            return {"observed": "observed", "prediction": "predicted"}
        return {"prediction": "predicted"}


def _numeric_bins(question: Question, feature: Feature) -> Bins:
    """ALE's bins, each shown at its mean; but a value that fills a bin keeps it to itself."""
    edges, distinct = edges_of(question, feature), feature.distribution[0]
    distinct = distinct[(distinct >= edges[0]) & (distinct <= edges[-1])]
    if len(distinct) < len(edges) and question.setting("grid", feature) is None:
        edges = np.r_[distinct[0], distinct]
    numbers, weights = feature.numbers(feature.own), question.weights
    of_row = bin_of(numbers, np.r_[edges[0], np.unique(edges[1:])])
    inside = (of_row >= 0) & (weights > 0)
    if not inside.any():
        raise no_rows_inside()
    of_row[inside], of_row[~inside] = np.unique(of_row[inside], return_inverse=True)[1], -1
    sums, totals = (np.bincount(of_row[inside], a[inside]) for a in (weights * numbers, weights))
    middles = feature.values(sums / totals)
    if question.setting("missing", feature):
        of_row[np.isnan(numbers)] = len(middles)
        middles = feature.with_missing(middles)
    return Bins(middles, of_row)


def _on_scale_of(outputs: Sequence[Output], column: pd.Series) -> Array:
    """The target as it compares with each output."""
    first, name = outputs[0], column.name
    if first.quantity.scale == "difference" or (
        len(outputs) > 1 and not all(output.is_class for output in outputs)
    ):
        raise ValueError(f"{name!r} cannot be matched to these outputs. Leave out observed=.")
    if first.quantity.scale != "response":
        raise ValueError(
            f"Predictions are on the scale of {first.quantity.name}, and the mean of {name!r} is "
            "not. Drop response=, or leave out observed= and any mapping of y."
        )
    if first.made_from and first.target != str(name):
        raise ValueError(
            f"Predictions are on the scale of {first.target}, and {name!r} is not. Pass a column "
            f"on that scale, named {first.target!r}, as observed=."
        )
    if first.level is None:
        return floats(column)[:, None]
    found = indicators(column.astype(object), [output.level for output in outputs])
    if not np.nansum(found):
        classes = listing(output.level for output in outputs)
        raise ValueError(f"observed={name!r} never equals {classes}. Name the model's target.")
    return found


MPLOT = BinnedMean()


@with_settings(MPLOT.takes())
def mplot(
    model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[TableSettings]
) -> Dependence:
    """Compute the mean prediction, and with `observed=` the mean target, in bins of a feature.

    This mixes the feature's effect with that of everything correlated with it.

    Parameters
    ----------
    {settings}
    """
    return compute_result("mplot", MPLOT, model, data, feature, settings)
