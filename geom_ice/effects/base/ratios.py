"""Which predictions can be shown as ratios, and what those are called."""

import math
from typing import NamedTuple

from geom_ice.models.outputs import Output, Quantity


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
    is_log_of_transformed = output.made_from and output.link == "log"
    if quantity.ratio is not None and not is_log_of_transformed:
        return LogScale(quantity.ratio)
    if quantity.scale in ("link", "difference"):
        raise ValueError(
            f"A ratio of the {quantity.name} means nothing. Use center= without ratio=."
        )
    return None


def _logged_target(output: Output) -> LogScale:
    if output.log_base is None:
        raise ValueError(
            f"The model predicts {output.target}, whose ratios are not those of the target. Use "
            "center= without ratio=, or pass a function that undoes it as the model."
        )
    summary = "geometric means" if output.quantile is None else "quantiles"
    name = f"ratio of {summary}"
    return LogScale(Quantity(name, [f"{name} of {{target}}"]), output.log_base)
