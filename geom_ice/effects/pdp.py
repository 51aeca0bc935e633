"""Partial dependence: a summary of the ICE curves of each group, for a feature or a pair."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.quantiles import quantiles
from geom_ice.calls.sources import Fit
from geom_ice.effects.base.bands import POSITIVE, UNBOUNDED, FitResult
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.engine.batches import Need
from geom_ice.features.grids import Grids
from geom_ice.features.support import MIN_SUPPORT, pair_occurs
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import BAND, GRID, SHAPE, Keywords, Names
from geom_ice.settings.values import Settings

MAX_SUPPORT_ROWS = 2_000  # of a group
MIN_RATIO_SPREAD = 1e-4  # the least coefficient of variation that is not rounding


class PartialDependence(Statistic):
    """Means and standard deviations are gathered block by block; the rest need all curves."""

    name = "PDP"
    settings = GRID | SHAPE | BAND | {"ratio", "summary", "fade", "weights"}

    def compute(self, question: Question) -> Effect:
        summary = question.settings["summary"]
        if summary != "sd" and not is_shaped(question.settings):
            question.estimator.check_has_origin()
        if summary in ("mean", "sd"):
            effect = _from_moments(question)
        else:
            is_weighted = question.given_weights is not None
            limits = question.limits if summary == "median" else UNBOUNDED
            effect = question.summarise(partial(_at_each_point, summary, is_weighted), limits)
        if not question.settings["fade"]:
            return effect
        columns = effect.columns | {"support": _supported_share(question, effect.axes)[:, :, None]}
        for name in ("n", "weight"):  # they come last in frames
            columns[name] = columns.pop(name)
        return replace(effect, columns=columns)

    def need(self, question: Question) -> Need:
        return Need(question.curve_points()[1])

    def how_to_read(self, settings: Settings) -> str:
        summary = self.summary_name(settings) or "mean"
        if is_shaped(settings):
            kind = "slope" if settings["derivative"] else "ratio" if settings["ratio"] else "change"
            return f"Each value sums up the {kind} of the rows' predictions, at that point."
        return f"Each value is the {summary} prediction with every row set to that point."

    def summary_name(self, settings: Settings) -> str | None:
        summary = settings["summary"]
        name = summary if isinstance(summary, str) else getattr(summary, "__name__", "summary")
        return {"mean": None, "sd": "SD", "<lambda>": "summary"}.get(name, name)

    def no_effect_at(self, settings: Settings) -> float | None:
        value = super().no_effect_at(settings)
        return 0 if value and settings["summary"] == "sd" else value

    def is_plain_mean(self, settings: Settings) -> bool:
        return settings["summary"] == "mean"


class PairDependence(PartialDependence):
    """The same on every combination of two grids."""

    settings = GRID | {"summary", "fade", "weights"}
    n_features = 2
    geoms = ("pdp_tile", "pdp_tile")


def _from_moments(question: Question) -> Effect:
    axes, rows = question.grids(), question.rows
    shaping, points = question.curve_points()

    def means(fit: Fit) -> FitResult:
        curves = fit.curves(points)
        values = curves.means(question.groups, question.given_weights)
        return FitResult(values, rows[curves.has_nan(rows)])

    def shaped_means(fit: Fit) -> FitResult:
        values, unpredicted = means(fit)
        return FitResult(shaping(values), unpredicted)

    def deviations(fit: Fit) -> FitResult:
        curves = fit.curves(points)
        _, variances = curves.moments(question.groups, question.given_weights, shaping)
        return FitResult(np.sqrt(variances), rows[curves.has_nan(rows)])

    if question.settings["summary"] == "sd":
        estimate = question.estimator.nonlinear(deviations, POSITIVE)
    elif shaping.is_ratio:
        estimate = question.estimator.ratio(means, shaping)
    else:
        estimate = question.estimator.linear(shaped_means, question.limits)
    remaining = question.without_unpredicted(estimate.unpredicted)
    effect = remaining.effect(axes, estimate.columns | remaining.group_sizes())
    if shaping.log_base is not None and question.settings["summary"] == "mean":
        spread = deviations(question.source.fits[0]).values
        if (spread > MIN_RATIO_SPREAD * effect.prediction).any():
            return replace(effect, note="Rows differ in their ratio: this is the geometric mean.")
    return effect


def _supported_share(question: Question, axes: Grids) -> Array:
    """The share of each group's rows for which each point is realistic, as (groups, points).

    For a pair it is 1 where the reference data has such pairs, and else 0.
    """
    if len(axes) == 2:
        return np.tile(pair_occurs(question.features, axes), (len(question.groups), 1))
    shares = []
    for group in question.groups:
        rows = np.random.default_rng(0).permutation(group)[:MAX_SUPPORT_ROWS]
        is_supported = question.source.support(question.features[0], axes[0], rows) > MIN_SUPPORT
        weights = question.weights[rows]
        shares.append(weights @ is_supported / (weights.sum() or np.nan))
    return np.array(shares)


def _at_each_point(
    summary: str | Callable[..., float], is_weighted: bool, curves: Array, weights: Array
) -> Array:
    """The median, or a user's function, of a group's curves."""
    if not callable(summary):
        return quantiles(curves, weights if is_weighted else None, [0.5])[0]
    options = {"weights": weights} if is_weighted else {}
    try:
        return np.apply_along_axis(lambda values: float(summary(values, **options)), 0, curves)
    except (TypeError, ValueError) as error:
        call = "summary(values, weights=weights)" if options else "summary(values)"
        raise TypeError(f"{call} must return one number, but failed: {error}") from error


PDP, PDP2D = PartialDependence(), PairDependence()


@documented(PDP.accepted_settings())
def pdp(model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute partial dependence: the mean of all rows' ICE curves.

    Examples
    --------
    {titanic}
    >>> result = pdp(forest, titanic, "age", by="pclass", observed="survived")
    >>> autoplot(result).show()
    """
    return compute_result("pdp", PDP, Arguments(model, data, feature, settings))


@documented(PDP2D.accepted_settings())
def pdp2d(
    model: Fitted, data: UserFrame, features: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute partial dependence on every combination of two features' grids.

    Examples
    --------
    {titanic}
    >>> result = pdp2d(forest, titanic, ("sex", "pclass"), observed="survived")
    >>> autoplot(result).show()
    """
    return compute_result("pdp2d", PDP2D, Arguments(model, data, features, settings))
