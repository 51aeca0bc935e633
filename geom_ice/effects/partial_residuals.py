"""Partial residuals: the data, with the effects of all other features taken out."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import first_rows
from geom_ice._utils.quantiles import spread_positions
from geom_ice.calls.sources import ModelSource
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import PointStatistic
from geom_ice.effects.base.target import target_values
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.models.model import Fitted
from geom_ice.models.outputs import PREDICTION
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
        line_of_row = np.zeros(len(question.data), dtype=int)
        for number, members in enumerate(question.groups):
            line_of_row[members] = number
        return self.around(question, line_of_row, question)

    def around(self, lines: Question, line_of_row: Array, question: Question) -> Effect:
        """Add each row's residual to its line: the PDP of one of the groups of `lines`."""
        if sum(map(len, question.groups)) > len(question.rows):
            raise ValueError("A row has only one partial residual. Leave out the facet's margins.")
        residuals = _residuals(question)
        rows = np.flatnonzero(~np.isnan(residuals).any(axis=1))
        on_line = np.full_like(residuals, np.nan)
        if len(rows):
            names = [output.name for output in lines.outputs]
            outputs = [names.index(output.name) for output in question.outputs]
            values = question.features[0].column.iloc[rows]
            on_line[rows] = _dependence_at(lines, line_of_row[rows], values)[:, outputs]
        return question.points(on_line + residuals, residual=residuals)

    def wording(self, quantity: str, settings: Settings) -> str:
        return f"{quantity}, plus residual"


def _residuals(question: Question) -> Array:
    """The target less the prediction or, on a link scale, a GLM's working residuals."""
    source, output = question.source, question.outputs[0]
    is_link = output.quantity.scale == "link" and output.link is not None
    if output.time is not None or not (is_link or output.quantity.scale == "response"):
        raise ValueError(
            "A residual is the target less its prediction, so the model must predict the target "
            f"or its link, but it gives the {output.quantity.name}. For survival, use "
            "plot_marginal() with times= and observed=(time, event)."
        )
    predicted = question.predict(question.data)
    if not is_link:
        return question.observed(transform=True) - predicted
    assert isinstance(source, ModelSource)
    mean, slope = source.model.mean_and_slope(predicted)
    on_response = tuple(replace(each, quantity=PREDICTION) for each in source.outputs)
    observed = target_values(replace(source, outputs=on_response), question.call, transform=True)
    return (observed - mean) / np.where(slope != 0, slope, np.nan)


def _dependence_at(lines: Question, groups: Array, values: pd.Series) -> Array:
    """Compute the PDP of `groups[i]` at `values[i]`, as (values, outputs)."""
    (feature,) = lines.features
    codes, _ = pd.factorize(values, sort=feature.kind != "level", use_na_sentinel=False)
    distinct = values.iloc[first_rows(codes)]
    limit = max(MIN_VALUES, MAX_CELLS // len(lines.data))
    if feature.kind == "level" or len(distinct) <= limit:
        return lines.partial_dependence(distinct)[groups, codes]
    numbers = feature.numbers(distinct.dropna())
    knots = np.union1d(spread_positions(numbers, limit), len(distinct) - 1)  # that may be missing
    curves = lines.partial_dependence(distinct.iloc[knots])
    n_present = (knots < len(numbers)).sum()
    places = np.interp(numbers, numbers[knots[:n_present]], np.arange(n_present))
    places = np.r_[places, len(knots) - 1][codes]
    below, above = (curves[groups, f(places).astype(int)] for f in (np.floor, np.ceil))
    return below + (places % 1)[:, None] * (above - below)


PARTIAL_RESIDUALS = PartialResiduals()


@documented(PARTIAL_RESIDUALS.accepted_settings())
def partial_residuals(
    model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute a point for each row: the PDP at the row's value, plus the row's residual.

    Where the points leave the PDP, the model has missed something. `observed=` names the target,
    unless the model's formula does. If the formula transforms the target, the points are on that
    scale. For a probability, a residual is 0 or 1 less the prediction. With `response="link"`, it
    is a GLM's working residual: that difference, divided by the slope of the inverse link.

    Past 20 million rows times distinct values, the PDP is interpolated between at least 200 of
    them.

    Examples
    --------
    {cars}
    >>> autoplot(partial_residuals(ols, mpg, "drv")).show()
    """
    arguments = Arguments(model, data, feature, settings)
    return compute_result("partial_residuals", PARTIAL_RESIDUALS, arguments)
