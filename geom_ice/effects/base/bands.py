"""A statistic of a model that has several fits, or a covariance: its estimate and its band."""

from collections.abc import Callable

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.progress import track
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.shaping import Shaping
from geom_ice.engine.engine import Engine


def estimate(
    model: NamedModel,
    compute: Callable[[Engine], Array],
    level: float | None,
    is_linear: bool,
    is_mean: bool,
    ratio: Shaping | None = None,
) -> dict[str, Array]:
    """`prediction` and, at a confidence level, `lower` and `upper`; of a `ratio`, if given."""
    if ratio is not None:
        if level is not None and len(model.engines) == 1:
            return _ratio_by_delta_method(model, compute, level, ratio)
        return estimate(model, lambda engine: ratio(compute(engine)), level, False, False)
    if level is None:
        return {"prediction": mean_of_fits(model, compute)}
    if len(model.engines) > 1:
        return _from_refits(model, compute, level)
    if not is_linear:
        raise ValueError("The delta method gives a band for the mean only. Pass refits as model=.")
    return _by_delta_method(model, compute, level, is_mean)


def mean_of_fits(model: NamedModel, compute: Callable[[Engine], Array]) -> Array:
    """The mean of a result over a model's fits, of which one is held at a time."""
    if len(model.engines) == 1:
        return compute(model.engines[0])
    results = track(map(compute, model.engines), len(model.engines), model.engines[0].progress)
    return sum(results, np.zeros(1)) / len(model.engines)


def _from_refits(
    model: NamedModel, compute: Callable[[Engine], Array], level: float
) -> dict[str, Array]:
    refits = np.stack(
        list(track(map(compute, model.engines), len(model.engines), model.engines[0].progress))
    )
    lower, upper = np.quantile(refits, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {"prediction": refits.mean(axis=0), "lower": lower, "upper": upper}


def _by_delta_method(
    model: NamedModel, compute: Callable[[Engine], Array], level: float, is_mean: bool
) -> dict[str, Array]:
    engine, freedom = model.sensitivity
    prediction = compute(model.engines[0])
    reach = _reach(compute(engine), len(model.outputs), level, freedom)
    lower, upper = prediction - reach, prediction + reach
    for position, output in enumerate(model.outputs if is_mean else []):
        own = np.s_[:, :, position]
        lower[own], upper[own] = within_limits(prediction[own], reach[own], output.limits)
    return {"prediction": prediction, "lower": lower, "upper": upper}


def _ratio_by_delta_method(
    model: NamedModel, compute: Callable[[Engine], Array], level: float, ratio: Shaping
) -> dict[str, Array]:
    engine, freedom = model.sensitivity
    means, slopes = compute(model.engines[0]), compute(engine)
    repeated = np.tile(means, slopes.shape[2] // means.shape[2])
    of_log = (slopes / repeated)[:, : ratio.shown] - ratio.base(slopes) / ratio.base(repeated)
    prediction, factor = ratio(means), np.exp(_reach(of_log, len(model.outputs), level, freedom))
    return {"prediction": prediction, "lower": prediction / factor, "upper": prediction * factor}


def _reach(slopes: Array, n_outputs: int, level: float, freedom: float) -> Array:
    """Half the width of a band, from the slopes along each direction of parameter error."""
    from scipy.stats import t

    by_direction = slopes.reshape(*slopes.shape[:2], -1, n_outputs)
    return t.ppf((1 + level) / 2, freedom) * np.linalg.norm(by_direction, axis=2)


def within_limits(mean: Array, reach: Array, limits: tuple[float, float]) -> tuple[Array, Array]:
    """`mean` ± `reach`, taken on the logit of a share or the log of a positive mean."""
    from scipy.special import expit, logit

    plain = np.array([mean - reach, mean + reach])
    sides = np.multiply.outer([-1, 1], reach)
    with np.errstate(all="ignore"):
        if limits == (0, 1):
            bent = expit(logit(mean) + sides / (mean * (1 - mean)))
        elif limits == (0, np.inf):
            bent = mean * np.exp(sides / mean)
        else:
            bent = plain
    # A model may itself leave the limits, as a probability with an identity link can.
    lower, upper = np.where((limits[0] < mean) & (mean < limits[1]), bent, plain)
    return lower, upper


def band_wording(spread_of: int, level: float) -> str:
    """What a band is, as a sentence."""
    if spread_of:
        return f"Bands hold the middle {100 * level:g}% of {spread_of} fits."
    return f"{100 * level:g}% confidence intervals."
