"""M-plots and observed means: the means of the rows in each bin, with nothing moved."""

from collections.abc import Callable, Set
from functools import partial
from typing import Unpack

import numpy as np

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import Groups, filter_group, picked, totals_by_code
from geom_ice.calls.call import Call
from geom_ice.calls.survival import has_survival_target, survival_target
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.intervals import BinnedSample, Target, kaplan_meier, mean_interval
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.features.bins import Bins, mean_bins
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import BAND, BINS, Keywords, Names
from geom_ice.settings.values import Settings


class BinnedMean(Statistic):
    """Means by bin of the predictions and, if there is one, of the target."""

    name = "M-plot"
    reading = "Each value is the mean over a bin's rows, so it includes correlated features."
    settings = BINS | BAND | {"weights"}
    left_out_reason = "no bin, no prediction or no target"
    moves_feature = False

    def compute(self, question: Question) -> Effect:
        (feature,), settings = question.features, question.settings
        target_column = self.target_column(settings)
        if settings["observed"] is None and (target_column or settings["se"]):
            raise ValueError(
                "The observed mean and its interval need observed=, or in a plot a mapped y."
            )
        bins = mean_bins(feature, question.call.bin_rule(feature), question.given_weights)
        question = question.without(np.flatnonzero(bins.codes < 0))
        if settings["observed"] is not None:
            # Predictions are compared with the target, so both means must be of the same rows.
            question = question.without_unpredicted(_rows_without_target(question))
        question, by_row = self.row_values(question)

        columns = {
            name: _by_group(partial(_means, question.given_weights, bins), table, question.groups)
            for name, table in by_row.items()
        }
        if target_column and has_survival_target(settings):
            columns[target_column], *limits = kaplan_meier(question, bins)
            if settings["se"]:
                columns["lower"], columns["upper"] = limits
        elif target_column and settings["se"]:
            intervals = partial(_intervals, question, bins)
            columns["lower"], columns["upper"] = _by_group(
                intervals, by_row[target_column], question.groups
            )
        columns["n"] = _totals(bins, question.groups, None)
        if question.given_weights is None:
            columns["weight"] = columns["n"].astype(float)
        else:
            columns["weight"] = _totals(bins, question.groups, question.given_weights)
        return question.effect((bins.values,), columns)

    def row_values(self, question: Question) -> tuple[Question, dict[str, Array]]:
        """Return the question less any rows to leave out, and the (rows, outputs) to average."""
        rows = question.rows
        predicted = question.estimator.mean(lambda fit: fit.as_observed(rows))
        unpredicted = rows[np.isnan(predicted).any(axis=1)]
        by_row = {"prediction": predicted}
        if len(rows) < len(question.data):
            by_row["prediction"] = np.full((len(question.data), predicted.shape[1]), np.nan)
            by_row["prediction"][rows] = predicted
        if question.settings["observed"] is not None and not has_survival_target(question.settings):
            by_row["observed"] = question.observed()
        return question.without_unpredicted(unpredicted), by_row

    def as_drawn(self, effect: Effect, call: Call) -> Effect:
        (feature,), (values,) = effect.features, effect.axes
        if feature.kind == "level":
            return effect
        low, high = call.bin_rule(feature).drawn_range(feature)
        numbers = feature.numbers(values)
        is_beyond = (numbers < low) | (numbers > high)
        return effect.take_values(0, np.flatnonzero(~is_beyond))

    def target_column(self, settings: Settings) -> str | None:
        return None if settings["observed"] is None else "observed"

    def series(self, settings: Settings) -> dict[str, str | None]:
        if self.target_column(settings):
            return {"observed": "observed", "prediction": "predicted"}
        return {"prediction": "predicted"}


def _rows_without_target(question: Question) -> Array:
    if has_survival_target(question.settings):
        _, time, event = survival_target(question.outputs, question.data, question.settings)
        return np.flatnonzero(np.isnan(time + event))
    # A row without exposure has no rate, but no weight either, so it is not reported.
    return np.flatnonzero(np.isnan(question.observed()[:, 0]) & (question.weights > 0))


