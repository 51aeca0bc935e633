"""Partial dependence: a summary of the ICE curves of each group, for a feature or a pair."""

from typing import Any, Unpack

import numpy as np

from ..engine.engine import Engine
from ..engine.quantiles import quantiles
from ..models.frames import Array
from .dependence import Dependence, explain
from .effect import Effect, Features, Groups, Statistic, points_of, rows_of
from .settings import SHAPE, TableSettings, with_settings
from .shaping import Shaping, make_shaping
from .study import Study
from .subjects import Subject
from .support import supported_share


def compute_pdp(study: Study, subject: Subject, features: Features, groups: Groups) -> Effect:
    """Means and standard deviations are gathered block by block; the rest need all curves."""
    summary, axes = study.settings["summary"], study.grids(subject, features)
    if study.level and summary != "mean" and len(subject.engines) == 1:
        raise ValueError("The delta method gives a band for the mean only. Pass refits as model=.")
    if len(features) == 1:
        shaping = make_shaping(study, features[0], axes[0])
        points = features[0].points(shaping.asked)
    else:
        shaping, points = Shaping(axes[0], len(axes[0])), points_of(features, axes)
    rows = rows_of(groups)
    lacking = np.zeros(len(study.frame), dtype=bool)

    def summarised(engine: Engine) -> Array:
        curves = study.shared.curves(engine, points)
        if summary == "mean":
            result = shaping(curves.means(groups, study.weights))
        elif summary == "sd":
            result = np.sqrt(curves.moments(groups, study.weights, shaping)[1])
        else:
            parts = [(shaping(curves.take(group)), group) for group in groups]
            result = np.array(
                [summarise(own, group, study.weights, summary) for own, group in parts]
            )
        lacking[rows] |= curves.lacks(rows)
        return result

    columns = subject.estimate(summarised, study.level)
    if study.settings["fade"]:
        columns["support"] = supported_share(study, subject, features, axes, groups)[:, :, None]
    columns["n"] = np.array([(~lacking[group]).sum() for group in groups]).reshape(-1, 1, 1)
    units = np.arange(len(groups))
    return Effect(subject.meaning, features, axes, units, columns, np.flatnonzero(lacking))


def summarise(curves: Array, rows: Array, weights: Array | None, summary: Any) -> Array:
    """The "median", or a function, of the rows' complete curves at each point."""
    usable = ~np.isnan(curves).any(axis=(1, 2))
    if weights is not None:
        usable &= weights[rows] > 0
        weights = weights[rows][usable]
    if not usable.any():
        return np.full(curves.shape[1:], np.nan)
    if summary == "median":
        return quantiles(curves[usable], weights, [0.5])[0]
    options = {} if weights is None else {"weights": weights}
    try:
        return np.apply_along_axis(lambda v: float(summary(v, **options)), 0, curves[usable])
    except TypeError as error:
        call = "summary(values, weights=weights)" if options else "summary(values)"
        raise TypeError(f"{call} must return one number, but failed: {error}") from error


PDP = Statistic("PDP", compute_pdp, unused={"n_bins", "add_mean"})
PDP2D = Statistic("PDP", compute_pdp, PDP.unused | SHAPE | {"se", "level"}, n_features=2)


@with_settings(PDP.unused)
def pdp(model: Any, data: Any, feature: Any, **settings: Unpack[TableSettings]) -> Dependence:
    """Compute partial dependence: the mean of all rows' ICE curves.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [1, 2], "z": [10, 20]})
    >>> pdp(lambda d: d.x * d.z, data, "x").to_frame()["prediction"].tolist()
    [15.0, 30.0]
    """
    return explain(PDP, model, data, feature, settings)


@with_settings(PDP2D.unused)
def pdp2d(model: Any, data: Any, features: Any, **settings: Unpack[TableSettings]) -> Dependence:
    """Compute partial dependence on every combination of two features' grids.

    Parameters
    ----------
    {settings}
    """
    return explain(PDP2D, model, data, features, settings)
