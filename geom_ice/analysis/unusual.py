"""The rows whose ICE curves are least like the others in shape."""

import numpy as np

from geom_ice._utils.columns import Array


def shape_distances(curves: Array, weights: Array | None, *, are_slopes: bool) -> Array:
    """Compute the root mean square distance of each centred curve from the mean centred curve.

    `curves` is (rows, points, outputs). Slopes have no level, so they are not centred.
    """
    shapes = curves if are_slopes else curves - curves.mean(axis=1, keepdims=True)
    has_weights = weights is not None and weights.any()
    deviations = shapes - np.average(shapes, axis=0, weights=weights if has_weights else None)
    return np.sqrt(np.einsum("rpo,rpo->r", deviations, deviations) / deviations[0].size)
