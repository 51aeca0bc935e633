"""Describes the outputs of an estimator, and chooses the method that predicts them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, indicators
from geom_ice.models.adapters.sklearn.steps import flatten_wrappers
from geom_ice.models.adapters.sklearn.traits import link_of, nested_estimators, quantile_of, role_of
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.outputs import (
    CLASS_SHARE,
    LOG_ODDS,
    MARGIN,
    PROBABILITY,
    Output,
    Quantity,
    class_outputs,
    numbered_outputs,
    on_link_scale,
    quantile_outputs,
)
from geom_ice.models.predictions import as_columns, both_classes, inverse_link, is_text

# Computes (rows, outputs) from an estimator and its input.
Predictor = Callable[[Fitted, ModelInput], Array]
# Returns a fresh copy of a few rows, because an estimator may write into its input.
Trial = Callable[[], ModelInput]

CLUSTER_SHARE = Quantity("share in each cluster", ["share in {target}"], limits=(0, 1))
OUTLIER_SCORE = Quantity("anomaly score (below 0 is an outlier)")
OUTLIER_SHARE = Quantity("share predicted as outliers", limits=(0, 1))


def describe_outputs(model: Model, trial: Trial, regression_quantity: Quantity) -> Predictor:
    """Set a model's outputs and response, and return the function that predicts them."""
    last_step = flatten_wrappers(model.fitted)[-1]
    role = role_of(last_step)
    if role == "clusterer":
        # A subclass may predict something else from its clusters, such as their mean target.
        predicted = np.asarray(model.try_call(model.fitted.predict, trial()))
        if predicted.dtype.kind in "iu":
            return _describe_clusterer(model, last_step)
    if role == "outlier_detector":
        model.choose_response({"prediction": OUTLIER_SCORE, "class": OUTLIER_SHARE})
        if model.response == "class":
            return partial(_predict_indicators, [[-1]])
        return _decision_function
    if len(_recorded_classes(model.fitted)) or hasattr(model.fitted, "predict_proba"):
        return _describe_classifier(model, trial)
    return _describe_regressor(model, trial, regression_quantity)


def _describe_clusterer(model: Model, clusterer: Fitted) -> Predictor:
    n_centers = len(getattr(clusterer, "cluster_centers_", ()))
    training_labels = np.unique(getattr(clusterer, "labels_", [])).tolist()
    clusters = sorted({*range(n_centers), *training_labels})
    if not clusters:
        raise ValueError(
            f"{model.name} does not list its clusters. Fit it with compute_labels=True."
        )
    model.outputs = [Output(cluster, target=f"cluster {cluster}") for cluster in clusters]
    model.choose_response({"class": CLUSTER_SHARE})
    return partial(_predict_indicators, [clusters])


def _describe_regressor(model: Model, trial: Trial, quantity: Quantity) -> Predictor:
    fitted = model.fitted
    predicted = model.try_call(fitted.predict, trial())
    if is_text(predicted):
        raise ValueError(
            f"{model.name} predicts labels, but has no classes_. Wrap it in a function."
        )
    n_outputs = as_columns(predicted, len(trial())).shape[1]
    quantile = quantile_of(fitted)
    if n_outputs > 1:
        model.outputs = numbered_outputs(n_outputs)
    elif quantile is not None:
        model.outputs = quantile_outputs([quantile])

    link = link_of(fitted)
    offered = {"prediction": quantity}
    if link is not None:
        offered["link"] = on_link_scale(quantity, link)
    model.choose_response(offered, link)
    return _predict_log if model.response == "link" and link == "log" else _predict


