"""Evaluates `after_stat` on the long frame, and places its points on the scales."""

from collections.abc import Iterator, Sequence
from warnings import warn

import numpy as np
import pandas as pd
from plotnine import aes, after_stat
from plotnine.exceptions import PlotnineWarning

from geom_ice._utils.columns import Array, kind_of
from geom_ice._utils.groups import group_codes
from geom_ice.effects.base.alignment import in_order_of
from geom_ice.effects.base.effect import VALUES
from geom_ice.features.feature import Feature
from geom_ice.grammar.build.drawing import LEVEL, Drawing, Series
from geom_ice.grammar.build.expressions import at_stage, mentions
from geom_ice.grammar.build.groups import row_aesthetics
from geom_ice.grammar.build.long_frame import SERIES
from geom_ice.grammar.build.scales.axes import (
    add_levels,
    default_scale,
    kind_of_scale,
    positions,
    rows_by_scale,
)
from geom_ice.grammar.plotnine_compat import (
    AXES,
    Axis,
    evaluate_mapping,
    panel_scales,
    scale_positions,
)
from geom_ice.grammar.render.panels import slot_after
from geom_ice.grammar.traits import takes_interval


def drawn_mapping(drawing: Drawing) -> aes:
    """What legends and the later steps of the build see."""
    staged: set[str] = set()
    if not drawing.statistic.is_marginal:
        staged = {*drawing.mapped("after_stat"), *drawing.mapped("after_scale")}
    names = [*row_aesthetics(drawing), *sorted(staged)]
    mapping = aes(**{name: drawing.spec.mapping[name] for name in names})
    mapping.update({name: after_stat(key) for name, key in drawing.automatic.items()})
    mapping.update({name: after_stat(LEVEL) for name in drawing.by_level})
    if drawing.is_surface and "fill" not in {*staged, *drawing.spec.style}:
        mapping["fill"] = after_stat("prediction")
    return mapping


def features_by_panel(
    drawing: Drawing, groups: pd.DataFrame, axis: Axis
) -> Iterator[tuple[int, Feature]]:
    """The features that an axis shows as they are, with their panels."""
    for number, panel in dict.fromkeys(zip(groups["series"], groups["PANEL"], strict=True)):
        if feature := _feature_on(drawing, drawing.series[number], axis):
            yield panel, feature


def _feature_on(drawing: Drawing, series: Series, axis: Axis) -> Feature | None:
    by_variable = dict(zip(series.variables, series.features, strict=True))
    return by_variable.get(str(drawing.position(axis))) if axis in series.axes else None


def _series_of(drawing: Drawing, frame: pd.DataFrame) -> Series:
    """One of a frame's series, which all have the same features."""
    return drawing.series[frame[SERIES].iloc[0]]


def _evaluate(drawing: Drawing, axis: Axis, frame: pd.DataFrame) -> pd.Series:
    expression = drawing.position(axis)
    if isinstance(expression, str) and expression in frame:
        return frame[expression]
    return evaluate_mapping({axis: expression}, frame, drawing.plot)[axis]


def announce_levels(drawing: Drawing) -> None:
    """Put levels on their scales before any layer is placed, so that they keep their order."""
    for frame in drawing.frames:
        series = _series_of(drawing, frame)
        for axis in series.axes:
            if mentions(drawing.position(axis), "quantile") and series.features[0].kind == "level":
                raise ValueError(
                    "Levels have no quantiles. Map x to them only for numeric features."
                )
            values, feature = _evaluate(drawing, axis, frame), _feature_on(drawing, series, axis)
            if drawing.statistic.is_marginal or not (feature or kind_of(values) == "level"):
                continue
            if not drawing.plot.scales.get_scales(axis):
                drawing.plot.scales.append(default_scale(axis, [], "level", crowded=False))
            for scale, rows in rows_by_scale(drawing.plot, axis, frame):
                if kind_of_scale(scale) == "level":
                    # A feature keeps the order of its grid; an expression goes as plotnine sorts.
                    distinct = values.iloc[rows].drop_duplicates()
                    order = drawing.study.cache.level_orders.get(feature.name) if feature else None
                    add_levels(
                        scale, in_order_of(distinct, order) if feature else distinct.sort_values()
                    )


def find_slots(drawings: Sequence[Drawing]) -> None:
    """Place "missing" on each numeric scale that needs it, past every layer's values."""
    plot = drawings[0].plot
    slots: dict[Axis, dict[int, tuple[float, float]]] = {"x": {}, "y": {}}
    for axis in AXES:
        shown = [
            (frame, _evaluate(own, axis, frame))
            for own in drawings
            for frame in own.frames
            if _feature_on(own, _series_of(own, frame), axis) and not own.statistic.is_marginal
        ]
        if not any(values.hasnans for _, values in shown):
            continue
        for position, scale in enumerate(panel_scales(plot, axis)):
            own = [
                values.iloc[rows]
                for frame, values in shown
                for used, rows in rows_by_scale(plot, axis, frame)
                if used is scale
            ]
            if kind_of_scale(scale) == "level" or not any(values.hasnans for values in own):
                continue
            places = np.concatenate([positions(scale, values) for values in own])
            if np.isfinite(places).any():
                scale.train(places[np.isfinite(places)])
            slots[axis][position] = scale.final_limits[1], slot_after(*scale.final_limits)
    for drawing in drawings:
        drawing.slots = slots


