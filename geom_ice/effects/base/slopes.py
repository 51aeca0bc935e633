"""The slopes of curves: the model's own where its curves are smooth, and otherwise smoothed."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import DAY, Array
from geom_ice.calls.sources import ModelSource
from geom_ice.features.feature import Feature

MAX_SLOPE_POINTS = 2_000
DEFAULT_WINDOW = 0.2  # of the range, for curves with steps
STEP = 1e-4  # of the gap to the next grid point, over which a model's own slope is taken
N_PROBE_ROWS, N_PROBE_POINTS = 16, 200


def check_differentiable(feature: Feature, grid: pd.Series) -> None:
    """Refuse a grid along which there is no slope."""
    if feature.kind == "level":
        raise ValueError(
            f"{feature.name!r} is categorical and has no derivative. Use center=True to compare "
            "its levels, or categorical=False if it is a number."
        )
    if grid.isna().any() or not 2 <= len(grid) <= MAX_SLOPE_POINTS:
        raise ValueError(
            f"A derivative needs 2 to {MAX_SLOPE_POINTS:,} grid points, none of them missing. "
            "Change the grid, or leave out missing=True."
        )


def with_neighbors(feature: Feature, grid: pd.Series) -> pd.Series:
    """Return the grid, then a value just below each point, then one just above, within its ends."""
    x = feature.numbers(grid)
    gaps = np.diff(x, prepend=-np.inf, append=np.inf)
    step = STEP * np.minimum(gaps[:-1], gaps[1:])
    return _as_values(feature, np.r_[x, (x - step).clip(x[0]), (x + step).clip(max=x[-1])])


def _as_values(feature: Feature, numbers: Array) -> pd.Series:
    is_integer = feature.template.dtype.kind in "iu"  # which could not hold the values in between
    return pd.Series(numbers) if is_integer else feature.values(numbers)


def difference_matrix(feature: Feature, values: pd.Series) -> Array:
    """Return the matrix from a curve over `with_neighbors` to its slopes at the grid."""
    x, below, above = np.split(_in_units(feature, values), 3)
    identity = np.eye(len(x))
    return np.hstack([0 * identity, -identity, identity]) / (above - below)[:, None]


def is_smooth(source: ModelSource, feature: Feature, grid: pd.Series) -> bool:
    """Whether a model's slopes, added up over the grid's range, give its curves.

    With a step in a curve they do not. That is tried on a few rows, unless the model has trees.
    """
    if source.model.has_trees:
        return False
    x = feature.numbers(grid)
    edges = np.interp(np.linspace(0, len(x) - 1, N_PROBE_POINTS), np.arange(len(x)), x)
    middles, gaps = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    values = _as_values(feature, np.r_[edges, middles - 0.1 * gaps, middles + 0.1 * gaps])
    neighbors = feature.numbers(with_neighbors(feature, grid))[len(x) :]
    if (neighbors[len(x) :] <= neighbors[: len(x)]).any():  # the dtype is too coarse, as for days
        return False
    fit = source.fits[0]
    rows = np.unique(np.linspace(0, len(fit.engine.rows) - 1, N_PROBE_ROWS).astype(int))
    point_indices = np.tile(np.arange(len(values)), len(rows))
    try:
        predicted = fit.cells(feature.points(values), rows.repeat(len(values)), point_indices)
    except ValueError:  # it takes no values between those of the grid
        return False
    curves = predicted.reshape(len(rows), len(values), -1)
    at_edges, below, above = np.split(curves, [len(edges), len(edges) + len(middles)], axis=1)
    rises = np.diff(at_edges, axis=1)
    total_error = np.nansum(np.abs(rises - (above - below) / 0.2))
    return bool(total_error < 0.02 * np.nansum(np.abs(rises)))


def smoothing_matrix(feature: Feature, grid: pd.Series, window: float) -> Array:
    """Return the matrix from a curve over a grid to the slopes of local linear fits.

    A parabola would be less biased at the ends, but can give a falling curve a rising slope there.
    """
    x = _in_units(feature, grid)
    if window == 0:
        return np.asarray(np.gradient(np.eye(len(x)), x, axis=0))
    gaps = np.diff(x, prepend=x[0], append=x[-1])
    # A window always holds a point's neighbours.
    bandwidths = np.maximum(window * np.ptp(x) / 2, 1.5 * np.maximum(gaps[1:], gaps[:-1]))
    distances = (x - x[:, None]) / bandwidths[:, None]
    # Tricube weights, times the part of the range that each point stands for.
    weights = (1 - np.abs(distances).clip(max=1) ** 3) ** 3 * (gaps[1:] + gaps[:-1])
    distances -= np.average(distances, axis=1, weights=weights, keepdims=True)
    return weights * distances / ((weights * distances**2).sum(axis=1) * bandwidths)[:, None]


def _in_units(feature: Feature, values: pd.Series) -> Array:
    """Numbers as they are, and dates and durations in days."""
    return feature.numbers(values) / (1 if feature.kind == "number" else DAY)
