"""Trains plotnine's scales on a few rows of the long frame, then maps the whole frame with them.

plotnine would do both in Python loops over every point, which takes longer than predicting them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from plotnine import ggplot

from geom_ice._utils.columns import Array, as_numbers, kind_of
from geom_ice._utils.groups import first_rows
from geom_ice.grammar.columns import AT_MISSING, NO_EFFECT, ZOOM, flag
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.pipeline.groups import is_discrete
from geom_ice.grammar.pipeline.scales.axes import kind_of_scale, rows_by_scale
from geom_ice.grammar.plotnine_compat import AXES, Scale, panel_scales
from geom_ice.grammar.traits import is_native

# A scale's limits would blank these. Our geoms keep them, and let the panel clip the shape instead.
EXTENTS = {"xmin", "xmax", "ymin", "ymax", "lower", "middle", "upper"}


def extreme_rows(drawing: Drawing, marks: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that hold each panel's extremes, and each aesthetic's extremes or levels."""
    needed = [np.empty(0, dtype=int)]
    for _, rows, names in _position_columns(drawing.plot, marks):
        needed += [rows[_extremes(marks[name].to_numpy(float)[rows])] for name in names]
    for _, name in _other_columns(drawing.plot, marks):
        column = marks[name]
        if is_discrete(column):
            needed.append(first_rows(pd.factorize(column, use_na_sentinel=False)[0]))
        else:
            needed.append(_extremes(as_numbers(column, kind_of(column))))
    extremes = marks.iloc[np.unique(np.concatenate(needed))].reset_index(drop=True)
    if ZOOM[0] in extremes:
        for name in extremes.columns.intersection(["y", "ymin", "ymax", "lower", "upper"]):
            extremes[name] = extremes[name].clip(extremes[ZOOM[0]], extremes[ZOOM[1]])
    if NO_EFFECT not in extremes:
        return extremes
    # The axis must reach the line of no effect.
    lines = extremes.groupby("PANEL", observed=True).head(1)
    return pd.concat([extremes, lines.assign(y=lines[NO_EFFECT])], ignore_index=True)


def map_all_rows(drawing: Drawing, marks: pd.DataFrame) -> pd.DataFrame:
    """Return the long frame in colours, sizes and so on, censored by the scales' limits."""
    uncensored = EXTENTS if is_native(drawing.geom) else {"lower", "upper"}
    places: dict[str, Array] = {}
    for scale, rows, names in _position_columns(drawing.plot, marks):
        if kind_of_scale(scale) == "level" or scale.limits is None:
            continue
        for name in set(names) - uncensored:
            if name not in places:
                places[name] = marks[name].to_numpy(dtype=float, copy=True)
            is_missing = flag(marks, AT_MISSING[name[0]]).to_numpy()
            censored = rows[~is_missing[rows]]  # "missing" stands past any limits
            places[name][censored] = scale.map(places[name][censored])
    aesthetics = {}
    for scale, name in _other_columns(drawing.plot, marks):
        codes = pd.factorize(marks[name], use_na_sentinel=False)[0]
        distinct = marks[[name]].iloc[first_rows(codes)].reset_index(drop=True)
        aesthetics[name] = scale.map_df(distinct)[name].iloc[codes].set_axis(marks.index)
    return marks.assign(**places, **aesthetics)


def _position_columns(
    plot: ggplot, marks: pd.DataFrame
) -> Iterator[tuple[Scale, Array, list[str]]]:
    for axis in AXES:
        for scale, rows in rows_by_scale(plot, axis, marks):
            aesthetics = {*scale.aesthetics, *panel_scales(plot, axis)[0].aesthetics}
            yield scale, rows, [name for name in marks if name in aesthetics]


def _other_columns(plot: ggplot, marks: pd.DataFrame) -> Iterator[tuple[Scale, str]]:
    for scale in plot.scales.non_position_scales():
        yield from ((scale, name) for name in scale.aesthetics if name in marks)


def _extremes(values: Array) -> Array:
    finite = np.flatnonzero(np.isfinite(values))
    return finite[[values[finite].argmin(), values[finite].argmax()]] if len(finite) else finite
