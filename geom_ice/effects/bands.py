"""A statistic of a model that has several fits, or a covariance: its estimate and its band."""

from collections.abc import Callable

import numpy as np

from ..base.columns import Array
from ..engine.engine import Engine
from .named_models import NamedModel


def estimate(
    model: NamedModel, compute: Callable[[Engine], Array], level: float | None, is_linear: bool
) -> dict[str, Array]:
    """`prediction` and, at a confidence level, `lower` and `upper`."""
    if len(model.engines) > 1:
        return _from_refits(model, compute, level)
    if level is None:
        return {"prediction": compute(model.engines[0])}
    if not is_linear:
        raise ValueError("The delta method gives a band for the mean only. Pass refits as model=.")
    return _by_delta_method(model, compute, level)


def _from_refits(
    model: NamedModel, compute: Callable[[Engine], Array], level: float | None
) -> dict[str, Array]:
    results = (compute(engine) for engine in model.engines)
    if level is None:
        return {"prediction": sum(results, np.zeros(1)) / len(model.engines)}
    refits = np.stack(list(results))
    lower, upper = np.quantile(refits, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {"prediction": refits.mean(axis=0), "lower": lower, "upper": upper}


def _by_delta_method(
    model: NamedModel, compute: Callable[[Engine], Array], level: float
) -> dict[str, Array]:
    from scipy.stats import t

    engine, freedom = model.sensitivity
    prediction = compute(model.engines[0])
    slopes = compute(engine).reshape(*prediction.shape[:2], -1, prediction.shape[2])
    reach = t.ppf((1 + level) / 2, freedom) * np.linalg.norm(slopes, axis=2)
    return {"prediction": prediction, "lower": prediction - reach, "upper": prediction + reach}
