"""Partial residuals: the data, with the effects of all other features taken out."""

from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import PointStatistic
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import Keywords, Names
from geom_ice.settings.values import Settings

MAX_CELLS = 20_000_000  # rows times values, past which the PDP is interpolated
MIN_VALUES = 200


class PartialResiduals(PointStatistic):
    """Each row's residual, added to its group's partial dependence at the row's own value."""

    name = "partial residuals"
    reading = "Each point is the PDP at a row's value, plus what the model missed in that row."
    settings = frozenset({"weights"})

    def compute(self, question: Question) -> Effect:
        if sum(map(len, question.groups)) > len(question.rows):
            raise ValueError("A row has only one partial residual. Leave out the facet's margins.")
        output = question.outputs[0]
        if output.time is not None or output.quantity.scale != "response":
            raise ValueError(
                "A residual is the target less its prediction, so the model must predict the "
                f"target itself, but it gives the {output.quantity.name}. Leave out any response=. "
                "For survival, use plot_marginal() with times= and observed=(time, event)."
            )
        residuals = question.observed(transform=True) - question.predict(question.data)
        is_known = ~np.isnan(residuals).any(axis=1)
        on_curve = np.full_like(residuals, np.nan)
        if is_known.any():
            on_curve[is_known] = _dependence_at_rows(question, np.flatnonzero(is_known))
        return question.points(on_curve + residuals, residual=residuals)

    def wording(self, quantity: str, settings: Settings) -> str:
        return f"{quantity} + residual"


def _dependence_at_rows(question: Question, rows: Array) -> Array:
    """Compute the PDP of each row's group at the row's value, as (rows, outputs)."""
    (feature,) = question.features
    group_of_row = np.zeros(len(question.data), dtype=int)
    for number, members in enumerate(question.groups):
        group_of_row[members] = number
    values = feature.column.iloc[rows]
    codes, _ = pd.factorize(values, sort=feature.kind != "level", use_na_sentinel=False)
    distinct = values.iloc[np.unique(codes, return_index=True)[1]]

    limit = max(MIN_VALUES, MAX_CELLS // len(question.data))
    if feature.kind == "level" or len(distinct) <= limit:
        return question.partial_dependence(distinct)[group_of_row[rows], codes]
    # Even steps in rank serve the bulk, and even steps in value the tails.
    numbers = feature.numbers(distinct.dropna())
    by_rank = np.linspace(0, len(numbers) - 1, limit // 2).astype(int)
    by_value = np.searchsorted(numbers, np.linspace(numbers[0], numbers[-1], limit // 2))
    knots = np.unique(np.r_[by_rank, by_value, len(distinct) - 1])  # the last may be missing
    curves = question.partial_dependence(distinct.iloc[knots])
    n_present = (knots < len(numbers)).sum()
    places = np.interp(numbers, numbers[knots[:n_present]], np.arange(n_present))
    places = np.r_[places, len(knots) - 1][codes]
    below, above = (curves[group_of_row[rows], f(places).astype(int)] for f in (np.floor, np.ceil))
    return below + (places % 1)[:, None] * (above - below)


PARTIAL_RESIDUALS = PartialResiduals()


@documented(PARTIAL_RESIDUALS.accepted_settings())
def partial_residuals(
    model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute a point for each row: the PDP at the row's value, plus the row's residual.

    Where the points leave the PDP, the model has missed something. `observed=` names the target,
    unless the model's formula does. If the formula transforms the target, the points are on that
    scale. For a probability, a residual is 0 or 1 less the prediction.

    Past 20 million rows times distinct values, the PDP is interpolated between at least 200 of
    them.

    Examples
    --------
    {cars}
    >>> autoplot(partial_residuals(ols, mpg, "drv")).show()
    """
    arguments = Arguments(model, data, feature, settings)
    return compute_result("partial_residuals", PARTIAL_RESIDUALS, arguments)
