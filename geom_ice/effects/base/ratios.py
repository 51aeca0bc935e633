"""Which predictions can be shown as ratios, and what those are called."""

import math
import re
from typing import NamedTuple

from geom_ice.models.outputs import LOG_ODDS, LOG_RELATIVE_HAZARD, Output, Quantity

LOG_BASES = {"log": math.e, "log2": 2, "log10": 10}


class LogScale(NamedTuple):
    """A scale on which a difference is the log of a ratio."""

    ratio: Quantity
    base: float = math.e


def log_scale_of(output: Output) -> LogScale | None:
    """Return an output's log scale, or None if its ratios are plain divisions.

    It is an error if the output has no ratio that means anything.
    """
    quantity = output.quantity
    if output.made_from and quantity.scale not in ("link", "difference"):
        return _logged_target(output)
    if quantity == LOG_RELATIVE_HAZARD:
        return LogScale(Quantity("hazard ratio"))
    if quantity == LOG_ODDS:
        return LogScale(Quantity("odds ratio", ["odds ratio for {target}"]))
    if quantity.name.startswith("log of ") and not output.made_from:
        kind = "time" if "time" in quantity.name else "rate"
        if output.level is not None:  # the log of a probability
            kind = "risk"
        return LogScale(Quantity(f"{kind} ratio", [f"{kind} ratio for {{target}}"]))
    if quantity.scale in ("link", "difference"):
        raise ValueError(
            f"A ratio of the {quantity.name} means nothing. Use center= without ratio=."
        )
    return None


def _logged_target(output: Output) -> LogScale:
    logged = re.fullmatch(r"(log|log2|log10)\(([^()]*)\)", str(output.target))
    if logged is None:
        raise ValueError(
            f"The model predicts {output.target}, whose ratios are not those of the target. Use "
            "center= without ratio=, or pass a function that undoes it as the model."
        )
    summary = "geometric means" if output.quantile is None else "quantiles"
    name = f"ratio of {summary}"
    return LogScale(Quantity(name, [f"{name} of {{target}}"]), LOG_BASES[logged[1]])
