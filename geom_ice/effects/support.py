"""For how many of a group's rows each point of a summary is realistic."""

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.effects.base.effect import Grids
from geom_ice.effects.base.question import Question
from geom_ice.engine.batches import cross
from geom_ice.features.support import SUPPORTED

ROWS_A_SHARE, ROWS_A_PAIR_SHARE = 2_000, 300


def supported_share(question: Question, axes: Grids) -> Array:
    """The share of each group's rows for which each point is realistic, as (groups, points)."""
    is_pair = len(axes) == 2
    shares = []
    for group in question.groups:
        rows = np.random.default_rng(0).permutation(group)
        if is_pair:
            rows = rows[:ROWS_A_PAIR_SHARE]
            support = _pair_support(question, axes, rows)
        else:
            rows = rows[:ROWS_A_SHARE]
            support = question.support(question.features[0], axes[0], rows)
        weights = question.weights[rows]
        shares.append(weights @ (support > SUPPORTED) / (weights.sum() or np.nan))
    return np.array(shares)


def _pair_support(question: Question, axes: Grids, rows: Array) -> Array:
    """The first value must fit the row, and the second must fit the row with the first."""
    first, second = question.features
    others = question.other_inputs(question.features)
    given = [*others, *first.columns]
    alone = question.plausibility(first, others).support(question.data[others].iloc[rows], axes[0])
    moved = cross(question.data[given].iloc[rows], first.points(axes[0]))
    together = question.plausibility(second, given).support(moved, axes[1])
    return np.minimum(alone.reshape(-1, 1), together).reshape(len(rows), -1)
