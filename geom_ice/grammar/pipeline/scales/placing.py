"""Evaluates `after_stat` on the long frame, and places its points on the scales."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from plotnine import aes, after_stat, ggplot

from geom_ice._utils.columns import Array, kind_of
from geom_ice._utils.groups import group_codes
from geom_ice.effects.base.alignment import LevelOrders, argsort_levels
from geom_ice.effects.base.effect import VALUES
from geom_ice.features.bins import has_few_whole_values
from geom_ice.grammar import plotnine_compat as compat
from geom_ice.grammar.columns import AT_MISSING, FEW_VALUES, NO_EFFECT, ON_LEVELS, flag
from geom_ice.grammar.pipeline.drawing import Drawing, shows_observed
from geom_ice.grammar.pipeline.groups import EvaluatedRows
from geom_ice.grammar.pipeline.long_frame import LEVEL, FeatureFrame, warn_of_removal
from geom_ice.grammar.pipeline.scales import axes
from geom_ice.grammar.pipeline.spec import any_mentions, at_stage, mentions
from geom_ice.grammar.plotnine_compat import AXES, Axis, Scale
from geom_ice.grammar.render.panels import slot_after
from geom_ice.grammar.render.theme import any_number_of_patterns
from geom_ice.grammar.traits import takes_interval

MAX_MARKED_POINTS = 30

# For each axis and each of its scales that needs one: where the numbers end, and where "missing"
# stands after them.
Slots = Mapping[Axis, Mapping[int, tuple[float, float]]]


def drawn_mapping(drawing: Drawing, rows: EvaluatedRows) -> aes:
    """Return the mapping that legends and the later steps of the build see."""
    late = {*drawing.mapped("after_stat"), *drawing.mapped("after_scale")}
    names = [*rows.by_series[0].aesthetics, *sorted(late)]
    mapping = aes(**{name: drawing.spec.mapping[name] for name in names})
    mapping.update({name: after_stat(key) for name, key in drawing.automatic.items()})
    mapping.update({name: after_stat(LEVEL) for name in drawing.level_aesthetics})
    if drawing.is_surface and "fill" not in {*late, *drawing.spec.style}:
        mapping["fill"] = after_stat("prediction")
    return mapping


def _evaluate(drawing: Drawing, axis: Axis, data: pd.DataFrame) -> pd.Series:
    expression = drawing.spec.position(axis)
    if isinstance(expression, str) and expression in data:
        return data[expression]
    return compat.evaluate_mapping({axis: expression}, data, drawing.plot)[axis]


def add_levels_to_scales(
    drawing: Drawing, frames: Sequence[FeatureFrame], orders: LevelOrders
) -> None:
    """Put levels on their scales before any layer is placed, so that they keep their order."""
    plot = drawing.plot
    for (series, data, _), axis in product(frames, AXES):
        if mentions(drawing.spec.position(axis), "quantile") and series.features[0].kind == "level":
            raise ValueError("Levels have no quantiles. Map x to them only for numeric features.")
        values, feature = _evaluate(drawing, axis, data), drawing.feature_on(axis, series)
        if not feature and kind_of(values) != "level":
            continue
        if not plot.scales.get_scales(axis):
            plot.scales.append(axes.default_scale(axis, [], "level", crowded=False))
        for scale, rows in axes.rows_by_scale(plot, axis, data):
            if axes.kind_of_scale(scale) != "level":
                continue
            levels = values.iloc[rows].drop_duplicates()
            if not feature:  # an expression is sorted, as plotnine would
                levels = levels.sort_values()
            elif feature.name in orders:
                levels = levels.iloc[argsort_levels(levels, orders[feature.name])]
            axes.add_levels(scale, levels)


def find_slots(
    plot: ggplot, axis: Axis, frames: Mapping[Drawing, Sequence[FeatureFrame]]
) -> dict[int, tuple[float, float]]:
    """Place "missing" on each numeric scale that needs it, past every layer's values."""
    shown = [
        (data, _evaluate(drawing, axis, data))
        for drawing, drawing_frames in frames.items()
        for series, data, _ in drawing_frames
        if drawing.feature_on(axis, series)
    ]
    if not any(values.hasnans for _, values in shown):
        return {}
    by_scale = defaultdict(list)
    for data, values in shown:
        for scale, rows in axes.rows_by_scale(plot, axis, data):
            by_scale[id(scale)].append(values.iloc[rows])
    slots = {}
    for i, scale in enumerate(compat.panel_scales(plot, axis)):
        parts = by_scale[id(scale)]
        if axes.kind_of_scale(scale) == "level" or not any(values.hasnans for values in parts):
            continue
        places = np.concatenate([axes.positions(scale, values) for values in parts])
        if np.isfinite(places).any():
            scale.train(places[np.isfinite(places)])
        slots[i] = scale.final_limits[1], slot_after(*scale.final_limits)
    return slots


