"""Reads the traits of a scikit-learn estimator: its role, link, quantity and nested estimators."""

from collections.abc import Iterator

import numpy as np

from geom_ice.models import outputs
from geom_ice.models.adapters.sklearn import steps
from geom_ice.models.adapters.sklearn.trees import tree_family
from geom_ice.models.model import Fitted

# These may give different results for the same row.
STOCHASTIC = {"DummyClassifier", "IterativeImputer"}
QUANTITY_BY_NAME = {
    "PoissonRegressor": outputs.COUNT,
    **dict.fromkeys(["HuberRegressor", "RANSACRegressor", "TheilSenRegressor"], outputs.TYPICAL),
    **dict.fromkeys(["SVR", "NuSVR"], outputs.TYPICAL),
    "QuantileRegressor": outputs.QUANTILE,
}
# The parameters by which estimators, including other libraries', name their loss.
LOSS_PARAMETERS = ("loss", "criterion", "objective", "loss_function")


def nested_estimators(estimator: Fitted) -> Iterator[Fitted]:
    """Yield an estimator and every one inside it, at any depth, except an ensemble's trees."""
    yield estimator
    if steps.sklearn_name(estimator) and tree_family(estimator) is None:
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
    name = steps.sklearn_name(step)
    if name == "FunctionTransformer":
        functions = (step.func, step.inverse_func)
        return all(isinstance(function, np.ufunc | None) for function in functions)
    return bool(name) and name not in STOCHASTIC


def link_of(estimator: Fitted) -> str | None:
    """Return a regressor's link if it is known to be "identity" or "log", and else None."""
    last = steps.flatten(estimator)[-1]
    name = steps.sklearn_name(last)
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
    links = set(map(link_of, _members(last))) or {"identity"}
    return links.pop() if len(links) == 1 else None


def quantity_of(estimator: Fitted) -> outputs.Quantity:
    """Return what a regressor predicts, such as a median."""
    last = steps.flatten(estimator)[-1]
    name = steps.inherited_name(last)
    if name == "TransformedTargetRegressor":
        inner = quantity_of(last.regressor_)
        if inner in (outputs.MEDIAN, outputs.QUANTILE):
            return inner
        return _back_transformed(inner, last.transformer_)
    if name in QUANTITY_BY_NAME:
        return QUANTITY_BY_NAME[name]
    if name == "Pipeline":  # a subclass, which `flatten` leaves whole
        return quantity_of(last[-1])
    if members := _members(last):
        quantities = set(map(quantity_of, members))
        return quantities.pop() if len(quantities) == 1 else outputs.TYPICAL
    # CatBoost keeps its parameters out of its attributes.
    parameters = last.get_params() if hasattr(last, "get_all_params") else {}
    for key in LOSS_PARAMETERS:
        loss = parameters.get(key, getattr(last, key, None))
        if isinstance(loss, str):
            return outputs.quantity_of_loss(loss)
    return outputs.PREDICTION


def _back_transformed(quantity: outputs.Quantity, transformer: Fitted) -> outputs.Quantity:
    """Return what an average becomes under a transformer's inverse, judged by three values."""
    probes = np.tile([[0.0], [1.0], [2.0]], getattr(transformer, "n_features_in_", 1))
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(transformer.inverse_transform(probes), dtype=float)
            low, middle, high = values
            is_linear = np.allclose(high - middle, middle - low, atol=0)
            is_exponential = np.allclose(high / middle, middle / low, atol=0)
            # An exponential that does not undo the log has been corrected to give the mean.
            is_corrected = is_exponential and not np.allclose(transformer.transform(values), probes)
    except Exception:  # the user's function need not take these values
        return outputs.TYPICAL
    if is_linear or is_corrected:
        return quantity
    if is_exponential and quantity == outputs.PREDICTION:
        return outputs.GEOMETRIC_MEAN
    return outputs.TYPICAL


def _members(estimator: Fitted) -> list[Fitted]:
    """Return the estimators whose predictions one of scikit-learn's wrappers passes on."""
    families = (None, "bagging", "median")
    if not steps.sklearn_name(estimator) or tree_family(estimator) not in families:
        return []
    for attribute in ("final_estimator_", "estimators_", "estimator_"):
        if hasattr(estimator, attribute):
            members = getattr(estimator, attribute)
            return list(members) if isinstance(members, list | tuple) else [members]
    return []


def quantile_of(estimator: Fitted) -> float | None:
    """Return the quantile that a regressor predicts, or None if it is not a quantile regressor."""
    last = steps.flatten_wrappers(estimator)[-1]
    name = steps.inherited_name(last)
    if name == "QuantileRegressor" or ("Gradient" in name and last.loss == "quantile"):
        return getattr(last, "quantile", None) or last.alpha
    return None


def role_of(estimator: Fitted) -> str | None:
    """Return the estimator's type, such as "classifier", "clusterer" or "outlier_detector"."""
    try:
        return estimator.__sklearn_tags__().estimator_type
    except AttributeError:  # it has no tags, or has a mixin without BaseEstimator
        return None
