"""What survival models share: an output for each time asked about."""

from collections.abc import Callable

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice.models.model import Fed, Model
from geom_ice.models.outputs import Output, Quantity

SURVIVAL = Quantity("chance of survival", ["chance of surviving past time {time}"], limits=(0, 1))
MEDIAN_TIME = Quantity("median survival time", limits=(0, np.inf))
MOST_HELD = 1_000_000


def describe_times(model: Model, follow_up: float) -> Array:
    """Give a model an output for each of `times=`, and return them in that order."""
    times = sorted(set(np.array(as_list(model.settings.times)).tolist()))
    if times[-1] > follow_up:
        raise ValueError(
            f"times= has {times[-1]:g}, but the follow-up of {model.name} ends at {follow_up:g}. "
            "Ask for earlier times, in the units that it was fitted in."
        )
    model.outputs = [Output(time, time=time) for time in times]
    model.choose_response({"probability": SURVIVAL})
    return np.array(times, dtype=float)


def baseline_hazards(log_risks: Array, survival: Array) -> Array:
    """The cumulative hazard at each time and a log risk of 0, from a few rows' predictions.

    Each time is read from the row whose chance is nearest a half, which loses the fewest digits.
    """
    best = np.abs(survival - 0.5).argmin(axis=0)
    with np.errstate(divide="ignore"):
        return -np.log(survival[best, np.arange(len(best))]) * np.exp(-log_risks[best])


def proportional_survival(log_risks: Array, baseline: Array) -> Array:
    """(rows, times) chances, when each row's hazard is a multiple of the baseline's."""
    return np.exp(-np.exp(log_risks).reshape(-1, 1) * baseline)


def strata_of(numbers: Array) -> Array:
    """Strata's positions, from floats that have been through sums with the margins; -1 for none."""
    return np.nan_to_num(numbers, nan=-1).round().astype(int)


def predict_in_pieces(predict: Callable[[Fed], Array], fed: Fed, n_times: int) -> Array:
    """For a library that holds all its `n_times` for every row that it is given."""
    size = max(1, MOST_HELD // n_times)
    return np.concatenate([predict(fed[at : at + size]) for at in range(0, fed.shape[0], size)])
