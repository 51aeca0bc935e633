"""Reads the trees of a LightGBM model from its text."""

import re
from collections.abc import Iterable

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.boosters import shifts_all_rows
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.trees import Tree, set_bits

# The objectives whose initial margin is the link of the target's mean.
STARTS_FROM_MEAN = {"regression", "poisson", "gamma", "tweedie", "binary", "cross_entropy"}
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


def was_fitted_with_init_score(text: str, objective: str, n_rounds: int) -> bool:
    """Infer from the text of the first of a model's `n_rounds` whether it had `init_score`.

    Without one, the first tree includes the link of the target's mean, and is marked as not shrunk
    unless that is 0, as it is for balanced classes.
    """
    tree = _read_fields(text.split("\nTree=")[1])
    parameters = dict(re.findall(r"\[(\w+): (.*)\]", text))
    shrinkage = float(tree["shrinkage"])
    if parameters.get("boost_from_average") != "1" or parameters["boosting"] != "gbdt":
        return False
    # The parameters of a continued model do not describe its first tree.
    is_continued = n_rounds > int(parameters["num_iterations"])
    if shrinkage == 1 or is_continued or int(tree["num_leaves"]) < 2:
        return False
    if objective == "multiclass":  # no class has a log share of 0
        return True

    # A mean whose link is 0 leaves the rows in place, unless they are sampled or reweighted.
    factors = ["scale_pos_weight"]
    if int(parameters["bagging_freq"]):
        factors += ["bagging_fraction", "pos_bagging_fraction", "neg_bagging_fraction"]
    is_reweighted = any(float(parameters[name]) != 1 for name in factors)
    if objective not in STARTS_FROM_MEAN or is_reweighted or parameters["is_unbalance"] == "1":
        return False
    weights = _numbers(tree, "leaf_weight")
    root_value = np.average(_numbers(tree, "leaf_value"), weights=weights) / shrinkage
    return shifts_all_rows(root_value, weights.sum(), _numbers(tree, "split_gain"))
