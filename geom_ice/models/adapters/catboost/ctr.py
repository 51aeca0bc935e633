"""Reads which inputs each CatBoost tree uses through CTRs.

A CTR is a statistic of the target among the training rows that share some levels and lie on the
same side of some borders. A split on one depends on several inputs together.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fitted, ModelInput


class Condition(NamedTuple):
    """One element of a CTR: the level of a column, or the side of a border that it lies on."""

    column: int
    border: float | None = None


def read_ctr_conditions(fitted: Fitted) -> dict[int, set[Condition]]:
    """Return the conditions in each tree's CTRs, by the position of the tree."""
    with TemporaryDirectory() as folder:  # CatBoost writes its JSON only to a file
        path = Path(folder, "model.json")
        fitted.save_model(str(path), format="json")
        model = json.loads(path.read_bytes())
    info = model["features_info"]
    numeric = info.get("float_features", [])
    categorical = info["categorical_features"]

    def read_condition(element: dict[str, int]) -> Condition:
        if "border" in element:
            feature = numeric[element["float_feature_index"]]
            return Condition(feature["flat_feature_index"], element["border"])
        return Condition(categorical[element["cat_feature_index"]]["flat_feature_index"])

    # Splits are numbered through the numeric borders, the one-hot levels, and then CTR borders.
    first_ctr_split = sum(
        len(feature.get("borders") or feature.get("values") or ())
        for feature in numeric + categorical
    )
    conditions_by_split = []
    for ctr in info.get("ctrs", []):
        conditions_by_split += [set(map(read_condition, ctr["elements"]))] * len(ctr["borders"])

    conditions_by_tree: dict[int, set[Condition]] = {}
    for position, tree in enumerate(model["oblivious_trees"]):
        indices = [split["split_index"] - first_ctr_split for split in tree["splits"] or ()]
        ctrs = [conditions_by_split[index] for index in indices if index >= 0]
        conditions_by_tree[position] = set().union(*ctrs)
    return conditions_by_tree


def group_points(
    conditions_by_tree: dict[int, set[Condition]], swept: Sequence[int], points: ModelInput
) -> dict[int, Array]:
    """For each tree whose CTRs read a swept column, group the points that they treat alike."""
    table = pd.DataFrame(points)
    outcomes = {
        condition: _evaluate(condition, table.iloc[:, condition.column])
        for condition in set().union(*conditions_by_tree.values())
        if condition.column in swept
    }
    groups = {}
    for tree, conditions in conditions_by_tree.items():
        keys = [outcomes[condition] for condition in conditions if condition in outcomes]
        if keys:
            groups[tree] = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    return groups


def _evaluate(condition: Condition, column: pd.Series) -> Array:
    """Return a code for each value: its level, or its side of the border, with 2 for missing."""
    if condition.border is None:
        return pd.factorize(column)[0]
    numbers = column.to_numpy(np.float32)
    return np.where(np.isnan(numbers), 2, numbers > np.float32(condition.border))
