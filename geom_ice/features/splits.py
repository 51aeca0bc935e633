"""Find where a tree model's curves jump, in the feature's units."""

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.engine import Engine
from geom_ice.engine.shortcuts.staged import Staged
from geom_ice.engine.shortcuts.sweep import MAX_SPARSE_COLUMNS
from geom_ice.features.feature import Feature
from geom_ice.features.grids import check_size
from geom_ice.models.model import NoShortcut

MAX_BISECTIONS = 64


def find_splits(engine: Engine, feature: Feature, low: float, high: float) -> Array:
    """Return the ends of a range, and the values just before and just after each jump in it.

    The trees' thresholds apply to preprocessed values, so they are traced back by bisection.
    """
    points = feature.points(feature.values(np.linspace(low, high)))
    try:
        staged = Staged.split(engine.model, points, engine.rows)
        splits = staged.final.splits()
        staged = staged.densified(MAX_SPARSE_COLUMNS).followed_by(splits.encode)
        by_column = {i: splits.thresholds(i) for i in np.flatnonzero(staged.is_moving).tolist()}
    except NoShortcut as refusal:
        raise ValueError(
            f'spacing="splits" needs the model\'s trees, but {refusal}. Leave spacing unset.'
        ) from None

    is_discrete = feature.dtype_kind != "number" or feature.template.dtype.kind in "iu"
    numbers = [np.array([low, high])]
    for column, all_thresholds in by_column.items():
        prepared = staged.prepared_points[:, column].astype(float)
        rises = prepared[-1] > prepared[0]
        if (np.diff(prepared if rises else -prepared) < 0).any():
            raise ValueError(
                f'spacing="splits" needs steps that keep the order of {feature.name!r}. '
                "Leave spacing unset."
            )
        is_inside = (all_thresholds >= prepared.min()) & (all_thresholds < prepared.max())
        thresholds = all_thresholds[is_inside]
        check_size(2 * len(thresholds), feature)
        before, after = np.full(len(thresholds), low), np.full(len(thresholds), high)
        for _ in range(MAX_BISECTIONS):
            middle = (before + after) / 2
            if is_discrete:
                middle = feature.rounded(middle)
            values = feature.values(middle)  # the nearest that its dtype can hold
            middle = feature.numbers(values)
            if ((middle <= before) | (middle >= after)).all():
                break
            prepared = staged.prepare_example(feature.points(values))[:, column]
            is_before = (prepared <= thresholds) == rises
            before = np.where(is_before, middle, before)
            after = np.where(is_before, after, middle)
        numbers += [before, after]
    return np.concatenate(numbers)
