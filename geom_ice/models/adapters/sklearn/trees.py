"""Reads scikit-learn's trees, forests and boosted trees."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.steps import sklearn_name
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.structures import Ensemble, NoShortcut, Tree, set_bits

FAMILIES = {
    **dict.fromkeys(["DecisionTreeRegressor", "DecisionTreeClassifier"], "tree"),
    **dict.fromkeys(["ExtraTreeRegressor", "ExtraTreeClassifier"], "tree"),
    **dict.fromkeys(["RandomForestRegressor", "RandomForestClassifier"], "forest"),
    **dict.fromkeys(["ExtraTreesRegressor", "ExtraTreesClassifier"], "forest"),
    **dict.fromkeys(["GradientBoostingRegressor", "GradientBoostingClassifier"], "boosting"),
    **dict.fromkeys(["BaggingRegressor", "BaggingClassifier"], "bagging"),
    "HistGradientBoostingRegressor": "histogram",
    "HistGradientBoostingClassifier": "histogram",
    "AdaBoostClassifier": "votes",
    "AdaBoostRegressor": "median",
}


def tree_family(estimator: Fitted) -> str | None:
    """Return the family of a tree model, or None for any other estimator or a subclass."""
    family = FAMILIES.get(sklearn_name(estimator))
    takes_any_member = family in ("bagging", "votes", "median")
    if takes_any_member and tree_family(getattr(estimator, "estimator_", None)) != "tree":
        return None
    return family


def sums_margins(estimator: Fitted) -> bool:
    """Whether the trees add up to a margin, rather than average to the prediction."""
    return tree_family(estimator) in ("boosting", "histogram", "votes")


def count_trees(estimator: Fitted) -> int:
    """Count the trees that `read_trees` would read. Other models have none."""
    match tree_family(estimator):
        case "tree":
            return 1
        case "forest" | "bagging" | "votes" | "median":
            return len(estimator.estimators_)
        case "boosting":
            return estimator.estimators_.size
        case "histogram":
            return estimator.n_iter_ * estimator.n_trees_per_iteration_
    return 0


def read_trees(estimator: Fitted) -> Ensemble:
    """Read the trees of a model for which `count_trees` is positive."""
    match tree_family(estimator):
        case "histogram":
            return _read_histogram_boosting(estimator)
        case "boosting":
            return _read_boosting(estimator)
        case "median":  # a median needs each tree's value, so each has a margin to itself
            members = enumerate(estimator.estimators_)
            trees = [read_tree(member, _node_values(member), i) for i, member in members]
            return Ensemble(trees, np.zeros(len(trees)), as_float32)
        case "bagging":
            trees = _read_bagging(estimator)
        case "votes":
            trees = _read_votes(estimator)
        case _:
            trees = _read_forest(estimator)
    return Ensemble(trees, np.zeros(trees[0].value.shape[1]), as_float32)


def read_tree(member: Fitted, values: Array, margin_position: int = 0) -> Tree:
    """Read a fitted tree's splits, and give its nodes these (nodes, margins) values."""
    tree = member.tree_
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        column=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left,
        value=values,
        first_margin=margin_position,
    )


def as_float32(X: ModelInput) -> Array:
    """Convert prepared rows to the numbers that scikit-learn's trees compare."""
    if isinstance(X, pd.DataFrame):  # it may have nullable columns
        X = X.astype("float32")
    return np.asarray(X, dtype=np.float32)


def _node_values(member: Fitted) -> Array:
    return member.tree_.value.reshape(member.tree_.node_count, -1)


def _read_forest(estimator: Fitted) -> list[Tree]:
    if hasattr(estimator, "classes_") and estimator.n_outputs_ > 1:
        raise NoShortcut("trees with several class targets are not read")
    members = getattr(estimator, "estimators_", [estimator])
    return [read_tree(member, _node_values(member) / len(members)) for member in members]


def _read_bagging(bagging: Fitted) -> list[Tree]:
    trees = []
    for member, columns in zip(bagging.estimators_, bagging.estimators_features_, strict=True):
        values = _node_values(member) / len(bagging.estimators_)
        if hasattr(bagging, "n_classes_"):  # a member's sample may have lacked a class
            values = values @ np.eye(bagging.n_classes_)[member.classes_]
        tree = read_tree(member, values)
        trees.append(replace(tree, column=columns[member.tree_.feature.clip(0)]))
    return trees


def _read_votes(booster: Fitted) -> list[Tree]:
    """Read AdaBoost, whose members add their weight to one class and take it from the others."""
    n_classes = booster.n_classes_
    weights = booster.estimator_weights_ / booster.estimator_weights_.sum()
    trees = []
    for member, weight in zip(booster.estimators_, weights, strict=False):
        winner = member.classes_[_node_values(member).argmax(axis=1)]
        votes = weight * np.where(winner[:, None] == booster.classes_, 1, -1 / (n_classes - 1))
        if n_classes == 2:  # the one margin is the second class's votes minus the first's
            votes = 2 * votes[:, 1:]
        trees.append(read_tree(member, votes))
    return trees


def _read_boosting(booster: Fitted) -> Ensemble:
    if booster.init not in (None, "zero"):
        raise NoShortcut("the boosting starts from another model")
    scale = 2 if booster.loss == "exponential" else 1  # that loss sums half log-odds
    trees = [
        read_tree(member, scale * booster.learning_rate * _node_values(member), position)
        for stage in booster.estimators_
        for position, member in enumerate(stage)
    ]
    base = booster._raw_predict_init(np.zeros((1, booster.n_features_in_)))
    return Ensemble(trees, scale * base, as_float32)


def _read_histogram_boosting(booster: Fitted) -> Ensemble:
    trees = [
        _read_histogram_tree(predictor, position)
        for stage in booster._predictors
        for position, predictor in enumerate(stage)
    ]
    encode = partial(booster._preprocess_X, reset=False)
    return Ensemble(trees, booster._baseline_prediction, encode)


def _read_histogram_tree(predictor: Fitted, margin_position: int) -> Tree:
    nodes = predictor.nodes
    bitsets = predictor.raw_left_cat_bitsets
    categorical = np.flatnonzero(nodes["is_categorical"]).tolist()
    return Tree(
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        right=nodes["right"],
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        value=nodes["value"][:, None],
        first_margin=margin_position,
        left_levels={i: set_bits(bitsets[nodes["bitset_idx"][i]].tolist()) for i in categorical},
    )


def from_sums(estimator: Fitted, sums: Array) -> Array:
    """Convert the sums of trees to predictions, for a model that has no link."""
    if tree_family(estimator) == "median":
        return _weighted_median(sums, estimator.estimator_weights_[: sums.shape[1]])
    if hasattr(estimator, "classes_"):
        # Remove rounding errors at 0, because wrappers divide by any probability that is not 0.
        return np.where(np.abs(sums) < 1e-12, 0, sums)
    return sums


def _weighted_median(values: Array, weights: Array) -> Array:
    """Compute the weighted median of each row, as a column."""
    # Neighboring points mostly reach the same leaves. Sorting each run of equal rows only once
    # is over twice as fast.
    starts_run = np.r_[True, (values[1:] != values[:-1]).any(axis=1)]
    distinct = values[starts_run]
    order = np.argsort(distinct, axis=1)
    cumulative = weights[order].cumsum(axis=1)
    middle = (cumulative >= 0.5 * cumulative[:, -1:]).argmax(axis=1)
    rows = np.arange(len(distinct))
    medians = distinct[rows, order[rows, middle]]
    return medians[starts_run.cumsum() - 1, None]