def placed(drawing: Drawing, mapping: aes) -> pd.DataFrame:
    """One frame with every aesthetic, on the scales' transforms."""
    plot, frames = drawing.plot, drawing.frames
    if not frames:
        return pd.DataFrame({"PANEL": plot.layout.layout["PANEL"][:0]})
    places = pd.concat([_places(drawing, frame) for frame in frames], ignore_index=True)
    data = pd.concat(frames, ignore_index=True)
    late = {name: own for name, own in at_stage(mapping, "after_stat").items() if name not in AXES}
    for name, values in evaluate_mapping(late, data, plot).items():
        data[name] = values
    mapped = [name for name in mapping if name in data and name not in (*AXES, "group")]
    plot.scales.add_defaults(data, aes(**{name: name for name in mapped}))
    for name in mapped:
        if scale := plot.scales.get_scales(name):
            data[name] = scale.transform_df(data[[name, "PANEL"]].copy())[name]
    for name in places.columns.difference(mapped):
        data[name] = places[name]
    data["group"] = _groups(drawing, data)
    data["PANEL"] = data["PANEL"].astype(plot.layout.layout["PANEL"].dtype)
    no_effect = _no_effect_heights(drawing, data)
    if np.isfinite(no_effect).any():
        data["no_effect"] = no_effect
    del data[SERIES]
    return data.sort_values("PANEL", kind="stable", ignore_index=True)


def _groups(drawing: Drawing, data: pd.DataFrame) -> Array:
    """Numbered from 1. No line runs on to "missing", or through a feature that no axis shows."""
    splitting = ["group", *data.columns.intersection(["missing_x", "missing_y"])]
    if drawing.along_outputs:
        splitting.append("value")
    elif drawing.statistic.n_features == 2:
        on_axes = [drawing.position(axis) for axis in AXES]
        splitting += [name for name in VALUES if not any(mentions(own, name) for own in on_axes)]
    if len(splitting) == 1:
        return pd.factorize(data["group"], sort=True)[0] + 1
    flags = {name: data[name].eq(True) for name in splitting if name.startswith("missing")}
    return group_codes(data[splitting].assign(**flags)) + 1


def _no_effect_heights(drawing: Drawing, data: pd.DataFrame) -> Array:
    """Return the height of the line of no effect in each row's panel, or NaN if it has none."""
    heights = np.full(len(data), np.nan)
    if drawing.no_effect_at is not None and drawing.position("y") == "prediction":
        for scale, rows in rows_by_scale(drawing.plot, "y", data):
            (height,) = positions(scale, pd.Series([drawing.no_effect_at]))
            heights[rows] = height if np.isfinite(height) else np.nan
    return heights


def _places(drawing: Drawing, frame: pd.DataFrame) -> pd.DataFrame:
    series, plot = _series_of(drawing, frame), drawing.plot

    def place(axis: Axis, values: pd.Series) -> Array:
        found = np.empty(len(frame))
        for scale, rows in rows_by_scale(plot, axis, frame):
            found[rows] = positions(scale, values if len(rows) == len(frame) else values.iloc[rows])
        return found

    columns: dict[str, Array | bool] = {"on_levels": False}
    for axis in series.axes:
        values, feature = _evaluate(drawing, axis, frame), _feature_on(drawing, series, axis)
        columns[axis] = found = place(axis, values)
        on_levels = kind_of_scale(next(rows_by_scale(plot, axis, frame))[0]) == "level"
        columns["on_levels"] |= on_levels
        if not on_levels:
            _warn_of_unplaced(drawing, axis, int((np.isnan(found) & values.notna()).sum()))
        if feature and (slots := drawing.slots[axis]):
            slot_of = {
                panel: slots.get(own, (np.inf, np.nan))
                for panel, own in scale_positions(plot, axis).items()
            }
            end, slot = np.array(frame["PANEL"].map(slot_of).tolist()).T
            columns[f"missing_{axis}"] = gaps = values.isna().to_numpy() & ~np.isnan(slot)
            columns[axis] = found = np.where(gaps, slot, np.where(found > end, np.nan, found))
        if feature and drawing.statistic.at_upper_edges:
            start = place(axis, frame[f"{axis}min"]) if f"{axis}min" in frame else found - 0.5
            stop = found if f"{axis}min" in frame else found + 0.5
            columns |= {f"{axis}min": start, f"{axis}max": stop, axis: (start + stop) / 2}
    columns["few_values"] = series.features[0].has_few_values and not drawing.along_outputs
    if "lower" in frame:
        if not mentions(drawing.position("y"), "prediction"):
            raise ValueError(
                "A band lies along y, so y must show the prediction. To turn the plot, use "
                "coord_flip()."
            )
        # The band goes through the same expression and scale as the line.
        for name, extent in {"lower": "ymin", "upper": "ymax"}.items():
            columns[name] = place(
                "y", _evaluate(drawing, "y", frame.assign(prediction=frame[name]))
            )
            if takes_interval(drawing.geom):
                columns[extent] = columns[name]
    return pd.DataFrame(columns)


def _warn_of_unplaced(drawing: Drawing, axis: Axis, count: int) -> None:
    if count and not drawing.statistic.is_marginal and not drawing.spec.style.get("na_rm"):
        removed = f"Removed {count} points that the {axis} scale cannot show"
        warn(f"{drawing.spec.caller}: {removed}.", PlotnineWarning, stacklevel=2)
