"""Reads the trees of an XGBoost model from its JSON, and what they show of `base_margin`."""

import json
from typing import Any

import numpy as np
import xgboost

from geom_ice.models.adapters.boosters import shifts_all_rows
from geom_ice.models.model import Fitted
from geom_ice.models.structures import NoShortcut, Tree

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


class FirstTree:
    """A model's first tree, and the intercept that it starts from if there is no `base_margin`."""

    def __init__(self, learner: dict[str, Any]) -> None:
        self.objective = learner["objective"]
        self.parameters = learner["learner_model_param"]
        self.means = np.ravel(json.loads(self.parameters["base_score"]))
        tree = forest_of(learner)["trees"][0]
        self.root_value = tree["base_weights"][0]
        # A tree with vector leaves may have no weights or gains.
        self.weights = np.array(tree.get("sum_hessian", [np.nan]))
        self.gains = np.array(tree.get("loss_changes", [np.nan]))

    def is_shifted(self) -> bool:
        """Whether it moves all rows together, although the intercept should be their mean."""
        name, mean = self.objective["name"], self.means[0]
        # The user may have set `base_score`, and a custom loss starts from 0.5.
        has_fixed_start = self.parameters["boost_from_average"] == "0" or mean == 0.5
        positive_weight = self.objective.get("reg_loss_param", {}).get("scale_pos_weight", 1)
        is_rebalanced = float(positive_weight) != 1
        # Before XGBoost 3.1, several targets share one intercept.
        is_shared = int(self.parameters["num_target"]) > len(self.means)
        if name not in STARTS_FROM_MEAN or has_fixed_start or is_rebalanced or is_shared:
            return False
        is_rounding = name == "reg:squarederror" and abs(self.root_value) < 1e-5 * abs(mean)
        if is_rounding or self.weighs_rows_at_mean():
            return False
        return shifts_all_rows(self.root_value, self.weights[0], self.gains)

    def is_centered(self) -> bool:
        """Whether the rows started from the right mean, as a calibrated `base_margin` does too."""
        return bool(self.weights[0] * self.root_value**2 <= 1e-6 * self.gains.max())

    def weighs_rows_at_mean(self) -> bool:
        """Whether each node's weight is a whole multiple of the weight of a row at the mean."""
        name, mean = self.objective["name"], self.means[0]
        if name == "count:poisson":
            max_step = self.objective["poisson_regression_param"]["max_delta_step"]
            row_weight = mean * np.exp(float(max_step))
        elif name in LOGISTIC:
            row_weight = mean * (1 - mean)
        else:
            return False
        # float32 cannot tell larger counts apart.
        counts = self.weights[self.weights < 20_000 * row_weight] / row_weight
        return len(counts) >= 3 and bool((np.abs(counts - counts.round()) < 0.01).all())
