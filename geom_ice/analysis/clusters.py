"""The shapes of ICE curves: groups of rows that are alike, and rows that are like no others."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import rounding_limit
from geom_ice.effects.base.effect import RowCurves
from geom_ice.effects.result import Dependence
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import Settings, check_values


class CurveShapes(NamedTuple):
    """ICE curves less their own means, with outputs side by side."""

    rows: Array  # that have a curve
    values: Array
    weights: Array
    noise: float  # the size of rounding errors


def without_level(curves: Array, settings: Settings) -> Array:
    """Subtract each curve's own mean. Slopes have no level, and are left as they are."""
    return curves if settings["derivative"] else curves - curves.mean(axis=1, keepdims=True)


def curve_shapes(result: Dependence, caller: str) -> CurveShapes:
    """Return the shapes of the curves in a result of `ice`."""
    if not isinstance(result, Dependence) or result.statistic.shape is not RowCurves:
        raise TypeError(f"Pass the result of ice(), as in {caller}(ice(model, data, feature)).")
    if len(result.effects) > 1:
        raise ValueError(f"{caller}() takes the ICE curves of one model and one feature.")
    (effect,) = result.effects
    curves = effect.prediction
    shapes = without_level(curves, result.settings)
    weights = np.ones(len(curves)) if result.weights is None else result.weights[effect.units]
    # Some libraries predict in float32, whose rounding must not pass for an interaction.
    noise = float(rounding_limit(np.abs(curves).max(), np.ptp(shapes), precision=1e-6))
    return CurveShapes(effect.units, shapes.reshape(len(curves), -1), weights, noise)


def label_rows(result: Dependence, rows: Array, codes: Array, labels: list[str]) -> pd.Series:
    """Return a category for each row of the user's data; missing for those not in `rows`."""
    index = result.rows.full.index
    all_codes = np.full(len(index), -1)
    all_codes[result.rows.positions[rows]] = codes
    return pd.Series(pd.Categorical.from_codes(all_codes, labels), index=index)


@documented(usage="cluster_curves(ice(model, data, feature))")
def cluster_curves(
    ice_result: Dependence, n_clusters: int = 3, *, random_state: int | None = 0
) -> pd.Series:
    """Group rows by the shape of their ICE curves, with k-means on curves less their own means.

    Returns a categorical Series on the data's index, to map or facet by. Clusters are named
    "cluster 1", "cluster 2", ... from the largest down; rows without a curve are missing. There
    are fewer clusters if the curves have fewer shapes.

    Parameters
    ----------
    ice_result
        The result of `ice` for one model and one feature.
    n_clusters
        The most clusters.
    random_state
        The seed of k-means.

    Examples
    --------
    {texas}
    >>> shape = cluster_curves(ice(model, houses, "year", ratio=True))
    >>> (
    ...     ggplot(houses.assign(shape=shape), aes(y="sales", color="shape"))
    ...     + stat_ice(model=model, feature="year", ratio=True)
    ...     + stat_pdp()
    ... ).show()
    """
    from sklearn.cluster import KMeans

    rows, shapes, weights, noise = curve_shapes(ice_result, "cluster_curves")
    whole_number(1, len(rows)).check("n_clusters", n_clusters)
    check_values({"random_state": random_state})
    count = _count_shapes(shapes, n_clusters, noise)
    kmeans = KMeans(count, n_init=4, random_state=random_state).fit(shapes, sample_weight=weights)
    sizes = np.bincount(kmeans.labels_, weights, count)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    labels = [f"cluster {i + 1}" for i in range(count)]
    return label_rows(ice_result, rows, ranks[kmeans.labels_], labels).rename("cluster")


def _count_shapes(shapes: Array, limit: int, noise: float) -> int:
    """How many shapes differ by more than noise, up to a limit, by farthest-point sampling."""
    distances, farthest = np.full(len(shapes), np.inf), 0
    for count in range(1, limit):
        distances = np.minimum(distances, np.abs(shapes - shapes[farthest]).max(axis=1))
        farthest = int(distances.argmax())
        if distances[farthest] <= noise:
            return count
    return limit


def distances_from_mean(shapes: Array, weights: Array | None) -> Array:
    """Compute the root mean square distance of each of some (rows, points) from their mean."""
    has_weights = weights is not None and weights.any()
    deviations = shapes - np.average(shapes, axis=0, weights=weights if has_weights else None)
    return np.sqrt(np.einsum("rp,rp->r", deviations, deviations) / shapes.shape[1])


@documented(usage="unusual_curves(ice(model, data, feature))")
def unusual_curves(ice_result: Dependence, n: int = 5) -> pd.Series:
    """Find the rows whose ICE curves differ most in shape from the others.

    Each curve is centred on its own mean, so that being high or low does not count. Returns a
    Series of the `n` largest distances from the mean centred curve, by row label and largest
    first. A distance is a root mean square over the grid, in the units of the prediction.

    Parameters
    ----------
    ice_result
        The result of `ice` for one model and one feature.
    n
        How many rows to return.

    Examples
    --------
    {diabetes}
    >>> odd = unusual_curves(ice(model, patients, "bmi"), n=3)
    >>> (
    ...     ggplot(patients.reset_index(names="patient"), aes(y="progression"))
    ...     + stat_ice(model=model, feature="bmi", center="mean")
    ...     + stat_ice(aes(color="factor(patient)"), data=lambda d: d.loc[odd.index])
    ...     + labs(color="Patient")
    ... ).show()
    """
    rows, shapes, weights, _ = curve_shapes(ice_result, "unusual_curves")
    whole_number(1).check("n", n)
    distances = distances_from_mean(shapes, weights)
    largest = np.argsort(-distances, kind="stable")[:n]
    labels = ice_result.rows.full.index[ice_result.rows.positions[rows[largest]]]
    return pd.Series(distances[largest], labels, name="distance")
