"""The outputs of an estimator, by what kind it is, and the method that gives each response."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, indicators
from geom_ice.models.adapters.sklearn.steps import flatten
from geom_ice.models.adapters.sklearn.traits import all_parts, link_of, quantile_of, role_of
from geom_ice.models.model import Fed, Fitted, Model
from geom_ice.models.outputs import (
    CLASS_SHARE,
    LOG_ODDS,
    MARGIN,
    PROBABILITY,
    QUANTILE,
    Output,
    Quantity,
    class_outputs,
    numbered_outputs,
    on_link_scale,
    quantile_outputs,
)
from geom_ice.models.predictions import as_columns, both_classes, inverse_link, is_text

Reading = Callable[[Fitted, Fed], Array]  # from an estimator and its input to (rows, outputs)

CLUSTER_SHARE = Quantity("share in each cluster", ["share in {target}"], limits=(0, 1))
OUTLIER_SCORE = Quantity("anomaly score (below 0 is an outlier)")
OUTLIER_SHARE = Quantity("share predicted as outliers", limits=(0, 1))


def read_estimator(model: Model, trial: Callable[[], Fed]) -> Reading:
    """Set a model's outputs and response, and return the way to their numbers."""
    fitted, last = model.fitted, flatten(model.fitted)[-1]
    if role_of(last) == "clusterer":
        return _clusterer(model, last)
    if role_of(last) == "outlier_detector":
        model.choose_response({"prediction": OUTLIER_SCORE, "class": OUTLIER_SHARE})
        if model.response == "class":
            return partial(_shares, [[-1]])
        return partial(_numbers, "decision_function")
    classes = getattr(fitted, "classes_", None)
    if (classes is not None and len(classes)) or hasattr(fitted, "predict_proba"):
        return _classifier(model, classes, trial)
    return _regressor(model, trial)


def _clusterer(model: Model, last: Fitted) -> Reading:
    centres = range(len(getattr(last, "cluster_centers_", ())))
    labels = sorted({*centres, *np.unique(getattr(last, "labels_", [])).tolist()})
    if not labels:
        raise ValueError(
            f"{model.name} does not list its clusters. Fit it with compute_labels=True."
        )
    model.outputs = [Output(label, target=f"cluster {label}") for label in labels]
    model.choose_response({"class": CLUSTER_SHARE})
    return partial(_shares, [labels])


def _regressor(model: Model, trial: Callable[[], Fed]) -> Reading:
    fitted = model.fitted
    predicted = model.tried(fitted.predict, trial())
    if is_text(predicted):
        raise ValueError(
            f"{model.name} predicts labels, but has no classes_. Wrap it in a function."
        )
    width = as_columns(predicted, len(trial())).shape[1]
    quantity, link = model.own_quantity(), link_of(fitted)
    if width > 1:
        model.outputs = numbered_outputs(width)
    elif (quantile := quantile_of(fitted)) is not None:
        model.outputs, quantity = quantile_outputs([quantile]), QUANTILE
    offered = {"prediction": quantity}
    if link is not None:
        offered["link"] = on_link_scale(quantity, link)
    model.choose_response(offered, link)
    if model.response == "link" and link == "log":
        return _logarithms
    return partial(_numbers, "predict")


def _classifier(model: Model, classes: Sequence[Any] | None, trial: Callable[[], Fed]) -> Reading:
    fitted, has_chances = model.fitted, hasattr(model.fitted, "predict_proba")
    labels = (
        np.asarray(model.tried(fitted.predict, trial())) if hasattr(fitted, "predict") else None
    )
    has_labels = labels is not None
    if classes is None or not len(classes):  # then it numbers them
        width = as_columns(model.tried(fitted.predict_proba, trial()), len(trial())).shape[1]
        classes = range(max(width, 2))
        has_labels = labels is not None and set(labels.ravel().tolist()) <= set(classes)
    n_targets = labels.size // len(trial()) if has_labels and labels is not None else 1
    if n_targets == 1:
        model.outputs, by_target = class_outputs(classes), [list(classes)]
    else:
        if np.ndim(classes[0]) == 0:  # multilabel: classes_ numbers the targets
            classes = [[0, 1]] * n_targets
        by_target = [_shown(pd.Index(levels).tolist()) for levels in classes]
        model.outputs = [
            Output(i if len(levels) == 1 else f"{i}: {level}", target=f"output {i}", level=level)
            for i, levels in enumerate(by_target)
            for level in levels
        ]
    is_binary = len(model.outputs) == 2
    offered = {"probability": PROBABILITY} if has_chances else {}
    if has_labels:
        offered["class"] = CLASS_SHARE
    wants_scores = model.settings.response == "link" and n_targets == 1
    uses_scores = wants_scores and _scores_are_the_link(fitted, is_binary, trial)
    if uses_scores or has_chances:
        offered["link"] = MARGIN if uses_scores and not (has_chances and is_binary) else LOG_ODDS
    model.choose_response(offered, "logit" if is_binary else "softmax")
    if model.response == "class":
        return partial(_shares, by_target)
    return _scores if uses_scores else _log_odds if model.response == "link" else _chances


def _scores_are_the_link(fitted: Fitted, is_binary: bool, trial: Callable[[], Fed]) -> bool:
    if not hasattr(fitted, "decision_function"):
        return False
    if not is_binary:  # one-against-one scores are for pairs of classes
        return not any(
            getattr(own, "decision_function_shape", None) == "ovo" for own in all_parts(fitted)
        )
    if not hasattr(fitted, "predict_proba"):
        return True
    implied = inverse_link("logit", fitted.decision_function(trial()))
    return np.allclose(implied, _chances(fitted, trial())[:, 1], atol=1e-9)


def _shown(per_class: list[Any]) -> list[Any]:
    """Of one target's classes: the second of two, or all."""
    return per_class[1:] if len(per_class) == 2 else per_class


def _numbers(method: str, fitted: Fitted, fed: Fed) -> Array:
    return as_columns(getattr(fitted, method)(fed), fed.shape[0])


def _logarithms(fitted: Fitted, fed: Fed) -> Array:
    return np.log(_numbers("predict", fitted, fed))


def _shares(by_target: list[list[Hashable]], fitted: Fitted, fed: Fed) -> Array:
    labels = np.asarray(fitted.predict(fed)).reshape(fed.shape[0], -1)
    return np.hstack(
        [indicators(own, levels) for own, levels in zip(labels.T, by_target, strict=True)]
    )


def _chances(fitted: Fitted, fed: Fed) -> Array:
    chances = fitted.predict_proba(fed)
    if isinstance(chances, list) and np.ndim(chances[0]) == 2:  # an array for each target
        return np.hstack([np.array(_shown(list(part.T))).T for part in chances])
    return both_classes(as_columns(chances, fed.shape[0]))


def _log_odds(fitted: Fitted, fed: Fed) -> Array:
    from scipy.special import logit

    return logit(_chances(fitted, fed))


def _scores(fitted: Fitted, fed: Fed) -> Array:
    return both_classes(_numbers("decision_function", fitted, fed), total=0)
