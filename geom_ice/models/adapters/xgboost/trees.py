"""Reads the trees of an XGBoost model from its JSON."""

import json
from typing import Any

import numpy as np

from geom_ice.models.hooks import NoShortcut
from geom_ice.models.model import Fitted
from geom_ice.models.trees import Tree


def read_learner(booster: Fitted) -> dict[str, Any]:
    """Return a booster's model as parsed JSON."""
    return json.loads(booster.save_raw("json"))["learner"]


def forest_of(learner: dict[str, Any]) -> dict[str, Any]:
    """Return the part of the JSON that holds the trees, which DART nests one level deeper."""
    booster = learner["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


def read_trees(learner: dict[str, Any], n_rounds: int) -> list[Tree]:
    """Read the trees of the first `n_rounds` rounds."""
    forest = forest_of(learner)
    trees = forest["trees"][: forest["iteration_indptr"][n_rounds]]
    if int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
        raise NoShortcut("trees with vector leaves are not read")
    weights = learner["gradient_booster"].get("weight_drop", [1.0] * len(trees))
    return list(map(_read_tree, trees, weights, forest["tree_info"]))


def _read_tree(tree: dict[str, Any], weight: float, margin_position: int) -> Tree:
    left = np.array(tree["left_children"])
    right = np.array(tree["right_children"])
    missing_left = np.array(tree["default_left"], dtype=bool)
    # This is the threshold at a split, and the value at a leaf.
    conditions = np.array(tree["split_conditions"], dtype=np.float32).astype(float)

    # XGBoost lists the levels that go right, so categorical splits swap their children.
    nodes = tree["categories_nodes"]
    left[nodes], right[nodes] = right[nodes], left[nodes]
    missing_left[nodes] = ~missing_left[nodes]
    spans = zip(nodes, tree["categories_segments"], tree["categories_sizes"], strict=True)
    return Tree(
        left=left,
        right=right,
        column=tree["split_indices"],
        threshold=np.nextafter(conditions, -np.inf),  # XGBoost tests "less than"
        missing_left=missing_left,
        value=np.where(left < 0, conditions, 0)[:, None] * weight,
        first_margin=margin_position,
        left_levels={node: tree["categories"][start : start + size] for node, start, size in spans},
    )
