"""The CatBoost trees that split on a statistic of several inputs together.

Such a statistic is of the target, among the rows that share some categories and lie on the same
side of some borders.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fed, Fitted

# By tree: the columns in its statistics, each with a border, or None for a category.
Tangles = dict[int, set[tuple[int, float | None]]]


def read_tangles(fitted: Fitted) -> Tangles:
    """From the model's JSON, which CatBoost writes only to a file."""
    with TemporaryDirectory() as folder:
        fitted.save_model(f"{folder}/model.json", format="json")
        stored = json.loads(Path(folder, "model.json").read_bytes())
    info = stored["features_info"]
    numbers, levels = info.get("float_features", []), info["categorical_features"]

    def condition(element: dict[str, int]) -> tuple[int, float | None]:
        if "border" in element:
            return numbers[element["float_feature_index"]]["flat_feature_index"], element["border"]
        return levels[element["cat_feature_index"]]["flat_feature_index"], None

    # Splits are numbered through the numbers' borders, the one-hot levels, and then these.
    first = sum(len(own.get("borders") or own.get("values") or ()) for own in numbers + levels)
    by_split = [
        {*map(condition, own["elements"])} for own in info.get("ctrs", []) for _ in own["borders"]
    ]
    return {
        position: set().union(
            *(
                by_split[own["split_index"] - first]
                for own in tree["splits"] or ()
                if own["split_index"] >= first
            )
        )
        for position, tree in enumerate(stored["oblivious_trees"])
    }


def tangled_codes(tangles: Tangles, moved: Sequence[int], points: Fed) -> dict[int, Array]:
    """For each tree whose statistics read a moved column, which points they cannot tell apart."""
    table = pd.DataFrame(points)
    columns = {position: table.iloc[:, position] for position in moved}
    sides: dict[tuple[int, float | None], Array] = {}
    for column, border in set().union(*tangles.values()):
        if column in columns and border is None:
            sides[column, border] = pd.factorize(columns[column])[0]
        elif column in columns:
            numbers = columns[column].to_numpy(np.float32)
            sides[column, border] = np.where(np.isnan(numbers), 2, numbers > np.float32(border))
    found = {tree: [sides[key] for key in own if key in sides] for tree, own in tangles.items()}
    return {
        tree: np.unique(own, axis=1, return_inverse=True)[1].ravel()
        for tree, own in found.items()
        if own
    }