def _by_group(summary: Callable[[Array, Array], Array], table: Array, groups: Groups) -> Array:
    """Summarise each output's known values, with groups, bins and outputs as the last axes."""
    outputs = [(values, ~np.isnan(values)) for values in table.T]
    summaries = [
        [summary(values, filter_group(rows, is_known)) for values, is_known in outputs]
        for rows in groups
    ]
    return np.moveaxis(np.array(summaries), (0, 1), (-3, -1))


def _totals(bins: Bins, groups: Groups, weights: Array | None) -> Array:
    totals = [totals_by_code(bins.codes, rows, weights, len(bins)) for rows in groups]
    return np.array(totals)[:, :, None]


def _means(weights: Array | None, bins: Bins, values: Array, rows: Array) -> Array:
    amounts = picked(values, rows) if weights is None else values[rows] * weights[rows]
    sums = np.bincount(picked(bins.codes, rows), amounts, len(bins))
    totals = totals_by_code(bins.codes, rows, weights, len(bins))
    return sums / np.where(totals > 0, totals, np.nan)


def _intervals(question: Question, bins: Bins, values: Array, rows: Array) -> Array:
    per, known = question.settings["per"], np.flatnonzero(~np.isnan(values))
    exposure = np.ones(len(values)) if per is None else floats(question.data[per])
    cells = bins.codes.astype(int) + 1  # the rows of one bin and group have one mean
    for number, members in enumerate(question.groups, start=1):
        cells[members] += number * (len(bins) + 1)
    are_shares = question.outputs[0].limits == (0, 1) or question.settings.get("are_shares")
    target = Target(
        values=picked(values, known),
        bins=picked(cells, known),
        exposure=None if per is None else picked(exposure, known),
        has_trials=bool(are_shares and per is not None and values[known].max() <= 1),
    )
    sample = BinnedSample(
        values=picked(values, rows),
        weights=picked(question.weights, rows),
        exposure=picked(exposure, rows),
        bins=picked(bins.codes, rows),
        n_bins=len(bins),
    )
    return mean_interval(sample, target, question.settings["level"])


MPLOT = BinnedMean()


@documented(MPLOT.accepted_settings())
def mplot(
    model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute the mean prediction, and with `observed=` the mean target, in bins of a feature.

    This mixes the feature's effect with that of everything correlated with it. The feature may
    be any column, whether or not the model takes it. `se=True` gives the observed mean's interval.
    With `observed=`, a row whose target is missing counts in neither mean.

    Examples
    --------
    {titanic}
    >>> result = mplot(forest, titanic, "embarked", observed="survived", se=True)
    >>> autoplot(result).show()
    """
    return compute_result("mplot", MPLOT, Arguments(model, data, feature, settings))


class ObservedMean(BinnedMean):
    """An M-plot of the target alone. Its column `prediction` holds the mean."""

    name = "observed mean"
    reading = "Each value is the mean of the target over a bin's rows."
    needs_model = False
    geoms = ("pdp_point", "pdp_point")

    @property
    def comparison(self) -> str:
        return BinnedMean.name

    def accepted_settings(self) -> Set[str]:
        return {*super().accepted_settings(), "observed", "output", "times"}

    def row_values(self, question: Question) -> tuple[Question, dict[str, Array]]:
        if has_survival_target(question.settings):
            return question, {}
        return question, {"prediction": question.observed()}

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": "observed"}

    def target_column(self, settings: Settings) -> str | None:
        return "prediction"


OBSERVED = ObservedMean()


@documented(OBSERVED.accepted_settings())
def observed_mean(data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute the mean of `observed=` by level, or in the bins of an M-plot.

    For a target of classes, it is their share. With `per=`, it is the sum of the target over the
    sum of the exposure. With `observed=(time, event)` and `times=`, it is the Kaplan-Meier
    estimate, which a bin lacks if its follow-up ends before the time, unless it has reached 0.
    `observed=(entry, time, event)` allows for late entry. `se=True` adds an interval.

    Examples
    --------
    {titanic}
    >>> result = observed_mean(titanic, "age", observed="survived", n_bins=8, se=True)
    >>> autoplot(result).show()
    """
    return compute_result("observed_mean", OBSERVED, Arguments(None, data, feature, settings))
