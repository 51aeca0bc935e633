"""An order for levels that have none, so that ALE moves rows only between similar levels."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of
from geom_ice._utils.quantiles import order_statistics

MAX_COMPARED_LEVELS = 200  # a column with more is an identifier, and says nothing of similarity


def order_by_similarity(codes: Array, others: pd.DataFrame, weights: Array) -> Array:
    """Place levels on a line by classical scaling, so that neighbours have similar rows.

    `codes` has each row's level, or -1. The distance between two levels is a sum over the `others`
    columns: Kolmogorov-Smirnov for numbers, and total variation for categories.
    """
    n_levels = codes.max() + 1
    counted = (codes >= 0) & (weights > 0)
    distances = np.zeros((n_levels, n_levels))
    for _, column in others.items():
        column = comparable(column[counted])
        distances += _distances(column, codes[counted], weights[counted], n_levels)
    if not distances.any():
        return np.arange(n_levels)
    centering = np.eye(n_levels) - 1 / n_levels
    line = np.linalg.eigh(-centering @ distances**2 @ centering)[1][:, -1].round(9)
    # An eigenvector's sign is arbitrary, so the first level that is off centre goes to the left.
    sign = np.sign(line[np.flatnonzero(line)[0]])
    return np.argsort(-sign * line, kind="stable")


def _distances(column: pd.Series, codes: Array, weights: Array, n_levels: int) -> Array | float:
    """How far apart the levels' distributions of one column are."""
    from scipy.spatial.distance import cdist

    kind = kind_of(column)
    if kind == "level":
        cells = pd.factorize(column, use_na_sentinel=False)[0]
        if cells.max() >= MAX_COMPARED_LEVELS:
            return 0
    else:
        distinct, ranks = np.unique(as_numbers(column, kind), return_inverse=True)
        totals = np.bincount(ranks, weights)
        percentiles = order_statistics(np.arange(len(distinct)), totals, np.arange(100), parts=99)
        cells = np.searchsorted(percentiles, ranks)
    counts = np.zeros((n_levels, cells.max() + 1))
    np.add.at(counts, (codes, cells), weights)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-300)
    if kind == "level":
        return cdist(shares, shares, "cityblock") / 2
    return cdist(shares.cumsum(axis=1), shares.cumsum(axis=1), "chebyshev")
