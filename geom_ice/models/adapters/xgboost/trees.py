"""Reads the trees of an XGBoost model from its JSON."""

import json
import sys
from typing import Any

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.boosters import moves_the_start
from geom_ice.models.trees import Tree

FROM_THE_MEAN = (
    "reg:squarederror",
    "count:poisson",
    "reg:gamma",
    "reg:tweedie",
    "binary:logistic",
    "reg:logistic",
)


def read_xgboost_tree(stored: dict[str, Any], weight: float, first_sum: int) -> Tree:
    left, right = np.array(stored["left_children"]), np.array(stored["right_children"])
    missing_left = np.array(stored["default_left"], dtype=bool)
    conditions = np.array(stored["split_conditions"], dtype=np.float32).astype(float)
    # XGBoost lists the levels that go right, so those nodes change sides.
    nodes = stored["categories_nodes"]
    left[nodes], right[nodes], missing_left[nodes] = right[nodes], left[nodes], ~missing_left[nodes]
    spans = zip(nodes, stored["categories_segments"], stored["categories_sizes"], strict=True)
    return Tree(
        left,
        right,
        stored["split_indices"],
        np.nextafter(conditions, -np.inf),  # its test is "less than"
        missing_left,
        np.where(left < 0, conditions, 0)[:, None] * weight,
        first_sum,
        {node: stored["categories"][start : start + size] for node, start, size in spans},
    )


def starts_from_base_margin(learner: dict[str, Any], may_be_calibrated: bool) -> bool | None:
    """Whether a model was fitted with `base_margin`, from its first round; None if that is unclear.

    A margin that already fits the target's mean leaves the trace of no margin at all. It can only
    be meant if the offset given is a column, which is what `may_be_calibrated` says.
    """
    objective, sizes = learner["objective"], learner["learner_model_param"]
    booster = learner["gradient_booster"]
    tree = booster.get("gbtree", booster)["model"]["trees"][0]
    mean = np.ravel(json.loads(sizes["base_score"]))[0]
    weights, gains = np.array(tree["sum_hessian"]), np.array(tree["loss_changes"])
    if _counts_rows(objective, mean, weights):
        return False
    root = tree["base_weights"][0]
    if weights[0] * root**2 <= 1e-6 * gains.max():
        return None if may_be_calibrated else False
    # Before 3.0, only squared error started from the mean itself. A custom loss starts from 0.5.
    is_recent = int(sys.modules["xgboost"].__version__.split(".")[0]) >= 3
    from_mean = objective["name"] in (FROM_THE_MEAN if is_recent else FROM_THE_MEAN[:1])
    is_rebalanced = float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1)) != 1
    is_own_start = sizes["boost_from_average"] == "0" or mean == 0.5
    if (
        from_mean
        and not is_rebalanced
        and not is_own_start
        and moves_the_start(root, weights[0], weights[0], gains)
    ):
        return True
    return None


def _counts_rows(objective: dict[str, Any], mean: float, weights: Array) -> bool:
    """Whether each node's weight is a whole number of rows that all started from the mean."""
    if objective["name"] == "count:poisson":
        each = mean * np.exp(float(objective["poisson_regression_param"]["max_delta_step"]))
    elif objective["name"] in ("binary:logistic", "reg:logistic"):
        each = mean * (1 - mean)
    else:
        return False
    counts = weights[weights < 20_000 * each] / each  # float32 cannot tell larger counts apart
    return len(counts) >= 3 and bool((np.abs(counts - counts.round()) < 0.01).all())
