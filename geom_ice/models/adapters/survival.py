"""What survival models share: an output for each of `times=`, and proportional hazards."""

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice.models.model import Model
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, Output, Quantity

SURVIVAL = Quantity("chance of survival", ["chance of surviving past time {time}"], limits=(0, 1))
# Without `times=`, a Cox model predicts its margin.
COX_RESPONSES = {"prediction": LOG_RELATIVE_HAZARD, "link": LOG_RELATIVE_HAZARD}


def describe_times(model: Model, follow_up: float) -> Array:
    """Give a model an output for each of `times=`, and return the times in that order."""
    times = sorted(set(np.array(as_list(model.settings.times)).tolist()))
    if times[-1] > follow_up:
        raise ValueError(
            f"times= has {times[-1]:g}, but the follow-up of {model.name} ends at {follow_up:g}. "
            "Ask for earlier times, in the units that it was fitted in."
        )
    model.outputs = [Output(time, time=time) for time in times]
    model.choose_response({"probability": SURVIVAL})
    return np.array(times, dtype=float)


def proportional_survival(log_risks: Array, baseline_hazard: Array) -> Array:
    """Compute (rows, times) survival from log relative hazards and a cumulative baseline hazard."""
    return np.exp(-np.exp(log_risks).reshape(-1, 1) * baseline_hazard)


def stratified_survival(log_risks: Array, baseline_hazards: Array, strata: Array) -> Array:
    """Compute survival from (strata, times) baselines, with NaN for an unknown stratum.

    `strata` holds each row's position among the baselines, or -1. The positions are floats with
    rounding errors, because shortcuts carry them as a column of the margins.
    """
    positions = np.nan_to_num(strata, nan=-1).round().astype(int)
    unknown = np.full(baseline_hazards.shape[1], np.nan)
    return proportional_survival(log_risks, np.vstack([baseline_hazards, unknown])[positions])
