"""M-plots: the mean prediction of the rows in each bin, with nothing moved."""

from typing import Any, Unpack

import numpy as np

from ..engine.feature import Feature
from ..models.base import indicators
from ..models.frames import Array, floats
from ..models.names import listing
from .ale import ALE
from .bins import Bins, cell_of, edges_of, level_bins, no_rows_inside
from .dependence import Dependence, explain
from .effect import Effect, Features, Groups, Meaning, Statistic, rows_of
from .settings import SHAPE, TableSettings, with_settings
from .study import Study
from .subjects import Subject


def compute_mplot(study: Study, subject: Subject, features: Features, groups: Groups) -> Effect:
    """Means by bin of the predictions and, if there is one, of the target."""
    (feature,), asked = features, rows_of(groups)
    weights = study.weights_or_ones
    is_level = feature.kind == "level"
    bins = level_bins(study, feature) if is_level else _numeric_bins(study, feature, weights)
    rows = asked[bins.cell[asked] >= 0]
    predicted = np.full((len(weights), len(subject.meaning.outputs)), np.nan)
    predicted[rows] = subject.estimate(lambda e: e.as_observed(rows), None)["prediction"]
    values = {"prediction": predicted}
    if study.settings["observed"] is not None:
        values["observed"] = _observed(study, subject.meaning)
    usable = ~np.isnan(predicted).any(axis=1)
    kept = [group[usable[group]] for group in groups]

    def means(column: Array, group: Array) -> Array:
        group = group[~np.isnan(column[group])]
        amounts = weights[group], weights[group] * column[group]
        totals, sums = (np.bincount(bins.cell[group], a, len(bins.values)) for a in amounts)
        return sums / np.where(totals > 0, totals, np.nan)

    columns = {
        name: np.array([[means(c, group) for c in table.T] for group in kept]).swapaxes(1, 2)
        for name, table in values.items()
    }
    counts = [np.bincount(bins.cell[group], minlength=len(bins.values)) for group in kept]
    columns["n"] = np.array(counts)[:, :, None]
    units, left_out = np.arange(len(groups)), asked[~usable[asked]]
    return Effect(subject.meaning, features, (bins.values,), units, columns, left_out)


def _numeric_bins(study: Study, feature: Feature, weights: Array) -> Bins:
    """ALE's bins, each shown at its mean; but a value that fills a bin keeps it to itself."""
    edges, distinct = edges_of(study, feature), feature.distribution[0]
    distinct = distinct[(distinct >= edges[0]) & (distinct <= edges[-1])]
    if len(distinct) < len(edges) and study.setting("grid", feature.name) is None:
        edges = np.r_[distinct[0], distinct]
    numbers = feature.numbers(feature.own)
    cell = cell_of(numbers, np.r_[edges[0], np.unique(edges[1:])])
    inside = (cell >= 0) & (weights > 0)
    if not inside.any():
        raise no_rows_inside()
    cell[inside], cell[~inside] = np.unique(cell[inside], return_inverse=True)[1], -1
    sums, totals = (np.bincount(cell[inside], a[inside]) for a in (weights * numbers, weights))
    return Bins(feature.values(sums / totals), cell)


def _observed(study: Study, meaning: Meaning) -> Array:
    """The target on the scale of each output."""
    name, outputs = study.settings["observed"], meaning.outputs
    column, target = study.frame[name], outputs[0].target or ""
    transformed = "(" in target and target != str(name)
    if meaning.scale not in ("prediction", "probability", "class") or transformed:
        scale, way_out = (
            (target, "Pass") if transformed else (meaning.scale, "Drop response=, or pass")
        )
        raise ValueError(
            f"Predictions are on the scale of {scale}, and {name!r} is not. {way_out} "
            "a column on that scale as observed=."
        )
    if meaning.is_difference or any(o.name != o.level for o in outputs if len(outputs) > 1):
        raise ValueError(f"{name!r} cannot be matched to these outputs. Leave out observed=.")
    if outputs[0].level is None:
        return floats(column)[:, None]
    found = indicators(column.astype(object), [output.level for output in outputs])
    if not np.nansum(found):
        classes = listing(output.level for output in outputs)
        raise ValueError(f"observed={name!r} never equals {classes}. Name the model's target.")
    return found


MPLOT = Statistic("M-plot", compute_mplot, ALE.unused | SHAPE | {"add_mean", "se", "level"})


@with_settings(MPLOT.unused)
def mplot(model: Any, data: Any, feature: Any, **settings: Unpack[TableSettings]) -> Dependence:
    """Compute the mean prediction, and with `observed=` the mean target, in bins of a feature.

    This mixes the feature's effect with that of everything correlated with it.

    Parameters
    ----------
    {settings}
    """
    return explain(MPLOT, model, data, feature, settings)