def place_frames(
    drawing: Drawing, frames: Sequence[FeatureFrame], mapping: aes, slots: Slots
) -> pd.DataFrame:
    """Join a drawing's frames into one that has every aesthetic, transformed by its scale."""
    plot, all_panels = drawing.plot, drawing.plot.layout.layout["PANEL"]
    if not frames:
        return pd.DataFrame({"PANEL": all_panels[:0]})
    places = pd.concat([_places(drawing, frame, slots) for frame in frames], ignore_index=True)
    data = pd.concat([frame.data for frame in frames], ignore_index=True)
    late = {k: v for k, v in at_stage(mapping, "after_stat").items() if k not in AXES}
    for name, values in compat.evaluate_mapping(late, data, plot).items():
        data[name] = values
    mapped = [name for name in mapping if name in data and name not in (*AXES, "group")]
    n_scales = len(plot.scales)
    plot.scales.add_defaults(data, aes(**{name: name for name in mapped}))
    added: list[Scale] = plot.scales[n_scales:]
    for default in added:
        if default.aesthetics[0] in ("linetype", "shape"):  # plotnine's palettes run out
            default.palette = partial(any_number_of_patterns, default.aesthetics[0])
    for name in mapped:
        if scale := plot.scales.get_scales(name):
            data[name] = scale.transform_df(data[[name, "PANEL"]].copy())[name]
    for name in places.columns.difference(mapped):
        data[name] = places[name]
    data["group"] = _final_groups(drawing, data)
    data["PANEL"] = data["PANEL"].astype(all_panels.dtype)
    if drawing.no_effect_at is not None and drawing.spec.position("y") == "prediction":
        heights = _place(plot, "y", data, pd.Series(drawing.no_effect_at, data.index))
        if np.isfinite(heights).any():
            data[NO_EFFECT] = heights
    return data.sort_values("PANEL", kind="stable", ignore_index=True)


def _final_groups(drawing: Drawing, data: pd.DataFrame) -> Array:
    """Number the groups from 1. No line runs on to "missing", or through a feature on no axis."""
    splitting = {"group": data["group"]}
    for name in data.columns.intersection(list(AT_MISSING.values())):
        splitting[name] = flag(data, name)
    if drawing.outputs_on_x or drawing.statistic.n_features == 2:
        on_axes = [drawing.spec.position(axis) for axis in AXES]
        for name in data.columns.intersection(VALUES):
            if drawing.outputs_on_x or not any_mentions(on_axes, name):
                splitting[name] = data[name]
    if len(splitting) == 1:
        return pd.factorize(data["group"], sort=True)[0] + 1
    return group_codes(pd.DataFrame(splitting)) + 1


def _place(plot: ggplot, axis: Axis, data: pd.DataFrame, values: pd.Series) -> Array:
    """Put a value for each row of a frame on the scale of its panel."""
    places = np.empty(len(data))
    for scale, rows in axes.rows_by_scale(plot, axis, data):
        places[rows] = axes.positions(
            scale, values if len(rows) == len(data) else values.iloc[rows]
        )
    return places


def _places(drawing: Drawing, frame: FeatureFrame, slots: Slots) -> pd.DataFrame:
    """The positions of one feature's points and bands, and what a geom must know of their axes."""
    plot, (series, data, _) = drawing.plot, frame
    columns: dict[str, Array | bool] = {FEW_VALUES: _marks_values(drawing, frame)}
    on_x = drawing.feature_on("x", series)
    columns[ON_LEVELS] = on_x is not None and drawing.call.has_levels(on_x)
    for axis in series.axes:
        values = _evaluate(drawing, axis, data)
        places = columns[axis] = _place(plot, axis, data, values)
        scale, _ = next(axes.rows_by_scale(plot, axis, data))
        if axes.kind_of_scale(scale) == "level":
            columns[ON_LEVELS] = True
        elif n_unplaced := int((np.isnan(places) & values.notna()).sum()):
            warn_of_removal(drawing, f"{n_unplaced} points that the {axis} scale cannot show")
        if not drawing.feature_on(axis, series):
            continue
        if slots[axis]:
            by_panel = {
                panel: slots[axis].get(i, (np.inf, np.nan))
                for panel, i in compat.scale_positions(plot, axis).items()
            }
            end, slot = np.array(data["PANEL"].map(by_panel).tolist()).T
            is_missing = values.isna().to_numpy() & ~np.isnan(slot)
            places = np.where(places > end, np.nan, places)  # or they would pass for "missing"
            places = np.where(is_missing, slot, places)
            columns |= {axis: places, AT_MISSING[axis]: is_missing}
        if drawing.statistic.fills_bins:
            if f"{axis}min" in data:
                start, stop = _place(plot, axis, data, data[f"{axis}min"]), places
            else:  # a level
                start, stop = places - 0.5, places + 0.5
            columns |= {f"{axis}min": start, f"{axis}max": stop, axis: (start + stop) / 2}
    if "lower" in data:
        columns |= _band_places(drawing, data)
    return pd.DataFrame(columns)


def _marks_values(drawing: Drawing, frame: FeatureFrame) -> bool:
    """Whether a number has so few values that lines get a dot at each, and a rug a count."""
    feature = frame.series.features[0]
    if drawing.spec.is_rug:
        would_hide_rare_values = "kind" not in drawing.spec.style and has_few_whole_values(feature)
        return feature.has_few_values or would_hide_rare_values
    if drawing.outputs_on_x or feature.kind == "level":
        return False
    n_values = frame.data["value"].nunique()
    if "n_bins" in drawing.statistic.settings:  # a line only joins the results of its bins
        return n_values <= MAX_MARKED_POINTS
    is_fine = n_values > min(MAX_MARKED_POINTS, len(feature.distribution[0]) + 1)
    return feature.has_few_values and not is_fine


def _band_places(drawing: Drawing, data: pd.DataFrame) -> dict[str, Array]:
    """A band goes through the same expression and scale as its line."""
    variable = "observed" if shows_observed(drawing.spec) else "prediction"
    if not mentions(drawing.spec.position("y"), variable):
        raise ValueError(
            "A band lies along y, so y must show the prediction. To turn the plot, use "
            "coord_flip()."
        )
    columns = {}
    for name, interval_name in {"lower": "ymin", "upper": "ymax"}.items():
        values = _evaluate(drawing, "y", data.assign(**{variable: data[name]}))
        columns[name] = _place(drawing.plot, "y", data, values)
        if takes_interval(drawing.geom):
            columns[interval_name] = columns[name]
    return columns
