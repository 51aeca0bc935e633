"""Reads the margins of scikit-learn's linear and kernel models, and predicts from margins."""

from copy import copy
from functools import partial
from itertools import combinations

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.outputs import Predictor
from geom_ice.models.adapters.sklearn.steps import sklearn_name
from geom_ice.models.adapters.sklearn.traits import link_of
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.predictions import as_columns, as_dense, is_sparse
from geom_ice.models.structures import Additive, Gaussians, NoShortcut

# Linear models from outside `sklearn.linear_model`.
OTHER_LINEAR = {"LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR", "PLSRegression"}
SVMS = {"SVC", "NuSVC", "SVR", "NuSVR"}


def read_margins(estimator: Fitted) -> Additive | Gaussians | None:
    """Return the structure of a linear or a kernel model, and None for any other."""
    name = sklearn_name(estimator)
    if _is_linear(estimator):
        # A wide frame takes far longer to check than to multiply, so a copy is sent arrays.
        nameless = copy(estimator)
        vars(nameless).pop("feature_names_in_", None)
        return Additive(partial(_linear_margins, nameless))
    if name in SVMS and estimator.kernel == "rbf":
        return _read_svm(estimator)
    if name == "KernelRidge" and estimator.kernel == "rbf":
        gamma = estimator.gamma or 1 / estimator.n_features_in_
        centers = as_dense(estimator.X_fit_)
        weights = estimator.dual_coef_.reshape(len(centers), -1)
        return Gaussians(centers, scales=np.sqrt(gamma), weights=weights, base=0)
    if name == "GaussianProcessRegressor":
        return _read_gaussian_process(estimator)
    return None


def _is_linear(estimator: Fitted) -> bool:
    name = sklearn_name(estimator)
    if name in SVMS:
        is_regressor = len(getattr(estimator, "classes_", ())) == 0
        return estimator.kernel == "linear" and is_regressor
    if type(estimator).__module__.startswith("sklearn.linear_model"):
        return hasattr(estimator, "coef_")
    return name in OTHER_LINEAR


def _linear_margins(estimator: Fitted, X: ModelInput, offset: Array | None) -> Array:
    from sklearn import config_context

    X = X if is_sparse(X) else np.asarray(X)
    # An input that is not finite leaves a margin that is not, and that cell goes to the model.
    with config_context(assume_finite=True), np.errstate(invalid="ignore"):
        if hasattr(estimator, "classes_"):
            return np.reshape(estimator.decision_function(X), (X.shape[0], -1))
        predicted = np.reshape(estimator.predict(X), (X.shape[0], -1))
    return np.log(predicted) if link_of(estimator) == "log" else predicted


def _read_svm(svm: Fitted) -> Gaussians:
    duals = as_dense(svm._dual_coef_)
    weights = duals.T
    if hasattr(svm, "classes_"):
        # A classifier has a margin for each pair of classes, from the vectors of those two.
        classes = range(len(svm.classes_))
        vector_class = np.repeat(classes, svm.n_support_)
        by_pair = [
            np.select([vector_class == a, vector_class == b], [duals[b - 1], duals[a]])
            for a, b in combinations(classes, 2)
        ]
        weights = np.transpose(by_pair)
    centers = as_dense(svm.support_vectors_)
    return Gaussians(centers, scales=np.sqrt(svm._gamma), weights=weights, base=svm._intercept_)


def _read_gaussian_process(process: Fitted) -> Gaussians:
    """Read a process whose kernel has the form `constant * RBF + constant + white noise`."""
    scaled_kernels = []
    constant = 0.0
    for term in _operands(process.kernel_, "Sum"):
        amplitude = 1.0
        kernels = []
        for factor in _operands(term, "Product"):
            if sklearn_name(factor) == "ConstantKernel":
                amplitude *= factor.constant_value
            else:
                kernels.append(factor)
        if not kernels:
            constant += amplitude
        elif "WhiteKernel" not in map(sklearn_name, kernels):  # noise is 0 between different rows
            scaled_kernels += [(amplitude, kernel) for kernel in kernels]
    if [sklearn_name(kernel) for _, kernel in scaled_kernels] != ["RBF"]:
        raise NoShortcut("the kernel is not a single RBF")

    amplitude, rbf = scaled_kernels[0]
    centers = as_dense(process.X_train_)
    weights = process.alpha_.reshape(len(centers), -1) * process._y_train_std
    return Gaussians(
        centers,
        scales=np.sqrt(0.5) / np.asarray(rbf.length_scale),
        weights=amplitude * weights,
        base=process._y_train_mean + constant * weights.sum(axis=0),
    )


def _operands(kernel: Fitted, operator: str) -> list[Fitted]:
    """Flatten a nested "Sum" or "Product" of kernels."""
    if sklearn_name(kernel) != operator:
        return [kernel]
    return _operands(kernel.k1, operator) + _operands(kernel.k2, operator)


def predict_from_scores(classifier: Fitted, predictor: Predictor, scores: Array) -> Array:
    """Convert margins to predictions with the classifier's own code."""
    if sklearn_name(classifier) in SVMS:
        stand_in = _svm_on_scores(classifier)
    else:
        stand_in = copy(classifier)
        stand_in.decision_function = _as_decision_values
    is_finite = np.isfinite(scores).all(axis=1, keepdims=True)
    if is_finite.all():
        return as_columns(predictor(stand_in, scores), len(scores))
    return np.where(is_finite, predictor(stand_in, np.where(is_finite, scores, 0)), np.nan)


def _as_decision_values(scores: Array) -> Array:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _svm_on_scores(svm: Fitted) -> Fitted:
    """Build a linear SVM whose margin for each pair of classes is one of its inputs.

    libsvm then counts the votes and couples the probabilities, as it does for the real one.
    """
    n_classes = len(svm.classes_)
    first_class, second_class = np.triu_indices(n_classes, 1)
    n_pairs = len(first_class)
    linear = copy(svm)
    vars(linear).pop("feature_names_in_", None)
    linear.kernel = "linear"
    linear.n_features_in_ = n_pairs
    linear.shape_fit_ = (n_pairs, n_pairs)
    linear.support_vectors_ = np.eye(n_pairs)
    linear.support_ = np.arange(n_pairs, dtype=np.int32)
    linear._sparse = False
    linear._n_support = np.bincount(first_class, minlength=n_classes).astype(np.int32)
    linear._dual_coef_ = np.ascontiguousarray(np.eye(n_classes - 1)[:, second_class - 1])
    linear._intercept_ = np.zeros(n_pairs)
    return linear
