"""Reads the traits of a scikit-learn estimator: its role, link, quantile and nested estimators."""

from collections.abc import Iterator

import numpy as np

from geom_ice.models.adapters.sklearn.steps import flatten, flatten_wrappers, sklearn_name
from geom_ice.models.adapters.sklearn.trees import tree_family
from geom_ice.models.model import Fitted

# These may give different results for the same row.
STOCHASTIC = {"DummyClassifier", "IterativeImputer"}


def nested_estimators(estimator: Fitted) -> Iterator[Fitted]:
    """Yield an estimator and every one inside it, at any depth, except an ensemble's trees."""
    yield estimator
    if sklearn_name(estimator) and tree_family(estimator) is None:
        for value in vars(estimator).values():
            yield from _estimators_in(value)


def _estimators_in(value: object) -> Iterator[Fitted]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)
    elif any(hasattr(type(value), method) for method in ("transform", "predict", "predict_proba")):
        yield from nested_estimators(value)


def is_rowwise(step: Fitted) -> bool:
    """Whether a step is scikit-learn's own, and its result for a row depends only on that row."""
    name = sklearn_name(step)
    if name == "FunctionTransformer":
        functions = (step.func, step.inverse_func)
        return all(isinstance(function, np.ufunc | None) for function in functions)
    return bool(name) and name not in STOCHASTIC


def link_of(estimator: Fitted) -> str | None:
    """Return a regressor's link if it is known to be "identity" or "log", and else None."""
    last = flatten(estimator)[-1]
    name = sklearn_name(last)
    if not name:  # interpret's models have `link_`, and pygam's have `link`
        link = str(getattr(last, "link_", getattr(last, "link", None)))
        return link if link in ("identity", "log") else None
    if name == "TransformedTargetRegressor":
        if last.func is None and last.transformer is None:
            return link_of(last.regressor_)
        return "log" if getattr(last.transformer_, "func", None) is np.log else None
    if name == "TweedieRegressor":
        is_log = last.link == "log" or (last.link == "auto" and last.power > 0)
        return "log" if is_log else "identity"
    if name in ("PoissonRegressor", "GammaRegressor"):
        return "log"
    if name in ("HistGradientBoostingRegressor", "MLPRegressor"):
        return "log" if last.loss in ("poisson", "gamma") else "identity"
    if tree_family(last) is not None:
        return "identity"
    return _link_of_members(last)


def _link_of_members(estimator: Fitted) -> str | None:
    """Return the link that a wrapper's members share. A plain estimator has the identity."""
    for attribute in ("final_estimator_", "estimators_", "estimator_"):
        if not hasattr(estimator, attribute):
            continue
        members = getattr(estimator, attribute)
        if not isinstance(members, list | tuple):
            return link_of(members)
        links = set(map(link_of, members))
        return links.pop() if len(links) == 1 else None
    return "identity"


def quantile_of(estimator: Fitted) -> float | None:
    """Return the quantile that a regressor predicts, or None if it is not a quantile regressor."""
    last = flatten_wrappers(estimator)[-1]
    name = sklearn_name(last)
    has_quantile_loss = bool(name) and getattr(last, "loss", None) == "quantile"
    if name == "QuantileRegressor" or has_quantile_loss:
        return getattr(last, "quantile", None) or last.alpha
    return None


def role_of(estimator: Fitted) -> str | None:
    """Return the estimator's type, such as "classifier", "clusterer" or "outlier_detector"."""
    if not sklearn_name(estimator):
        return getattr(estimator, "_estimator_type", None)
    return estimator.__sklearn_tags__().estimator_type
