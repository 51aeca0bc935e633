"""The margins of scikit-learn's linear and kernel models, and the way from them to predictions."""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import combinations

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.outputs import Reading
from geom_ice.models.adapters.sklearn.steps import kind
from geom_ice.models.adapters.sklearn.traits import link_of
from geom_ice.models.model import Fed, Fitted, NoShortcut
from geom_ice.models.predictions import as_columns, as_dense
from geom_ice.models.structures import Additive, Gaussians

OTHER_LINEAR = {"LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR", "PLSRegression"}
SUPPORT_VECTORS = {"SVC", "NuSVC", "SVR", "NuSVR"}


def is_linear(estimator: Fitted) -> bool:
    """Whether its scores, or its predictions on the link scale, are linear in what it is fed."""
    if kind(estimator) in SUPPORT_VECTORS:
        return estimator.kernel == "linear" and len(getattr(estimator, "classes_", ())) == 0
    is_of_module = type(estimator).__module__.startswith("sklearn.linear_model")
    return kind(estimator) in OTHER_LINEAR or (is_of_module and hasattr(estimator, "coef_"))


def read_margins(estimator: Fitted) -> Additive | Gaussians | None:
    """The structure of a linear or a kernel model; None for others."""
    name = kind(estimator)
    if is_linear(estimator):
        return Additive(partial(_linear_margins, estimator))
    if name in SUPPORT_VECTORS and estimator.kernel == "rbf":
        return _support_vectors(estimator)
    if name == "KernelRidge" and estimator.kernel == "rbf":
        gamma = estimator.gamma or 1 / estimator.n_features_in_
        centres = as_dense(estimator.X_fit_)
        return Gaussians(centres, np.sqrt(gamma), estimator.dual_coef_.reshape(len(centres), -1), 0)
    if name == "GaussianProcessRegressor":
        return _gaussian_process(estimator)
    return None


def _linear_margins(estimator: Fitted, fed: Fed, offset: Array | None) -> Array:
    if hasattr(estimator, "classes_"):
        return np.reshape(estimator.decision_function(fed), (fed.shape[0], -1))
    predicted = np.reshape(estimator.predict(fed), (fed.shape[0], -1))
    return np.log(predicted) if link_of(estimator) == "log" else predicted


def _support_vectors(machine: Fitted) -> Gaussians:
    """A classifier has a margin for each pair of classes, from the vectors of those two."""
    centres, duals = as_dense(machine.support_vectors_), as_dense(machine._dual_coef_)
    weights = duals.T
    if hasattr(machine, "classes_"):
        owner = np.repeat(np.arange(len(machine.classes_)), machine.n_support_)
        pairs = combinations(range(len(machine.classes_)), 2)
        weights = np.transpose(
            [(owner == a) * duals[b - 1] + (owner == b) * duals[a] for a, b in pairs]
        )
    return Gaussians(centres, np.sqrt(machine._gamma), weights, machine._intercept_)


def _gaussian_process(process: Fitted) -> Gaussians:
    """Kernels of the form `constant * RBF + constant + white noise`."""
    shapes, constant = [], 0.0
    for term in _operands(process.kernel_, "Sum"):
        factors = _operands(term, "Product")
        size = np.prod([own.constant_value for own in factors if kind(own) == "ConstantKernel"])
        others = [own for own in factors if kind(own) != "ConstantKernel"]
        if not others:
            constant += size
        elif "WhiteKernel" not in map(kind, others):  # noise is 0 between different rows
            shapes += [(size, own) for own in others]
    if [kind(shape) for _, shape in shapes] != ["RBF"]:
        raise NoShortcut("the kernel is not a single RBF")
    ((size, shape),) = shapes
    centres = as_dense(process.X_train_)
    weights = process.alpha_.reshape(len(centres), -1) * process._y_train_std
    base = process._y_train_mean + constant * weights.sum(axis=0)
    return Gaussians(centres, np.sqrt(0.5) / np.asarray(shape.length_scale), size * weights, base)


def _operands(kernel: Fitted, operator: str) -> list[Fitted]:
    if kind(kernel) != operator:
        return [kernel]
    return _operands(kernel.k1, operator) + _operands(kernel.k2, operator)


def from_scores(classifier: Fitted, read: Reading, scores: Array) -> Array:
    """What a classifier's own code makes of its margins."""
    is_machine = kind(classifier) in SUPPORT_VECTORS
    told: Callable[[Fitted], Fitted] = _machine_on_scores if is_machine else _classifier_on_scores
    known = np.isfinite(scores).all(axis=1, keepdims=True)
    if known.all():
        return as_columns(read(told(classifier), scores), len(scores))
    return np.where(known, read(told(classifier), np.where(known, scores, 0)), np.nan)


def _classifier_on_scores(classifier: Fitted) -> Fitted:
    copied = copy(classifier)
    copied.decision_function = lambda scores: scores[:, 0] if scores.shape[1] == 1 else scores
    return copied


def _machine_on_scores(machine: Fitted) -> Fitted:
    """A linear machine whose margin for each pair of classes is one of its inputs.

    libsvm then counts the votes and couples the probabilities, as it does for the real one.
    """
    count, copied = len(machine.classes_), copy(machine)
    first, second = np.triu_indices(count, 1)
    vars(copied).pop("feature_names_in_", None)
    copied.kernel, copied._sparse, copied.n_features_in_ = "linear", False, len(first)
    copied.support_vectors_, copied.shape_fit_ = np.eye(len(first)), (len(first), len(first))
    copied.support_ = np.arange(len(first), dtype=np.int32)
    copied._n_support = np.bincount(first, minlength=count).astype(np.int32)
    copied._dual_coef_ = np.ascontiguousarray(np.eye(count - 1)[:, second - 1])
    copied._intercept_ = np.zeros(len(first))
    return copied