def _describe_classifier(model: Model, trial: Trial) -> Predictor:
    fitted = model.fitted
    n_rows = len(trial())
    labels = None
    if hasattr(fitted, "predict"):
        labels = np.asarray(model.try_call(fitted.predict, trial()))
    classes = _recorded_classes(fitted)
    if not len(classes):  # they are then known only by their position in predict_proba()
        probabilities = as_columns(model.try_call(fitted.predict_proba, trial()), n_rows)
        classes = range(max(probabilities.shape[1], 2))
        if labels is not None and not set(labels.ravel().tolist()) <= set(classes):
            labels = None

    n_targets = 1 if labels is None else labels.size // n_rows
    if n_targets == 1:
        classes_by_target = [list(classes)]
        model.outputs = class_outputs(classes)
    else:
        if np.ndim(classes[0]) == 0:  # multilabel, where `classes_` numbers the targets
            classes = [[0, 1]] * n_targets
        classes_by_target = [_drop_negative(pd.Index(target).tolist()) for target in classes]
        model.outputs = _multi_target_outputs(classes_by_target)

    is_binary = len(model.outputs) == 2
    has_probabilities = hasattr(fitted, "predict_proba")
    wants_scores = model.settings.response == "link" and n_targets == 1
    uses_scores = wants_scores and _scores_are_margins(fitted, trial, is_binary=is_binary)
    offered = {}
    if has_probabilities:
        offered["probability"] = PROBABILITY
    if labels is not None:
        offered["class"] = CLASS_SHARE
    if has_probabilities and (is_binary or not uses_scores):
        offered["link"] = LOG_ODDS
    elif uses_scores:
        offered["link"] = MARGIN
    model.choose_response(offered, "logit" if is_binary else "softmax")

    if model.response == "class":
        return partial(_predict_indicators, classes_by_target)
    if model.response == "link":
        return _predict_scores if uses_scores else _predict_log_odds
    return _predict_probabilities


def _recorded_classes(fitted: Fitted) -> Sequence[Any]:
    classes = getattr(fitted, "classes_", None)
    return () if classes is None else classes


def _multi_target_outputs(classes_by_target: list[list[Hashable]]) -> list[Output]:
    outputs = []
    for target, classes in enumerate(classes_by_target):
        for label in classes:
            name = target if len(classes) == 1 else f"{target}: {label}"
            outputs.append(Output(name, target=f"output {target}", level=label))
    return outputs


def _scores_are_margins(fitted: Fitted, trial: Trial, *, is_binary: bool) -> bool:
    """Whether `decision_function` gives each class's value before the inverse link."""
    if not hasattr(fitted, "decision_function"):
        return False
    if not is_binary:  # one-vs-one scores are for pairs of classes
        parts = nested_estimators(fitted)
        return not any(getattr(part, "decision_function_shape", None) == "ovo" for part in parts)
    if not hasattr(fitted, "predict_proba"):
        return True
    implied = inverse_link("logit", fitted.decision_function(trial()))
    return np.allclose(implied, _predict_probabilities(fitted, trial())[:, 1], atol=1e-9)


def _drop_negative(per_class: list[Any]) -> list[Any]:
    """Keep the second of two classes' items, or all items if there are more classes."""
    return per_class[1:] if len(per_class) == 2 else per_class


def _predict(fitted: Fitted, X: ModelInput) -> Array:
    return as_columns(fitted.predict(X), X.shape[0])


def _predict_log(fitted: Fitted, X: ModelInput) -> Array:
    return np.log(_predict(fitted, X))


def _predict_indicators(
    classes_by_target: list[list[Hashable]], fitted: Fitted, X: ModelInput
) -> Array:
    labels = np.asarray(fitted.predict(X)).reshape(X.shape[0], -1)
    pairs = zip(labels.T, classes_by_target, strict=True)
    return np.hstack([indicators(column, classes) for column, classes in pairs])


def _predict_probabilities(fitted: Fitted, X: ModelInput) -> Array:
    predicted = fitted.predict_proba(X)
    if isinstance(predicted, list) and np.ndim(predicted[0]) == 2:  # an array for each target
        columns = [column for target in predicted for column in _drop_negative(list(target.T))]
        return np.column_stack(columns)
    return both_classes(as_columns(predicted, X.shape[0]))


def _predict_log_odds(fitted: Fitted, X: ModelInput) -> Array:
    from scipy.special import logit

    return logit(_predict_probabilities(fitted, X))


def _decision_function(fitted: Fitted, X: ModelInput) -> Array:
    return as_columns(fitted.decision_function(X), X.shape[0])


def _predict_scores(fitted: Fitted, X: ModelInput) -> Array:
    return both_classes(_decision_function(fitted, X), total=0)
