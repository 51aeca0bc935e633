"""Individual conditional expectation: one curve for each row."""

from typing import Any, Unpack

import numpy as np

from ..engine.engine import Engine
from ..models.frames import Array
from .dependence import Dependence, explain
from .effect import Effect, Features, Groups, Statistic, rows_of
from .settings import TableSettings, with_settings
from .shaping import make_shaping
from .study import Study
from .subjects import Subject
from .support import row_support


def compute_ice(study: Study, subject: Subject, features: Features, groups: Groups) -> Effect:
    """The curves of the rows in any group, less those with a NaN prediction."""
    (feature,), (grid,) = features, study.grids(subject, features)
    shaping, rows = make_shaping(study, feature, grid), rows_of(groups)
    points = feature.points(shaping.asked)
    lacking = np.zeros(len(rows), dtype=bool)

    def curves(engine: Engine) -> Array:
        source = study.shared.curves(engine, points)
        taken = source.take(rows)
        lacking[source.lacks(rows)] = True
        return taken

    columns = {"prediction": shaping(subject.estimate(curves, None)["prediction"])}
    if study.settings["fade"]:
        columns["support"] = row_support(study, subject, feature, grid, rows)[:, :, None]
    effect = Effect(subject.meaning, features, (grid,), rows, columns, rows[lacking])
    return effect.take(np.flatnonzero(~lacking)) if lacking.any() else effect


ICE = Statistic("ICE", compute_ice, unused={"n_bins", "summary", "add_mean", "se", "level"})


@with_settings(ICE.unused)
def ice(model: Any, data: Any, feature: Any, **settings: Unpack[TableSettings]) -> Dependence:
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
    return explain(ICE, model, data, feature, settings)
