"""An order for levels that have none, so that ALE moves rows only between similar levels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of
from geom_ice._utils.quantiles import order_statistics

MAX_COMPARED_LEVELS = 200  # a column with more is an identifier, and says nothing of similarity


class Profile(NamedTuple):
    """A column's levels or percentiles, as a code for each row that has weight."""

    codes: Array
    is_ordered: bool


def profile(column: pd.Series, weights: Array) -> Profile:
    """Code a column, so that its distributions in groups of rows can be compared."""
    column = comparable(column[weights > 0])
    kind = kind_of(column)
    if kind == "level":
        return Profile(pd.factorize(column, use_na_sentinel=False)[0], is_ordered=False)
    distinct, ranks = np.unique(as_numbers(column, kind), return_inverse=True)
    totals = np.bincount(ranks, weights[weights > 0])
    percentiles = order_statistics(np.arange(len(distinct)), totals, np.arange(100), parts=99)
    return Profile(np.searchsorted(percentiles, ranks), is_ordered=True)


def order_by_similarity(codes: Array, others: Iterable[Profile], weights: Array) -> Array:
    """Place levels on a line by classical scaling, so that neighbours have similar rows.

    `codes` has each row's level. The distance between two levels is a sum over the `others`
    columns: Kolmogorov-Smirnov for numbers, and total variation for categories.
    """
    n_levels = codes.max() + 1
    codes, weights = codes[weights > 0], weights[weights > 0]
    distances = np.zeros((n_levels, n_levels))
    for column in others:
        distances += _distances(column, codes, weights, n_levels)
    if not distances.any():
        return np.arange(n_levels)
    centering = np.eye(n_levels) - 1 / n_levels
    line = np.linalg.eigh(-centering @ distances**2 @ centering)[1][:, -1].round(9)
    # An eigenvector's sign is arbitrary, so the first level that is off centre goes to the left.
    sign = np.sign(line[np.flatnonzero(line)[0]])
    return np.argsort(-sign * line, kind="stable")


def _distances(column: Profile, codes: Array, weights: Array, n_levels: int) -> Array | float:
    """How far apart the levels' distributions of one column are."""
    from scipy.spatial.distance import cdist

    width = column.codes.max() + 1
    if width > MAX_COMPARED_LEVELS:
        return 0
    counts = np.bincount(codes * width + column.codes, weights, n_levels * width).reshape(-1, width)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-300)
    if column.is_ordered:
        return cdist(shares.cumsum(axis=1), shares.cumsum(axis=1), "chebyshev")
    return cdist(shares, shares, "cityblock") / 2
