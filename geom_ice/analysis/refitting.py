"""Copies a fitted estimator with whatever it chose on held-out rows fixed, and checks the copy.

A resample repeats rows, so copies of a row fall on both sides of any split. A search or early
stopping would then favour overfitting, and the refits would be of another model than the fit.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fitted

# For estimators such as LassoCV: a parameter that lists candidates, and where the choice is kept.
CHOSEN_FROM = {"alphas": "alpha_", "l1_ratio": "l1_ratio_", "l1_ratios": "l1_ratio_", "Cs": "C_"}
UNSET_VALUES = ("None", "deprecated")  # of a parameter that lists no candidates
# How the boosters' many names for the number of rounds begin.
ROUNDS: tuple[str, ...] = ("n_estimators", "iter", "n_iter", "max_iter", "nrounds")
ROUNDS += ("num_boost_round", "num_iteration", "num_round", "num_tree")
PREDICTORS = ("predict_proba", "decision_function", "predict")  # the most informative first
MAX_TRIALS = 8
N_COMPARED_ROWS = 1_000
PASS_A_FUNCTION = (
    "Give bootstrap() the rows and the sample_weight= that the model was fitted with. If its fit "
    "took anything else, pass a function: bootstrap(lambda rows: Model(...).fit(...), data)."
)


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
        elif str(value) not in UNSET_VALUES and hasattr(fitted, CHOSEN_FROM.get(name, "")):
            chosen = np.ravel(getattr(fitted, CHOSEN_FROM[name])).tolist()
            if None not in chosen:  # as an l1_ratio is, with no elastic net
                changes[name] = sorted(set(chosen))
    if "Cs" in changes:  # scikit-learn 1.10 takes the same choice as alphas, but not both
        changes.pop("alphas", None)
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
        rounds = {name: fitted.best_iteration_ for name in parameters if name.startswith(ROUNDS)}
        return rounds | dict.fromkeys(stopping, 0)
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
    chosen["cat_features"] = fitted.get_cat_feature_indices()  # which fit() may have been given
    return type(fitted)(**kept | chosen)


def splits_rows(estimator: Fitted) -> bool:
    """Whether a fit, or that of any part of it, sets some rows aside to learn from them."""
    if not hasattr(estimator, "get_params"):
        return False
    for part in (estimator, *estimator.get_params().values()):
        given = part.get_params(deep=False) if hasattr(part, "get_params") else {}
        is_settled = any(np.shape(given.get(name, 0)) == (1,) for name in ("alphas", "Cs"))
        holds_out = any(given.get(name) is True for name in ("probability", "early_stopping"))
        if holds_out or ("cv" in given and not is_settled):
            return True
    return False


def check_same_model(
    fitted: Fitted, copy: Fitted, refit: Callable[[Array], Fitted], X: Any, draws: Iterator[Array]
) -> None:
    """Raise unless a refit to all rows predicts as the fit does, within the noise of refitting.

    Refits to shuffled rows show that noise. Beyond it, the fit may differ by a little of what a
    resample does; or by as much, if it was tuned and so may have set rows aside.
    """
    from sklearn.utils import _safe_indexing as take

    everyone, random = np.arange(np.shape(X)[0]), np.random.default_rng(0)
    rows = take(X, everyone[:: 1 + len(everyone) // N_COMPARED_ROWS])
    method = next(filter(partial(hasattr, fitted), PREDICTORS))

    def distance(first: Fitted, second: Fitted) -> float:
        a, b = (np.concatenate(getattr(fit, method)(rows), axis=None) for fit in (first, second))
        return np.mean(np.abs(a - b) if a.dtype.kind == "f" else a != b)

    is_tuned = str(copy.get_params()) != str(unfitted_copy(fitted).get_params())
    again = refit(everyone)
    gap, noise = distance(fitted, again), 0.0
    for _ in range(MAX_TRIALS):
        if gap <= noise:
            return
        shuffled, resampled = refit(random.permutation(everyone)), refit(next(draws))
        allowance = (1 if is_tuned else 0.25) * distance(again, resampled)
        noise = max(noise, 1.5 * distance(again, shuffled) + allowance)
        gap = min(gap, distance(fitted, shuffled))
    raise ValueError(
        f"Refitted to X and y, this {type(fitted).__name__} predicts otherwise than it does now, "
        f"so the refits would be of another model. {PASS_A_FUNCTION}"
    )
