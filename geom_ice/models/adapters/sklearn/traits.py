"""What a scikit-learn estimator, and the estimators inside it, say about its predictions."""

from collections.abc import Iterator

import numpy as np

from geom_ice.models.adapters.sklearn.steps import flatten, kind, readers
from geom_ice.models.adapters.sklearn.trees import is_tree_model
from geom_ice.models.model import Fitted

# They may answer differently for the same row.
UNSTEADY = {"DummyClassifier", "IterativeImputer"}


def all_parts(estimator: Fitted) -> Iterator[Fitted]:
    """The estimator and every one that it holds, at any depth."""
    yield estimator
    if kind(estimator) and not is_tree_model(estimator):
        for value in vars(estimator).values():
            yield from _estimators_in(value)


def _estimators_in(value: object) -> Iterator[Fitted]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)
    elif any(hasattr(type(value), method) for method in ("transform", "predict", "predict_proba")):
        yield from all_parts(value)


def is_steady(part: Fitted) -> bool:
    """Whether this is scikit-learn's own, and treats each row by itself."""
    if kind(part) == "FunctionTransformer":
        return all(isinstance(own, np.ufunc | None) for own in (part.func, part.inverse_func))
    return bool(kind(part)) and kind(part) not in UNSTEADY


def link_of(estimator: Fitted) -> str | None:
    """A regressor's link, "identity" or "log"; None unless it is known to be one of those."""
    last = flatten(estimator)[-1]
    name = kind(last)
    if not name:  # as interpret's and pygam's models have it
        link = str(getattr(last, "link_", getattr(last, "link", None)))
        return link if link in ("identity", "log") else None
    if name == "TransformedTargetRegressor":
        if last.func is None and last.transformer is None:
            return link_of(last.regressor_)
        return "log" if getattr(last.transformer_, "func", None) is np.log else None
    if name == "TweedieRegressor":
        return (
            "log" if last.link == "log" or (last.link == "auto" and last.power > 0) else "identity"
        )
    if name in ("PoissonRegressor", "GammaRegressor"):
        return "log"
    if name in ("HistGradientBoostingRegressor", "MLPRegressor"):
        return "log" if last.loss in ("poisson", "gamma") else "identity"
    if is_tree_model(last):
        return "identity"
    for attribute in ("final_estimator_", "estimators_", "estimator_"):
        if hasattr(last, attribute):
            links = set(map(link_of, as_list_of_models(getattr(last, attribute))))
            return links.pop() if len(links) == 1 else None
    return "identity"


def as_list_of_models(held: Fitted) -> list[Fitted]:
    """One model or a list of them, as a list. Pipelines and forests are iterable, yet one model."""
    return list(held) if isinstance(held, list | tuple) else [held]


def quantile_of(estimator: Fitted) -> float | None:
    """The quantile that a regressor predicts, if that is what it does."""
    last = readers(estimator)[-1]
    is_quantile = kind(last) == "QuantileRegressor" or getattr(last, "loss", None) == "quantile"
    return getattr(last, "quantile", None) or last.alpha if kind(last) and is_quantile else None


def role_of(estimator: Fitted) -> str | None:
    """What it says that it is: "regressor", "classifier", "clusterer", "outlier_detector", ..."""
    if not kind(estimator):
        return getattr(estimator, "_estimator_type", None)
    return estimator.__sklearn_tags__().estimator_type
