"""Order statistics under frequency weights: a weight of 2 counts as two rows."""

import numpy as np
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array

MAX_SORTED = 4_000_000  # values at once


def order_statistics(distinct: Array, counts: Array, shares: ArrayLike, parts: int = 1) -> Array:
    """Return the smallest sorted values with `shares / parts` of the counts at or below them.

    A share that falls exactly on a value gives that value, in spite of rounding.

    >>> order_statistics(np.array([1, 5, 9]), np.array([2, 1, 1]), [0, 1, 2], parts=2)
    array([1, 1, 9])
    """
    ranks = counts.sum() * np.asarray(shares) / parts * (1 - 1e-14)
    index = np.searchsorted(np.cumsum(counts, dtype=float), ranks)
    return distinct[index.clip(max=len(counts) - 1)]


def spread_positions(distinct: Array, count: int) -> Array:
    """Choose up to `count` sorted values: by rank for the bulk, and by value for the tails."""
    by_rank = np.linspace(0, len(distinct) - 1, count // 2).astype(int)
    by_value = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], count // 2))
    return np.union1d(by_rank, by_value)


def quantiles(values: Array, weights: Array | None, shares: ArrayLike) -> Array:
    """Compute quantiles along the first axis, as numpy would of rows repeated by their weights.

    Weights that are not whole are scaled so that they count as many rows as there are.

    >>> quantiles(np.array([0.0, 10.0]), np.array([3, 1]), [0.5, 5 / 6]).round(6)
    array([0., 5.])
    """
    columns = values.reshape(len(values), -1)
    if weights is None:  # numpy would copy all the values at once
        blocks = np.array_split(columns, min(columns.shape[1], 1 + values.size // MAX_SORTED), 1)
        by_block = [np.quantile(block, np.asarray(shares), axis=0) for block in blocks]
        return np.hstack(by_block).reshape(np.size(shares), *values.shape[1:])
    if (weights % 1).any():
        weights = weights / weights.mean()
    ranks = np.asarray(shares) * (weights.sum() - 1)
    result = np.empty((len(ranks), columns.shape[1]))
    for position, column in enumerate(columns.T):
        order = np.argsort(column)
        # The mean of the sorted values over one row's worth of weight, from each rank on.
        ends = np.r_[0, np.cumsum(weights[order])]
        middle = column[order[len(order) // 2]]
        areas = np.r_[0, np.cumsum(weights[order] * (column[order] - middle))]
        result[:, position] = middle + np.interp(ranks + 1, ends, areas)
        result[:, position] -= np.interp(ranks, ends, areas)
    return result.reshape(len(ranks), *values.shape[1:])
