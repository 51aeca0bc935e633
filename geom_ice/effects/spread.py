"""How the ICE curves of a group spread out at each point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engine.quantiles import quantiles
from ..models.frames import Array
from .effect import Effect, Features, Groups
from .ice import compute_ice
from .study import Study
from .subjects import Subject

DENSITY_POINTS = 200


def central_bands(
    values: Array, weights: Array | None, widths: Sequence[float]
) -> dict[str, Array]:
    """For each width along a new first axis: the median, and the bounds of that middle share."""
    tails = (1 - np.asarray(widths)) / 2
    found = quantiles(values, weights, [0.5, *tails, *(1 - tails)])
    lower, upper = np.split(found[1:], 2)
    coverage = np.reshape(widths, (-1,) + (1,) * (values.ndim - 1)) + 0 * lower
    return {
        "prediction": found[0] + 0 * lower,
        "lower": lower,
        "upper": upper,
        "coverage": coverage,
    }


def compute_spread(
    widths: Sequence[float], study: Study, subject: Subject, features: Features, groups: Groups
) -> Effect:
    """The bands of each group, as one unit for each width."""
    effect, bands, units = compute_ice(study, subject, features, groups), [], []
    weights = None if study.weights is None else study.weights[effect.units]
    for number, group in enumerate(groups):
        own = np.isin(effect.units, group) & (True if weights is None else weights > 0)
        if own.any():
            curves = effect.prediction if own.all() else effect.prediction[own]
            bands.append(central_bands(curves, None if weights is None else weights[own], widths))
            units += [number] * len(widths)
    if not bands:
        return effect
    columns = {name: np.concatenate([band[name] for band in bands]) for name in bands[0]}
    return replace(effect, units=np.array(units), columns=columns)


def density(
    values: Array, weights: Array, span: tuple[float, float] | None = None
) -> tuple[Array, Array]:
    """A Gaussian kernel estimate over the values' own range, as positions and densities."""
    from scipy.ndimage import gaussian_filter1d

    low, high = span or (values.min(), values.max())
    places = np.linspace(low, high, DENSITY_POINTS)
    if high - low <= 1e-12 * max(abs(low), abs(high)):
        return places, np.ones(DENSITY_POINTS)
    counts = np.histogram(values, DENSITY_POINTS, (low, high), weights=weights)[0]
    shares = counts / counts.sum()
    bins = np.arange(DENSITY_POINTS)
    spread = np.sqrt(shares @ (bins - shares @ bins) ** 2)
    quartiles = np.searchsorted(shares.cumsum(), [0.25, 0.75])
    # Silverman's rule, in bins; at least a few, so that a spike has a visible width.
    count = weights.sum() if (weights % 1 == 0).all() else len(values)
    width = max(2.5, 0.9 * min(spread, np.ptp(quartiles) / 1.34) * count**-0.2)
    return places, gaussian_filter1d(shares, width) * DENSITY_POINTS / (high - low)
