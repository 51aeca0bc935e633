"""Individual conditional expectation: one curve for each row."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from ..base.columns import Array
from ..base.frames import UserFrame
from ..engine.engine import Engine
from ..models.model import Fitted
from .dependence import Dependence
from .effect import Effect
from .explain import compute_result
from .question import Question
from .settings import GRID, SHAPE, Settings, TableSettings
from .shaping import make_shaping
from .signatures import with_settings
from .statistic import Statistic
from .study import Names


class IndividualCurves(Statistic):
    """The curves of the rows in any group, less those with a NaN prediction."""

    name = "ICE"
    reading = "Each curve is one row's prediction as the feature moves and its other inputs stay."
    settings = GRID | SHAPE | {"fade", "weights"}
    per_row = True
    geoms = ("ice", "ice_violin")

    def compute(self, question: Question) -> Effect:
        (feature,), (grid,) = question.features, question.grids()
        shaping = make_shaping(question.settings, feature, grid)
        points, rows = feature.points(shaping.asked), np.flatnonzero(question.in_use)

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
        return replace(effect, predicted=(points, predicted))

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


ICE = IndividualCurves()


@with_settings(ICE.takes())
def ice(
    model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[TableSettings]
) -> Dependence:
    """Compute each row's prediction as one feature moves and its other inputs stay.

    Parameters
    ----------
    {settings}

    Examples
    --------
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
