"""What plotnine's position adjustments leave undone: bands, and dodging between layers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from plotnine import position_stack

from geom_ice._utils.columns import Array
from geom_ice.grammar.columns import ON_LEVELS, ROW_GROUP, flag
from geom_ice.grammar.pipeline.drawing import KEYS, Drawing
from geom_ice.grammar.pipeline.long_frame import FeatureFrame
from geom_ice.grammar.pipeline.scales.axes import positions
from geom_ice.grammar.plotnine_compat import Scale, panel_scales, parameters_of
from geom_ice.grammar.traits import is_native

X_BEFORE, Y_BEFORE = "geom_ice x", "geom_ice y"
BAND = ("lower", "upper")
DODGE_WIDTH = 0.9  # of a level, as in plotnine, for a geom that has no `width`
MEANS_WIDTH = 0.8  # that of geom_pdp_point

Share = tuple[float, float]  # where a layer's part of each level's width starts and ends
WHOLE_LEVEL: Share = (0, 1)


def remember_positions(data: pd.DataFrame) -> pd.DataFrame:
    """Keep a copy of the positions that an adjustment is about to change."""
    if not {"x", "y"} <= set(data):
        return data
    return data.assign(**{X_BEFORE: data["x"], Y_BEFORE: data["y"]})


def finish_adjustment(
    drawing: Drawing, data: pd.DataFrame, position: object, share: Share
) -> pd.DataFrame:
    """Move bands with their marks, and marks into their layer's share of each level."""
    if Y_BEFORE not in data:
        return data
    if "lower" in data and not data["y"].equals(data[Y_BEFORE]):
        if isinstance(position, position_stack):
            data = _with_stacked_bands(data, panel_scales(drawing.plot, "y")[0])
        else:
            data = data.assign(**{name: data[name] + data["y"] - data[Y_BEFORE] for name in BAND})
    if share != WHOLE_LEVEL:
        start, end = share
        width = drawing.spec.style.get("width", parameters_of(drawing.geom).get("width"))
        width = DODGE_WIDTH if width is None else width
        middle = data[X_BEFORE] + width * ((start + end) / 2 - 0.5)
        for name in data.columns.intersection(["x", "xmin", "xmax"]):
            data[name] = middle + (data[name] - data[X_BEFORE]) * (end - start)
    return data.drop(columns=[X_BEFORE, Y_BEFORE])


def _with_stacked_bands(data: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Stacking works on the values themselves, whatever the scale, and "fill" stretches them."""

    def values(name: str) -> Array:
        return np.asarray(scale.inverse(data[name]))

    before, bottom, top = values(Y_BEFORE), values("ymin"), values("ymax")
    tip = np.where(before < 0, bottom, top)
    stretch = (top - bottom) / np.abs(before).clip(1e-300)
    moved = {name: pd.Series(tip + (values(name) - before) * stretch) for name in BAND}
    return data.assign(**{name: positions(scale, moved[name]) for name in BAND})


def scatter_on_levels(data: pd.DataFrame) -> pd.DataFrame:
    """Dodge rows' points by group, as means are, and jitter them so that they hide no others."""
    if not flag(data, ON_LEVELS).any():
        return data
    groups = data.groupby(["PANEL", "x"], observed=True)[ROW_GROUP]
    places = groups.rank("dense") - np.random.default_rng(0).uniform(0.25, 0.75, len(data))
    shifts = MEANS_WIDTH * (places / groups.transform("nunique") - 0.5)
    return data.assign(x=data["x"] + shifts)


def share_levels(frames: Mapping[Drawing, Sequence[FeatureFrame]]) -> dict[Drawing, Share]:
    """Set summaries from different layers side by side at each level, as groups are in one."""
    alike = defaultdict(list)  # layers that show the same thing keep one place
    for drawing in sorted(frames, key=lambda each: each.statistic.needs_model):  # as in legends
        if frames[drawing] and _dodges(drawing):
            shown = tuple(tuple(drawing.key_values(key)) for key in KEYS if key != "feature")
            alike[shown, id(drawing.call.rows.frame)].append(drawing)
    widths = [
        max(_marks_at_a_level(frame.data) for drawing in drawings for frame in frames[drawing])
        for drawings in alike.values()
    ]
    edges = np.r_[0, np.cumsum(widths)] / max(1, sum(widths))
    return {
        drawing: share
        for drawings, share in zip(alike.values(), pairwise(edges), strict=True)
        for drawing in drawings
    }


def _dodges(drawing: Drawing) -> bool:
    return (
        is_native(drawing.geom)
        and parameters_of(drawing.geom)["position"] == "dodge"
        and "position" not in drawing.spec.style
        and not drawing.is_about_rows
        and all(drawing.call.has_levels(series.features[0]) for series in drawing.series)
    )


def _marks_at_a_level(data: pd.DataFrame) -> int:
    return data.groupby(["PANEL", "value"], observed=True).size().max()
