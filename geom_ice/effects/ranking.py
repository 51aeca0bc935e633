"""Which features move the predictions, and for which of them the rows disagree."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ..engine.engine import Engine
from ..engine.feature import Feature
from ..models.frames import Array, with_levels
from .dependence import open_study
from .settings import SHAPE, TableSettings, with_settings
from .study import Study, feature_names
from .subjects import Subject

UNUSED = SHAPE | {"n_bins", "summary", "add_mean", "se", "level", "fade", "by"}


@with_settings(UNUSED)
def rank_features(
    model: Any, data: Any, features: Any = None, **settings: Unpack[TableSettings]
) -> pd.DataFrame:
    """Rank features by how much their partial dependence varies over the data.

    Returns a frame, most important first, of `feature`; `importance`, the standard deviation of
    the PDP; and `heterogeneity`, that of the centred ICE curves around it. Both are in the units
    of the prediction, and each grid point counts by the rows nearest to it. Being missing counts
    as one of a feature's values, if the model predicts it. With several models or outputs,
    there are also `model` or `output` columns.

    Parameters
    ----------
    features
        The features to rank. By default all of the model's inputs.
    {settings}

    Examples
    --------
    >>> data = pd.DataFrame({"x": [0, 0, 2, 2], "z": [-1, 1, -1, 1]})
    >>> rank_features(lambda d: 3 * d.x + d.x * d.z, data)
      feature  importance  heterogeneity
    0       x         3.0            1.0
    1       z         1.0            1.0
    """
    names = None if features is None else feature_names(features, 1)
    return ranking(open_study("rank_features", UNUSED, model, data, names, settings))


def ranking(study: Study) -> pd.DataFrame:
    """The table of `rank_features`."""
    records = [
        (subject.meaning.model, output.name, feature.name, *spreads)
        for subject in study.subjects
        for (feature,) in study.targets
        for output, spreads in zip(
            subject.meaning.outputs, _spreads(study, subject, feature).T, strict=True
        )
    ]
    return tidy(records, ["feature", "importance", "heterogeneity"]).sort_values(
        "importance", ascending=False, kind="stable", ignore_index=True
    )


def tidy(records: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """A frame of records that start with model and output, which are kept only if they vary."""
    frame = pd.DataFrame(records, columns=["model", "output", *columns])
    return frame.drop(columns=[key for key in ("model", "output") if frame[key].nunique() < 2])


def counts_missing(study: Study, feature: Feature) -> bool:
    """Whether being missing is part of a number's effect: it occurs, and the models predict it."""
    gaps = np.flatnonzero(feature.own.isna())[:20]
    if (
        feature.kind == "level"
        or not len(gaps)
        or study.setting("missing", feature.name) is not None
    ):
        return False
    try:
        return not any(np.isnan(s.engines[0].as_observed(gaps)).all() for s in study.subjects)
    except ValueError:  # the model refuses missing values
        return False


def _spreads(study: Study, subject: Subject, feature: Feature) -> Array:
    """Importance and heterogeneity, as (2, outputs)."""
    if not feature.varies:
        return np.zeros((2, len(subject.meaning.outputs)))
    (grid,) = study.grids(subject, (feature,))
    if counts_missing(study, feature):
        grid = feature.with_missing(grid)
    mass, everyone = _mass(feature, grid, study.weights), [np.arange(len(study.frame))]

    def spreads(engine: Engine) -> Array:
        curves = study.shared.curves(engine, feature.points(grid))
        (mean,), (variance,) = curves.moments(everyone, study.weights, partial(_centred, mass))
        if np.isnan(mean).all():
            raise ValueError(
                f"{subject.meaning.model} predicts NaN for every row somewhere on the grid of "
                f"{feature.name!r}. Fill missing inputs, or choose others with features=."
            )
        return np.sqrt([mass @ mean**2, mass @ variance])

    return subject.estimate(spreads, None)["prediction"]


def _centred(mass: Array, curves: Array) -> Array:
    curves = curves - curves[:, :1]  # a flat curve becomes exactly zero
    return curves - (mass @ curves)[:, None]


def _mass(feature: Feature, grid: pd.Series, weights: Array | None) -> Array:
    """The share of the rows that lie nearest to each grid point."""
    present = grid.dropna()
    if feature.kind == "level":
        nearest = with_levels(feature.own, present.tolist()).codes.astype(int)
    else:
        places = feature.numbers(present)
        nearest = np.searchsorted((places[1:] + places[:-1]) / 2, feature.numbers(feature.own))
    nearest[feature.own.isna()] = len(present) if len(present) < len(grid) else -1
    totals = np.bincount(nearest + 1, weights, len(grid) + 1)[1:]
    return totals / totals.sum() if totals.any() else np.full(len(grid), 1 / len(grid))
