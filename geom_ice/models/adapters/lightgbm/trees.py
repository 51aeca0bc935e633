"""Reads the trees of a LightGBM model from its text."""

import re
from collections.abc import Iterable

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.boosters import first_tree_shifts_mean
from geom_ice.models.model import NoShortcut
from geom_ice.models.trees import Tree, set_bits

# The objectives whose initial margin is the link of the target's mean.
STARTS_FROM_MEAN = {
    "regression",
    "poisson",
    "gamma",
    "tweedie",
    "binary",
    "cross_entropy",
    "multiclass",
}
# A split's `decision_type` holds two flags, and above them the kind of value that is missing.
CATEGORICAL_FLAG = 1
DEFAULT_LEFT_FLAG = 2
NONE_MISSING = 0
ZERO_MISSING = 1


def read_header(text: str) -> dict[str, str]:
    """Read the fields that come before the first tree."""
    return _read_fields(text.split("\nTree=")[0])


def read_trees(text: str, weight: float, n_margins: int) -> list[Tree]:
    """Read every tree, with its values multiplied by `weight`."""
    blocks = text.split("end of trees")[0].split("\nTree=")[1:]
    return [
        _read_tree(_read_fields(block), weight, position % n_margins)
        for position, block in enumerate(blocks)
    ]


def _read_fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def _numbers(fields: dict[str, str], name: str, dtype: type = float) -> Array:
    return np.array(fields.get(name, "").split(), dtype=dtype)


def _read_tree(fields: dict[str, str], weight: float, margin_position: int) -> Tree:
    decision = _numbers(fields, "decision_type", int)
    missing_type = decision >> 2
    if fields.get("is_linear") == "1" or (missing_type == ZERO_MISSING).any():
        raise NoShortcut("linear trees and zero_as_missing are not read")
    is_categorical = (decision & CATEGORICAL_FLAG) > 0
    default_left = (decision & DEFAULT_LEFT_FLAG) > 0
    threshold = _numbers(fields, "threshold")
    # A split that saw no missing value in training treats one as zero.
    missing_left = np.where(missing_type == NONE_MISSING, threshold >= 0, default_left)

    # The threshold of a categorical split is the index of its bit set.
    bounds = _numbers(fields, "cat_boundaries", int)
    words = _numbers(fields, "cat_threshold", int).tolist()
    left_levels: dict[int, Iterable[int]] = {}
    for node in np.flatnonzero(is_categorical).tolist():
        index = int(threshold[node])
        left_levels[node] = set_bits(words[bounds[index] : bounds[index + 1]])

    # LightGBM numbers its leaves separately, as ~0, ~1, ... Here they follow the splits.
    n_splits = len(decision)
    leaf_values = _numbers(fields, "leaf_value")

    def pad(splits: Array, fill: int = 0) -> Array:
        return np.concatenate([splits, np.full(len(leaf_values), fill)])

    def children(name: str) -> Array:
        child = _numbers(fields, name, int)
        return pad(np.where(child < 0, n_splits + ~child, child), fill=-1)

    return Tree(
        left=children("left_child"),
        right=children("right_child"),
        column=pad(_numbers(fields, "split_feature", int)),
        threshold=pad(threshold),
        missing_left=pad(missing_left & ~is_categorical),
        value=np.concatenate([np.zeros(n_splits), leaf_values * weight])[:, None],
        first_margin=margin_position,
        left_levels=left_levels,
    )


def was_fitted_with_init_score(text: str, objective: str) -> bool:
    """Infer from the text of a model's first round whether it had `init_score`.

    Without one, the first tree includes the link of the target's mean, and is marked as not shrunk
    unless that is 0.
    """
    tree = _read_fields(text.split("\nTree=")[1])
    parameters = dict(re.findall(r"\[(\w+): (.*)\]", text))
    starts_from_mean = objective in STARTS_FROM_MEAN and parameters.get("boost_from_average") == "1"
    if not starts_from_mean or parameters["boosting"] == "rf" or int(tree["num_leaves"]) < 2:
        return False
    values = _numbers(tree, "leaf_value")
    weights = _numbers(tree, "leaf_weight")
    counts = _numbers(tree, "leaf_count")
    gains = _numbers(tree, "split_gain")
    shrinkage = float(tree["shrinkage"])
    root_value = np.average(values, weights=weights)
    if parameters["boosting"] == "dart":
        # Dropping trees shrinks them further. The gains show how far the leaves really shrank.
        rate = float(parameters["learning_rate"])
        true_shrinkage = np.sqrt(weights @ (values - root_value) ** 2 / gains.sum())
        if rate > 0.5 or true_shrinkage / shrinkage < (1 + rate) / 2:
            return False
    elif shrinkage == 1:
        return False
    if objective == "multiclass":  # no class has a log share of 0
        return True
    # If all rows of a Poisson model start from one value, they have equal weights.
    if objective == "poisson" and np.ptp(weights / counts) > 1e-3 * np.mean(weights / counts):
        return True
    if parameters["is_unbalance"] == "1" or float(parameters["scale_pos_weight"]) != 1:
        return False
    return first_tree_shifts_mean(root_value / shrinkage, weights.sum(), counts.sum(), gains)
