"""The rows whose ICE curves are least like the others in shape."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.analysis.clusters import curve_shapes
from geom_ice.effects.result import Dependence
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import whole_number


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
