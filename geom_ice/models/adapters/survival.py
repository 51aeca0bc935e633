"""What survival models share: an output for each of `times=`, steps, and proportional hazards."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice.models.model import Model
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, Output, Quantity

SURVIVAL = Quantity("chance of survival", ["chance of surviving past time {time}"], limits=(0, 1))
COX_RESPONSES = {"prediction": LOG_RELATIVE_HAZARD, "link": LOG_RELATIVE_HAZARD}
MAX_LOG_RISK = 700  # beyond it a risk overflows, and gives NaN with a hazard of 0


def describe_times(model: Model, follow_up: float, entries: ArrayLike | None = None) -> Array:
    """Give a model an output for each of `times=`, and return the times in that order.

    A refit may have lost the longest follow-up by chance, so only the original fit is checked.
    """
    times = sorted(set(np.array(as_list(model.settings.times)).tolist()))
    if times[-1] > follow_up and not model.settings.is_refit:
        raise ValueError(
            f"times= has {times[-1]:g}, but the follow-up of {model.name} ends at {follow_up:g}. "
            "Ask for earlier times, in the units that it was fitted in."
        )
    has_late_entry = entries is not None and bool(np.any(entries))
    model.outputs = [Output(time, time=time, has_late_entry=has_late_entry) for time in times]
    model.choose_response({"probability": SURVIVAL})
    return np.array(times, dtype=float)


def step_values(knots: ArrayLike, values: ArrayLike, times: Array, *, start: float) -> Array:
    """Take the last axis of `values` at the last knot up to each time, or `start` before any."""
    positions = np.searchsorted(knots, times, side="right") - 1
    return np.where(positions < 0, start, np.asarray(values)[..., positions])


def stratum_positions(model: Model, strata: pd.DataFrame, follow_ups: pd.Series) -> Array:
    """Return the position in `follow_ups` of each row's stratum, or NaN if it is not there.

    Refuses rows whose stratum was not followed up to the last of the model's times.
    """
    positions = follow_ups.index.get_indexer(strata.set_index(list(strata)).index)
    last_time = np.max(as_list(model.settings.times))
    ends = np.where(positions < 0, np.inf, follow_ups.to_numpy()[positions])
    if (ends < last_time).any() and not model.settings.is_refit:
        stratum = name_stratum(strata[ends == ends.min()])
        raise ValueError(
            f"times= has {last_time:g}, but the follow-up of the stratum {stratum} ends at "
            f"{ends.min():g}. Ask for earlier times, or leave that stratum out of the rows and "
            "the grid."
        )
    return np.where(positions < 0, np.nan, positions)


def name_stratum(strata: pd.DataFrame) -> str:
    """Name the stratum of the first row, as in "site = north, sex = F"."""
    return ", ".join(f"{name} = {column.iloc[0]}" for name, column in strata.items())


def proportional_survival(margins: Array, baselines: Array) -> Array:
    """Compute (rows, times) survival from (strata, times) cumulative baseline hazards.

    `margins` holds each row's log relative hazard and, if there are strata, its stratum's position
    or NaN. Shortcuts carry that position as a margin, so it has rounding errors.
    """
    if margins.shape[1] > 1:
        unknown = np.full(baselines.shape[1], np.nan)
        positions = np.nan_to_num(margins[:, 1], nan=-1).round().astype(int)
        baselines = np.vstack([baselines, unknown])[positions]
    return np.exp(-np.exp(np.minimum(margins[:, :1], MAX_LOG_RISK)) * baselines)
