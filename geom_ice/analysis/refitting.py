"""Copies a fitted estimator for refitting, with whatever it chose on held-out rows fixed.

A resample repeats rows, so copies of a row fall on both sides of any split. A search or early
stopping would then favour overfitting, and the refits would be of another model than the fit.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from geom_ice.models.model import Fitted

# For estimators such as LassoCV: a parameter that lists candidates, and where the choice is kept.
CHOSEN_FROM = {"alphas": "alpha_", "l1_ratio": "l1_ratio_", "l1_ratios": "l1_ratio_", "Cs": "C_"}
ROUNDS = ("n_estimators", "iterations", "num_boost_round", "num_iterations", "num_trees")


def is_fitted(estimator: Fitted) -> bool:
    """Whether an estimator has been fitted."""
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if hasattr(estimator, "is_fitted"):  # CatBoost
        return estimator.is_fitted()
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def unfitted_copy(estimator: Fitted) -> Fitted:
    """Return a new estimator with the same parameters."""
    from sklearn.base import clone

    if _library(estimator) == "catboost":  # it copies its lists of columns, which clone refuses
        return type(estimator)(**deepcopy(estimator.get_params()))
    return clone(estimator)


def tuned_copy(fitted: Fitted) -> Fitted:
    """Return a new estimator whose searches and early stopping are replaced by their choices."""
    if isinstance(fitted, str | None):  # a step such as "passthrough"
        return fitted
    if hasattr(fitted, "best_estimator_"):
        return tuned_copy(fitted.best_estimator_)
    if _library(fitted) == "catboost":
        return _tuned_catboost(fitted)
    copy = unfitted_copy(fitted)
    if copy is fitted:  # a FrozenEstimator is never refitted
        return copy
    changes = _chosen_rounds(fitted)
    for name, value in copy.get_params(deep=False).items():
        if name == "steps":
            changes[name] = [(label, tuned_copy(step)) for label, step in fitted.steps]
        elif name == "estimators" and hasattr(fitted, "named_estimators_"):
            changes[name] = [
                (label, tuned_copy(fitted.named_estimators_[label])) for label, _ in value
            ]
        elif hasattr(value, "fit") and hasattr(getattr(fitted, f"{name}_", None), "fit"):
            changes[name] = tuned_copy(getattr(fitted, f"{name}_"))
        elif value is not None and hasattr(fitted, CHOSEN_FROM.get(name, "")):
            changes[name] = np.unique(getattr(fitted, CHOSEN_FROM[name])).tolist()
    return copy.set_params(**changes)


def _library(estimator: Fitted) -> str:
    packages = (cls.__module__.partition(".")[0] for cls in type(estimator).__mro__)
    return next((name for name in packages if name in ("xgboost", "lightgbm", "catboost")), "")


def _chosen_rounds(fitted: Fitted) -> dict[str, Any]:
    """The parameters that turn early stopping off, and train for as long as it did."""
    parameters = fitted.get_params(deep=False)
    if _library(fitted) == "xgboost" and hasattr(fitted, "best_iteration"):
        rounds = fitted.best_iteration + 1
        return {"n_estimators": rounds, "early_stopping_rounds": None, "callbacks": None}
    if _library(fitted) == "lightgbm" and hasattr(fitted, "booster_") and fitted.best_iteration_:
        # LightGBM has several names for each of these parameters.
        stopping = [n for n in parameters if n.startswith(("early_stopping", "n_iter_no_change"))]
        rounds = dict.fromkeys(parameters.keys() & ROUNDS, fitted.best_iteration_)
        return dict.fromkeys(stopping, 0) | rounds
    if parameters.get("early_stopping") is True or getattr(fitted, "do_early_stopping_", False):
        return {"early_stopping": False, "max_iter": int(np.max(fitted.n_iter_))}
    if parameters.get("n_iter_no_change") and hasattr(fitted, "n_estimators_"):
        return {"n_iter_no_change": None, "n_estimators": fitted.n_estimators_}
    return {}


def _tuned_catboost(fitted: Fitted) -> Fitted:
    if not fitted.is_fitted():
        return unfitted_copy(fitted)
    replaced = (*ROUNDS, "eta", "od_", "early_stopping", "use_best_model", "eval_fraction")
    kept = {k: v for k, v in deepcopy(fitted.get_params()).items() if not k.startswith(replaced)}
    # The default learning rate depends on the number of rounds, so it is fixed too.
    chosen = {"iterations": fitted.tree_count_, "learning_rate": fitted.learning_rate_}
    return type(fitted)(**kept | chosen)
