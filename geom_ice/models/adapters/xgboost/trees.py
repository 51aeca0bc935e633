"""Reads the trees of an XGBoost model from its JSON."""

import json
from typing import Any

import numpy as np
import xgboost

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.boosters import first_tree_shifts_mean
from geom_ice.models.model import Fitted, NoShortcut
from geom_ice.models.trees import Tree

LOGISTIC = {"binary:logistic", "reg:logistic"}
# The objectives whose intercept is the target's mean. XGBoost 3.0 added most of them.
STARTS_FROM_MEAN = {"reg:squarederror"}
if int(xgboost.__version__.split(".")[0]) >= 3:
    STARTS_FROM_MEAN |= {"count:poisson", "reg:gamma", "reg:tweedie", *LOGISTIC}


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


def was_fitted_with_base_margin(learner: dict[str, Any], *, may_be_calibrated: bool) -> bool | None:
    """Infer from its first tree whether a model had `base_margin`, or return None if unclear.

    A calibrated `base_margin`, which already fits the target's mean, looks the same as none.
    """
    objective = learner["objective"]
    parameters = learner["learner_model_param"]
    mean = np.ravel(json.loads(parameters["base_score"]))[0]
    tree = forest_of(learner)["trees"][0]
    weights = np.array(tree["sum_hessian"])
    gains = np.array(tree["loss_changes"])
    root_value = tree["base_weights"][0]
    if _all_rows_start_from_mean(objective, mean, weights):
        return False
    if weights[0] * root_value**2 <= 1e-6 * gains.max():
        return None if may_be_calibrated else False

    is_rebalanced = float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1)) != 1
    # The user may have set `base_score`, and a custom loss starts from 0.5.
    has_fixed_start = parameters["boost_from_average"] == "0" or mean == 0.5
    if objective["name"] not in STARTS_FROM_MEAN or is_rebalanced or has_fixed_start:
        return None
    return True if first_tree_shifts_mean(root_value, weights[0], weights[0], gains) else None


def _all_rows_start_from_mean(objective: dict[str, Any], mean: float, weights: Array) -> bool:
    """Whether each node's weight is a whole multiple of the weight of a row at the mean."""
    if objective["name"] == "count:poisson":
        row_weight = mean * np.exp(float(objective["poisson_regression_param"]["max_delta_step"]))
    elif objective["name"] in LOGISTIC:
        row_weight = mean * (1 - mean)
    else:
        return False
    # float32 cannot tell larger counts apart.
    counts = weights[weights < 20_000 * row_weight] / row_weight
    return len(counts) >= 3 and bool((np.abs(counts - counts.round()) < 0.01).all())
