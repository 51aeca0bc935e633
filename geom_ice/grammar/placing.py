"""Evaluates `after_stat` on the long frame, and places its points on the scales."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from plotnine import aes

from ..base.columns import Array, kind_of
from ..base.groups import group_codes
from ..effects.effect import VALUES
from ..engine.feature import Feature
from .axes import add_levels, default_scale, kind_of_scale, positions, rows_by_scale
from .drawing import Drawing, Series
from .expressions import at_stage, mentions
from .internals import AXES, Axis, evaluate_mapping
from .long_frame import SERIES

MISSING_GAP = 0.08  # between a numeric axis and its "missing" point, as a share of the range


def features_by_panel(
    drawing: Drawing, groups: pd.DataFrame, axis: Axis
) -> Iterator[tuple[int, Feature]]:
    """The features that an axis shows as they are, with their panels."""
    for number, panel in groups[["series", "PANEL"]].drop_duplicates().to_numpy():
        if feature := _feature_on(drawing, drawing.series[number], axis):
            yield panel, feature


def _feature_on(drawing: Drawing, series: Series, axis: Axis) -> Feature | None:
    if drawing.statistic.is_marginal:
        return (
            series.features[0] if axis in series.axes and drawing.position(axis) in VALUES else None
        )
    return drawing.feature_on(axis, series.features)


def _axes_of(drawing: Drawing, frame: pd.DataFrame) -> tuple[Series, Sequence[Axis]]:
    series = drawing.series[frame[SERIES].iloc[0]]
    return series, series.axes if drawing.statistic.is_marginal else AXES


def _evaluate(drawing: Drawing, axis: Axis, frame: pd.DataFrame) -> pd.Series:
    expression = drawing.position(axis)
    if isinstance(expression, str) and expression in frame:
        return frame[expression]
    return evaluate_mapping({axis: expression}, frame, drawing.plot)[axis]


def announce_levels(drawing: Drawing, frame: pd.DataFrame) -> None:
    """Put levels on their scales before any layer is placed, so that they keep their order."""
    series, axes = _axes_of(drawing, frame)
    for axis in axes:
        if mentions(drawing.position(axis), "quantile") and series.features[0].kind == "level":
            raise ValueError("Levels have no quantiles. Map x to them only for numeric features.")
        values = _evaluate(drawing, axis, frame)
        feature = _feature_on(drawing, series, axis)
        if drawing.statistic.is_marginal or not (feature or kind_of(values) == "level"):
            continue
        if not drawing.plot.scales.get_scales(axis):
            drawing.plot.scales.append(default_scale(axis, [], "level", crowded=False))
        for scale, rows in rows_by_scale(drawing.plot, axis, frame):
            if kind_of_scale(scale) == "level":
                add_levels(scale, _in_order(values.iloc[rows], is_feature=feature is not None))


def _in_order(values: pd.Series, is_feature: bool) -> pd.Series:
    """A feature's values keep the order of its grid; an expression's go as plotnine would sort."""
    distinct = values.drop_duplicates()
    return distinct if is_feature else distinct.sort_values()


def placed(drawing: Drawing, frames: Sequence[pd.DataFrame], mapping: aes) -> pd.DataFrame:
    """One frame with every aesthetic, on the scales' transforms."""
    plot = drawing.plot
    if not frames:
        return pd.DataFrame({"PANEL": plot.layout.layout["PANEL"][:0]})
    places = pd.concat([_places(drawing, frame) for frame in frames], ignore_index=True)
    data = pd.concat(frames, ignore_index=True).drop(columns=SERIES)
    late = {name: own for name, own in at_stage(mapping, "after_stat").items() if name not in AXES}
    data = data.assign(**evaluate_mapping(late, data, plot))
    mapped = [name for name in mapping if name in data and name not in (*AXES, "group")]
    plot.scales.add_defaults(data, aes(**{name: name for name in mapped}))
    for name in mapped:
        if scale := plot.scales.get_scales(name):
            data[name] = scale.transform_df(data[[name]])[name]
    apart = places.filter(["missing_x", "missing_y"]).eq(True).any(axis=1)
    data = data.assign(**places.drop(columns=mapped, errors="ignore"))
    # No line runs on to "missing".
    data["group"] = group_codes(data[["group"]].assign(apart=apart)) + 1
    panels = plot.layout.layout["PANEL"].dtype
    return data.astype({"PANEL": panels}).sort_values("PANEL", kind="stable", ignore_index=True)


def _places(drawing: Drawing, frame: pd.DataFrame) -> pd.DataFrame:
    series, axes = _axes_of(drawing, frame)

    def place(axis: Axis, values: pd.Series) -> Array:
        found = np.empty(len(frame))
        for scale, rows in rows_by_scale(drawing.plot, axis, frame):
            found[rows] = positions(scale, values if len(rows) == len(frame) else values.iloc[rows])
        return found

    columns: dict[str, Array | bool] = {"on_levels": False}
    for axis in axes:
        values = _evaluate(drawing, axis, frame)
        columns[axis] = found = place(axis, values)
        on_levels = kind_of_scale(next(rows_by_scale(drawing.plot, axis, frame))[0]) == "level"
        columns["on_levels"] |= on_levels
        feature = _feature_on(drawing, series, axis)
        if feature and not on_levels and (gaps := values.isna().to_numpy()).any():
            if drawing.statistic.is_marginal:
                continue
            low, high = np.nanmin(found), np.nanmax(found)
            found[gaps] = high + MISSING_GAP * ((high - low) or 1)
            columns[f"missing_{axis}"] = gaps
        if feature and drawing.statistic.at_upper_edges:
            start = place(axis, frame[f"{axis}min"]) if f"{axis}min" in frame else found - 0.5
            end = found if f"{axis}min" in frame else found + 0.5
            columns |= {f"{axis}min": start, f"{axis}max": end, axis: (start + end) / 2}
    if "lower" in frame and not drawing.is_pair:
        # The band goes through the same expression and scale as the line.
        for name, extent in {"lower": "ymin", "upper": "ymax"}.items():
            columns[name] = place(
                "y", _evaluate(drawing, "y", frame.assign(prediction=frame[name]))
            )
            if extent in drawing.geom.REQUIRED_AES and not drawing.flags.IS_OURS:
                columns[extent] = columns[name]
    return pd.DataFrame(columns)
