"""Where a tree model's curves jump, in the feature's own units."""

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.engine import Engine
from geom_ice.engine.shortcuts.base import Job
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.features.feature import Feature
from geom_ice.features.grids import check_size
from geom_ice.models.model import NoShortcut


def find_splits(engine: Engine, feature: Feature, low: float, high: float) -> Array:
    """The ends of the range, and the last value before and the first after each jump.

    Thresholds are met after scaling and rounding, so they are traced back by bisection.
    """
    model, example = engine.model, engine.rows.iloc[:1]
    whole = feature.holds != "number" or feature.like.dtype.kind in "iu"

    def held(numbers: Array) -> Array:
        return feature.numbers(feature.values(feature.rounded(numbers) if whole else numbers))

    try:
        path = TreeSweep(
            model, Job(feature.points(feature.values(np.linspace(low, high))), example)
        )
    except NoShortcut as refusal:
        raise ValueError(
            f'spacing="splits" needs the model\'s trees, but {refusal}. Leave spacing unset.'
        ) from None
    nodes, found = path.ensemble.nodes, [np.array([low, high])]
    for column in path.staged.moving:
        seen = path.prepared_points[:, column].astype(float)
        rises = seen[-1] > seen[0]
        if (np.diff(seen if rises else -seen) < 0).any():
            raise ValueError(
                f'spacing="splits" needs steps that keep the order of {feature.name!r}. '
                "Leave spacing unset."
            )
        cuts = np.unique(nodes["threshold"][(nodes["left"] >= 0) & (nodes["column"] == column)])
        cuts = cuts[(cuts >= seen.min()) & (cuts < seen.max())]
        check_size(2 * len(cuts), feature)
        before, after = np.full(len(cuts), low), np.full(len(cuts), high)
        for _ in range(64):
            middle = held((before + after) / 2)
            if ((middle <= before) | (middle >= after)).all():
                break
            met = path.staged.at(feature.points(feature.values(middle)))[:, column]
            not_yet = (met <= cuts) == rises
            before, after = np.where(not_yet, middle, before), np.where(not_yet, after, middle)
        found += [before, after]
    return np.concatenate(found)
