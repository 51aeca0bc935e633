"""What plotnine's position adjustments leave undone: bands, and dodging between layers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotnine import position_identity

from geom_ice.grammar.build.drawing import KEYS, Drawing
from geom_ice.grammar.build.scales.axes import positions
from geom_ice.grammar.plotnine_compat import panel_scales, parameters_of
from geom_ice.grammar.traits import is_native

BEFORE_X, BEFORE_Y = "geom_ice x", "geom_ice y"


def is_adjusted(position: object) -> bool:
    """Whether a position adjustment moves anything."""
    return type(position) is not position_identity


def remember_places(data: pd.DataFrame) -> pd.DataFrame:
    """Keep the positions that an adjustment is about to change."""
    return (
        data.assign(**{BEFORE_X: data["x"], BEFORE_Y: data["y"]})
        if {"x", "y"} <= set(data)
        else data
    )


def after_adjustment(drawing: Drawing, data: pd.DataFrame, is_stacked: bool) -> pd.DataFrame:
    """Move bands with their marks, and marks into their layer's share of each level."""
    if BEFORE_Y not in data:
        return data
    if "lower" in data and not data["y"].equals(data[BEFORE_Y]):
        data = _with_bands_moved(drawing, data, is_stacked)
    if drawing.share_of_room != (0, 1):
        start, end = drawing.share_of_room
        width = drawing.spec.style.get("width", parameters_of(drawing.geom)["width"])
        middle = data[BEFORE_X] + width * ((start + end) / 2 - 0.5)
        for name in ("x", "xmin", "xmax"):
            data[name] = middle + (data[name] - data[BEFORE_X]) * (end - start)
    return data.drop(columns=[BEFORE_X, BEFORE_Y])


def _with_bands_moved(drawing: Drawing, data: pd.DataFrame, is_stacked: bool) -> pd.DataFrame:
    band = ["lower", "upper"]
    if not is_stacked:
        return data.assign(**{name: data[name] + data["y"] - data[BEFORE_Y] for name in band})
    # Stacking works on the values themselves, whatever the scale, and "fill" stretches them.
    scale = panel_scales(drawing.plot, "y")[0]
    before, foot, top = (
        np.asarray(scale.inverse(data[name])) for name in (BEFORE_Y, "ymin", "ymax")
    )
    tip, stretch = np.where(before < 0, foot, top), (top - foot) / np.abs(before).clip(1e-300)
    moved = {
        name: tip + (np.asarray(scale.inverse(data[name])) - before) * stretch for name in band
    }
    return data.assign(**{name: positions(scale, pd.Series(own)) for name, own in moved.items()})


def share_levels(drawings: Sequence[Drawing]) -> None:
    """Set summaries from different layers side by side at each level, as groups are in one."""
    dodging = [own for own in drawings if _dodges(own)]
    slots: dict[object, list[Drawing]] = {}  # layers that show the same thing keep one place
    for own in dodging:
        keys = tuple(tuple(own.values(key)) for key in KEYS[1:])
        slots.setdefault((keys, id(own.study.frame)), []).append(own)
    widths = [max(map(_most_at_a_level, alike)) for alike in slots.values()]
    edges = np.r_[0, np.cumsum(widths)] / max(1, sum(widths))
    for alike, start, end in zip(slots.values(), edges, edges[1:], strict=False):
        for own in alike:
            own.share_of_room = start, end


def _dodges(drawing: Drawing) -> bool:
    by_default = parameters_of(drawing.geom)["position"] == "dodge" and is_native(drawing.geom)
    on_levels = all(series.features[0].kind == "level" for series in drawing.series)
    is_summary = not drawing.spec.statistic.per_row and bool(drawing.frames)
    return by_default and on_levels and is_summary and "position" not in drawing.spec.style


def _most_at_a_level(drawing: Drawing) -> int:
    counts = (own.groupby(["PANEL", "value"], observed=True).size().max() for own in drawing.frames)
    return max(counts)
