"""Reads scikit-learn's trees, forests and boosted trees."""

from functools import partial

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fed, Fitted, NoShortcut
from geom_ice.models.trees import Ensemble, Tree, set_bits


def _family(estimator: Fitted) -> str | None:
    """The kind of tree model. A subclass may predict otherwise, so has none."""
    if not type(estimator).__module__.startswith(("sklearn.tree", "sklearn.ensemble")):
        return None
    from sklearn import ensemble, tree

    families = {
        "tree": (tree.DecisionTreeRegressor, tree.DecisionTreeClassifier),
        "forest": (
            ensemble.RandomForestRegressor,
            ensemble.RandomForestClassifier,
            ensemble.ExtraTreesRegressor,
            ensemble.ExtraTreesClassifier,
        ),
        "boosting": (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier),
        "histogram": (
            ensemble.HistGradientBoostingRegressor,
            ensemble.HistGradientBoostingClassifier,
        ),
        "bag": (ensemble.BaggingRegressor, ensemble.BaggingClassifier),
        "votes": ensemble.AdaBoostClassifier,
        "median": ensemble.AdaBoostRegressor,
    }
    found = next((name for name, kinds in families.items() if isinstance(estimator, kinds)), None)
    takes_any_member = found in ("bag", "votes", "median")
    if takes_any_member and _family(getattr(estimator, "estimator_", None)) != "tree":
        return None
    return found


def is_tree_model(estimator: Fitted) -> bool:
    """Whether it is a tree, a forest or boosted trees, fitted or not."""
    return _family(estimator) is not None


def sums_margins(estimator: Fitted) -> bool:
    """Whether the trees add up to a margin, rather than average to the prediction."""
    return _family(estimator) in ("boosting", "histogram", "votes")


def count_trees(estimator: Fitted) -> int:
    """How many trees `read_trees` would find; 0 for other models."""
    match _family(estimator):
        case "tree":
            return 1
        case "forest" | "bag" | "votes" | "median":
            return len(estimator.estimators_)
        case "boosting":
            return estimator.estimators_.size
        case "histogram":
            return estimator.n_iter_ * estimator.n_trees_per_iteration_
    return 0


def read_trees(estimator: Fitted) -> Ensemble:
    """The trees of a model for which `count_trees` is positive."""
    readers = {
        "histogram": _read_histogram_boosting,
        "boosting": _read_boosting,
        "bag": _read_bag,
        "votes": _read_votes,
        "median": _read_apart,
    }
    return readers.get(str(_family(estimator)), _read_forest)(estimator)


def _read_forest(estimator: Fitted) -> Ensemble:
    if hasattr(estimator, "classes_") and estimator.n_outputs_ > 1:
        raise NoShortcut("trees with several class targets are not read")
    members = getattr(estimator, "estimators_", [estimator])
    trees = [read_tree(member, _leaves(member) / len(members)) for member in members]
    return Ensemble(trees, np.zeros(trees[0].value.shape[1]), as_float32)


def from_sums(estimator: Fitted, sums: Array) -> Array:
    """Predictions from the sums of trees that do not add up to a margin."""
    if _family(estimator) == "median":
        return _weighted_median(sums, estimator.estimator_weights_[: sums.shape[1]])
    if hasattr(estimator, "classes_"):  # wrappers divide by a chance unless it is exactly 0
        return np.where(np.abs(sums) < 1e-12, 0, sums)
    return sums


def _weighted_median(values: Array, weights: Array) -> Array:
    # Neighbouring points mostly reach the same leaves, and sorting is slow.
    changes = np.r_[True, (values[1:] != values[:-1]).any(axis=1)]
    distinct = values[changes]
    order = np.argsort(distinct, axis=1)
    running = weights[order].cumsum(axis=1)
    middle = (running >= 0.5 * running[:, -1:]).argmax(axis=1)
    each = np.arange(len(distinct))
    return distinct[each, order[each, middle]][changes.cumsum() - 1, None]


def _read_bag(bag: Fitted) -> Ensemble:
    trees, width = [], getattr(bag, "n_classes_", None)
    for member, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        values = _leaves(member) / len(bag.estimators_)
        if width is not None:  # a member may have missed a class
            values = values @ np.eye(width)[member.classes_]
        trees.append(read_tree(member, values))
        trees[-1].column = columns[member.tree_.feature.clip(0)]
    return Ensemble(trees, np.zeros(trees[0].value.shape[1]), as_float32)


def _read_votes(booster: Fitted) -> Ensemble:
    """AdaBoost's scores: a member gives its weight to one class, and takes it from the others."""
    trees, count = [], booster.n_classes_
    weights = booster.estimator_weights_ / booster.estimator_weights_.sum()
    for member, weight in zip(booster.estimators_, weights, strict=False):
        chosen = member.classes_[_leaves(member).argmax(axis=1)]
        votes = weight * np.where(chosen[:, None] == booster.classes_, 1, -1 / (count - 1))
        trees.append(read_tree(member, 2 * votes[:, 1:] if count == 2 else votes))
    return Ensemble(trees, np.zeros(trees[0].value.shape[1]), as_float32)


def _read_apart(booster: Fitted) -> Ensemble:
    """Each tree has a sum of its own."""
    trees = [read_tree(own, _leaves(own), i) for i, own in enumerate(booster.estimators_)]
    return Ensemble(trees, np.zeros(len(trees)), as_float32)


def as_float32(fed: Fed) -> Array:
    """The numbers that scikit-learn's trees compare."""
    return np.asarray(fed.astype("float32") if hasattr(fed, "iloc") else fed, dtype=np.float32)


def _leaves(member: Fitted) -> Array:
    return member.tree_.value.reshape(member.tree_.node_count, -1)


def read_tree(member: Fitted, values: Array, first_sum: int = 0) -> Tree:
    """A fitted tree's splits, with these (nodes, sums) as its values."""
    tree = member.tree_
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        values,
        first_sum,
    )


def _read_boosting(estimator: Fitted) -> Ensemble:
    if estimator.init not in (None, "zero"):
        raise NoShortcut("the boosting starts from another model")
    # Exponential loss sums half log-odds.
    factor = 2 if estimator.loss == "exponential" else 1
    trees = [
        read_tree(member, factor * estimator.learning_rate * _leaves(member), position)
        for stage in estimator.estimators_
        for position, member in enumerate(stage)
    ]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))
    return Ensemble(trees, factor * base, as_float32)


def _read_histogram_boosting(estimator: Fitted) -> Ensemble:
    trees = []
    for stage in estimator._predictors:
        for position, predictor in enumerate(stage):
            nodes, sets = predictor.nodes, predictor.raw_left_cat_bitsets
            categorical = np.flatnonzero(nodes["is_categorical"]).tolist()
            trees.append(
                Tree(
                    np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
                    nodes["right"],
                    nodes["feature_idx"],
                    nodes["num_threshold"],
                    nodes["missing_go_to_left"],
                    nodes["value"][:, None],
                    position,
                    {i: set_bits(sets[nodes["bitset_idx"][i]].tolist()) for i in categorical},
                )
            )
    encode = partial(estimator._preprocess_X, reset=False)
    return Ensemble(trees, estimator._baseline_prediction, encode)
