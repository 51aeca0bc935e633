"""Groups of rows whose ICE curves have the same shape."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.effects.result import Dependence
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import check_values


def curve_shapes(result: Dependence, caller: str) -> tuple[Array, Array, Array, float]:
    """The rows that have curves; their shapes and weights; and the size of rounding noise.

    A shape is a curve less its own mean, with outputs side by side. Slopes are left as they are,
    since a curve's level is already gone from them.
    """
    if not isinstance(result, Dependence) or not result.statistic.per_row:
        raise TypeError(f"{caller}() takes the result of ice(model, data, feature).")
    if len(result.effects) > 1:
        raise ValueError(f"{caller}() takes the ICE curves of one model and one feature.")
    (effect,) = result.effects
    curves = effect.prediction
    shapes = curves if result.settings["derivative"] else curves - curves.mean(1, keepdims=True)
    weights = np.ones(len(curves)) if result.weights is None else result.weights[effect.units]
    # Some libraries predict in float32, whose rounding must not pass for an interaction.
    noise = 1e-6 * max(curves.max(), -curves.min())
    return effect.units, shapes.reshape(len(curves), -1), weights, noise


def on_index(
    result: Dependence, rows: Array, codes: Array, labels: list[str], name: str
) -> pd.Series:
    """Label the data's rows; those without a code are missing."""
    everyone = np.full(len(result.index), -1)
    everyone[result.rows[rows]] = codes
    return pd.Series(pd.Categorical.from_codes(everyone, labels), index=result.index, name=name)


@documented()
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
    {setup}
    >>> shape = cluster_curves(ice(forest, titanic, "age"))
    >>> (
    ...     ggplot(titanic.assign(shape=shape), aes(y="survived", color="shape"))
    ...     + stat_ice(model=forest, feature="age", center="mean")
    ...     + stat_pdp()
    ... ).show()
    """
    from sklearn.cluster import KMeans

    rows, shapes, weights, noise = curve_shapes(ice_result, "cluster_curves")
    whole_number(1, len(rows)).check("n_clusters", n_clusters)
    check_values({"random_state": random_state})
    count = _count_shapes(shapes, n_clusters, noise)
    fit = KMeans(count, n_init=4, random_state=random_state).fit(shapes, sample_weight=weights)
    ranks = np.argsort(np.argsort(-np.bincount(fit.labels_, weights, count), kind="stable"))
    labels = [f"cluster {i + 1}" for i in range(count)]
    return on_index(ice_result, rows, ranks[fit.labels_], labels, "cluster")


def _count_shapes(shapes: Array, most: int, noise: float) -> int:
    """How many shapes differ by more than noise, up to `most`."""
    apart, farthest = np.full(len(shapes), np.inf), 0
    for count in range(1, most):
        apart = np.minimum(apart, np.abs(shapes - shapes[farthest]).max(axis=1))
        farthest = int(apart.argmax())
        if apart[farthest] <= noise:
            return count
    return most
