"""Individual conditional expectation: one curve for each row."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import rows_of
from geom_ice.effects.base.effect import Effect, Predicted
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.explain import compute_result
from geom_ice.effects.result import Dependence
from geom_ice.engine.engine import Engine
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

    def compute(self, question: Question) -> Effect:
        (feature,), (usual,) = question.features, question.grids()
        rows = np.flatnonzero(question.in_use)
        grid = _through_rows(question, usual) if question.picks_rows else usual
        shaping, points = question.shaping((grid,), centred_on=usual)

        def predict(engine: Engine) -> Array:
            curves = question.curves(engine, points)
            taken = curves.take(rows)
            question.leave_out(rows[curves.lacks(rows)])
            return taken

        predicted = question.estimate(predict)["prediction"]
        columns = {"prediction": shaping(predicted)}
        if question.settings["fade"]:
            columns["support"] = question.support(feature, grid, rows)[:, :, None]
        effect = question.effect((grid,), columns, rows)
        if len(effect.left_out):
            effect = effect.take(np.flatnonzero(question.in_use[rows]))
        return replace(effect, predicted=Predicted(points, rows, predicted))

    def size(self, question: Question) -> int:
        return len(rows_of(question.groups)) * len(question.grids()[0]) * len(question.outputs)

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


def _through_rows(question: Question, grid: pd.Series) -> pd.Series:
    """The grid with the rows' own values, as far as the range that the user chose allows."""
    (feature,) = question.features
    rule, present = question.rule(feature), grid.dropna()
    if feature.kind == "level" or rule.grid is not None or len(question.data) > FEW_ROWS:
        return grid
    numbers, ends = feature.numbers(feature.own), feature.numbers(present)[[0, -1]]
    wanted = (ends[0] <= numbers) & (numbers <= ends[1]) if rule.has_range else np.isfinite(numbers)
    values = pd.concat([present, feature.own[wanted].astype(grid.dtype)]).drop_duplicates()
    return pd.concat([values.sort_values(), grid[grid.isna()]], ignore_index=True)


ICE = IndividualCurves()


@documented(ICE.takes())
def ice(model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute each row's prediction as one feature moves and its other inputs stay.

    Examples
    --------
    {setup}
    >>> result = ice(forest, titanic, "age", center=True, observed="survived")
    >>> autoplot(result).show()

    On a frame small enough to check by hand:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [1, 2], "z": [10, 20]})
    >>> ice(lambda d: d.x * d.z, data, "x").to_frame()[["row", "value", "prediction"]]
       row  value  prediction
    0    0      1        10.0
    1    0      2        20.0
    2    1      1        20.0
    3    1      2        40.0
    """
    return compute_result("ice", ICE, model, data, feature, settings)
