"""Reads the trees of a LightGBM model from its text."""

import re

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.boosters import moves_the_start
from geom_ice.models.model import NoShortcut
from geom_ice.models.trees import Tree, set_bits

FROM_THE_MEAN = {
    "regression",
    "poisson",
    "gamma",
    "tweedie",
    "binary",
    "cross_entropy",
    "multiclass",
}


def read_fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def read_lightgbm_tree(fields: dict[str, str], weight: float, first_sum: int) -> Tree:
    def numbers(name: str, kind: type = int) -> Array:
        return np.array(fields.get(name, "").split(), dtype=kind)

    decision, threshold = numbers("decision_type"), numbers("threshold", float)
    is_categorical, missing_type = decision & 1 == 1, decision >> 2
    if fields.get("is_linear") == "1" or (missing_type == 1).any():
        raise NoShortcut("linear trees and zero_as_missing are not read")
    # A split that met no missing value in training reads one as zero.
    missing_left = np.where(missing_type == 0, threshold >= 0, decision & 2 == 2) & ~is_categorical
    bounds, words = numbers("cat_boundaries"), numbers("cat_threshold").tolist()
    sets = {node: int(threshold[node]) for node in np.flatnonzero(is_categorical).tolist()}
    leaves = numbers("leaf_value", float)

    def with_leaves(splits: Array, fill: int = 0) -> Array:
        return np.concatenate([splits, np.full(len(leaves), fill)])

    # Leaves are numbered apart, as ~0, ~1, ...; here they follow the splits.
    left, right = (
        with_leaves(np.where(child < 0, len(decision) + ~child, child), -1)
        for child in (numbers("left_child"), numbers("right_child"))
    )
    return Tree(
        left,
        right,
        with_leaves(numbers("split_feature")),
        with_leaves(threshold),
        with_leaves(missing_left),
        np.concatenate([np.zeros(len(decision)), leaves * weight])[:, None],
        first_sum,
        {node: set_bits(words[bounds[i] : bounds[i + 1]]) for node, i in sets.items()},
    )


def starts_from_init_score(text: str, objective: str) -> bool:
    """Whether it is certain, from a model's text up to its first round, that it had `init_score`.

    Without one, the first tree carries the link of the target's mean and is marked as not shrunk,
    unless that link is 0.
    """
    tree, params = read_fields(text.split("\nTree=")[1]), dict(re.findall(r"\[(\w+): (.*)\]", text))
    starts_from_mean = objective in FROM_THE_MEAN and params.get("boost_from_average") == "1"
    if not starts_from_mean or params["boosting"] == "rf" or int(tree["num_leaves"]) < 2:
        return False
    values, weights, counts, gains = (
        np.array(tree[name].split(), dtype=float)
        for name in ("leaf_value", "leaf_weight", "leaf_count", "split_gain")
    )
    shrinkage, rate = float(tree["shrinkage"]), float(params["learning_rate"])
    root = np.average(values, weights=weights)
    if params["boosting"] == "dart":
        # Dropping trees shrinks them further. The gains tell how far the leaves really shrank.
        shrunk = np.sqrt(weights @ (values - root) ** 2 / gains.sum())
        if rate > 0.5 or shrunk / shrinkage < (1 + rate) / 2:
            return False
    elif shrinkage == 1:
        return False
    if objective == "multiclass":  # no class has a log share of 0
        return True
    # From one start for all, each row of a Poisson model has the same weight in the first tree.
    if objective == "poisson" and np.ptp(weights / counts) > 1e-3 * np.mean(weights / counts):
        return True
    is_rebalanced = params["is_unbalance"] == "1" or float(params["scale_pos_weight"]) != 1
    return not is_rebalanced and moves_the_start(
        root / shrinkage, weights.sum(), counts.sum(), gains
    )
