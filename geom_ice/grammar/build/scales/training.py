"""Trains plotnine's scales on a few rows of the long frame, then maps the whole frame with them.

plotnine would do both in Python loops over every point, which takes longer than predicting them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, kind_of
from geom_ice._utils.groups import first_rows
from geom_ice.grammar.build.drawing import Drawing
from geom_ice.grammar.build.groups import is_discrete
from geom_ice.grammar.build.scales.axes import kind_of_scale, rows_by_scale
from geom_ice.grammar.plotnine_compat import AXES, Scale, panel_scales
from geom_ice.grammar.traits import is_native

# Limits would blank these. Our geoms keep them, and let the panel clip the shape instead.
EXTENTS = {"xmin", "xmax", "ymin", "ymax", "lower", "middle", "upper"}


def outline(drawing: Drawing) -> pd.DataFrame:
    """The rows that hold each panel's extremes, and each aesthetic's extremes or levels."""
    marks = drawing.marks
    needed = [np.empty(0, dtype=int)]
    for _, rows, names in _position_columns(drawing):
        needed += [rows[_extremes(marks[name].to_numpy(float)[rows])] for name in names]
    for _, name in _other_columns(drawing):
        column = marks[name]
        if is_discrete(column):
            needed.append(first_rows(pd.factorize(column, use_na_sentinel=False)[0]))
        else:
            needed.append(_extremes(as_numbers(column, kind_of(column))))
    rows = marks.iloc[np.unique(np.concatenate(needed))].reset_index(drop=True)
    if "no_effect" in rows:  # the axis reaches to that line
        lines = rows.groupby("PANEL", observed=True).head(1)
        rows = pd.concat([rows, lines.assign(y=lines["no_effect"])], ignore_index=True)
    return rows


def mapped(drawing: Drawing) -> pd.DataFrame:
    """The long frame in colours, sizes and so on, cut by the scales' limits."""
    marks = drawing.marks
    places: dict[str, Array] = {}
    for scale, rows, names in _position_columns(drawing):
        if kind_of_scale(scale) == "level":
            continue
        for name in set(names) - (EXTENTS if is_native(drawing.geom) else {"lower", "upper"}):
            if name not in places:
                places[name] = marks[name].to_numpy(dtype=float, copy=True)
            in_slot = marks.get(f"missing_{name[0]}")  # it stands past any limits
            cut = rows if in_slot is None else rows[~in_slot.eq(True).to_numpy()[rows]]
            places[name][cut] = scale.map(places[name][cut])
    looks = {}
    for scale, name in _other_columns(drawing):
        codes = pd.factorize(marks[name], use_na_sentinel=False)[0]
        distinct = marks[[name]].iloc[first_rows(codes)].reset_index(drop=True)
        looks[name] = scale.map_df(distinct)[name].iloc[codes].set_axis(marks.index)
    return marks.assign(**places, **looks)


def _position_columns(drawing: Drawing) -> Iterator[tuple[Scale, Array, list[str]]]:
    for axis in AXES:
        for scale, rows in rows_by_scale(drawing.plot, axis, drawing.marks):
            aesthetics = {*scale.aesthetics, *panel_scales(drawing.plot, axis)[0].aesthetics}
            yield scale, rows, [name for name in drawing.marks if name in aesthetics]


def _other_columns(drawing: Drawing) -> Iterator[tuple[Scale, str]]:
    for scale in drawing.plot.scales.non_position_scales():
        yield from ((scale, name) for name in scale.aesthetics if name in drawing.marks)


def _extremes(values: Array) -> Array:
    finite = np.flatnonzero(np.isfinite(values))
    return finite[[values[finite].argmin(), values[finite].argmax()]] if len(finite) else finite
