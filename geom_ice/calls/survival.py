"""Reads and checks a survival target, `observed=(time, event)` or `(entry, time, event)`.

In the settings of a call, `observed` names its times, `event` its events and `entry` any entries.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.messages import as_list
from geom_ice.models.adapters.survival import SURVIVAL
from geom_ice.models.outputs import Output
from geom_ice.settings.values import Settings


def split_target(observed: Any, data: pd.DataFrame) -> dict[str, object]:
    """Return by their settings the parts of a tuple, or of scikit-survival's array, if any."""
    fields = getattr(getattr(observed, "dtype", None), "names", None)
    if fields is not None and len(fields) == 2:
        event, time = fields
        observed = observed[time], observed[event]
    is_short_list = isinstance(observed, list) and len(observed) in (2, 3)
    if is_short_list and len(observed) != len(data):  # or else it is a value for each row
        observed = tuple(observed)
    if not isinstance(observed, tuple) or (is_hashable(observed) and observed in data):
        return {}
    if len(observed) not in (2, 3):
        raise ValueError("A survival target is observed=(time, event), or (entry, time, event).")
    return dict(zip(("event", "observed", "entry"), observed[::-1], strict=False))


def has_survival_target(settings: Settings) -> bool:
    """Whether `observed=` is a time and an event."""
    return settings.get("event") is not None


def survival_outputs(settings: Settings) -> tuple[Output, ...]:
    """Describe the outputs of a statistic that estimates survival without a model."""
    if not has_survival_target(settings):
        raise ValueError("times= needs a survival target: observed=(time, event).")
    if settings["times"] is None:
        raise ValueError(
            "observed=(time, event) needs times=, the times at which to estimate survival."
        )
    times = sorted(set(np.array(as_list(settings["times"])).tolist()))
    return tuple(Output(time, SURVIVAL, time=time) for time in times)


def refuse_survival(outputs: Sequence[Output], settings: Settings) -> None:
    """Raise if the outputs or the target are of survival, which has no value for each row."""
    if outputs[0].time is not None or has_survival_target(settings):
        raise ValueError(
            "Survival can be set against the data only by an M-plot or stat_observed, with "
            "observed=(time, event) and times=."
        )


def survival_target(
    outputs: Sequence[Output], data: pd.DataFrame, settings: Settings
) -> tuple[Array, Array, Array]:
    """Return each row's entry, time and event, if they compare with the outputs."""
    if any(output.time is None for output in outputs) or settings["per"] is not None:
        raise ValueError(
            "observed=(time, event) is compared with the chance of surviving past a time. Pass a "
            "survival model and times=, and no per=."
        )
    time, event = floats(data[settings["observed"]]), floats(data[settings["event"]])
    if not np.isin(event[~np.isnan(event)], (0, 1)).all() or (time < 0).any():
        raise ValueError(
            "observed=(time, event) needs times from 0 up, and then events that are 1 or True, "
            "with 0 or False for a censored row."
        )
    if settings.get("entry") is not None:
        entry = floats(data[settings["entry"]])
        if (entry > time).any():
            raise ValueError("In observed=(entry, time, event), no entry may be after its time.")
        return entry, np.where(entry < time, time, np.nan), event  # the others were never at risk
    if outputs[0].has_late_entry:
        raise ValueError("The model was fitted with entries. Pass observed=(entry, time, event).")
    return np.full(len(time), -np.inf), time, event
