"""Changes to panels once their ranges are known: a slot for "missing", and a line at no effect."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import coord_flip, ggplot

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import AXES, Axis, Coord, Layout, PanelView, scale_positions
from geom_ice.grammar.render.text import MISSING
from geom_ice.grammar.render.theme import ThemeColors

SLOT_GAP = 0.14  # between a numeric axis and its "missing" point, as a share of the range


def page_axis(plot: ggplot, axis: Axis) -> Axis:
    """The direction on the page in which an axis runs."""
    return AXES[1 - AXES.index(axis)] if isinstance(plot.coordinates, coord_flip) else axis


def slot_after(low: float, high: float) -> float:
    """Where "missing" stands on a scale whose values span this range."""
    return high + SLOT_GAP * ((high - low) or 1)


def on_page(plot: ggplot, view: PanelView, axis: Axis, at: ArrayLike) -> Array:
    """Positions on one scale, as the page has them."""
    inside = {
        name: np.mean(getattr(plot.coordinates.backtransform_range(view), name)) for name in AXES
    }
    frame = pd.DataFrame({**inside, axis: np.atleast_1d(at)}, dtype=float)
    return plot.coordinates.transform(frame, view)[page_axis(plot, axis)].to_numpy(float)


def keep_breaks(side: Any, low: float, high: float) -> None:
    """Drop an axis's ticks and grid lines beyond a range."""
    kept = [low <= at <= high for at in side.breaks]
    side.labels = list(compress(side.labels, kept))
    side.breaks = list(compress(side.breaks, kept))
    side.minor_breaks = [at for at in side.minor_breaks if low <= at <= high]


def label_slots(plot: ggplot, axis: Axis, slots: Mapping[int, tuple[float, float]]) -> None:
    """Give "missing" room and a tick. `slots` has the end of the numbers and the slot, by scale."""
    for panel, position in scale_positions(plot, axis).items():
        if position not in slots:
            continue
        view = plot.layout.panel_params[panel - 1]
        side = getattr(view, page_axis(plot, axis))
        end, slot = on_page(plot, view, axis, slots[position])
        keep_breaks(side, side.range[0], end + (slot - end) / 10)
        side.breaks.append(slot)
        side.labels.append(MISSING)
        side.range = side.range[0], max(side.range[1], slot + (slot - end) / 2)


def draw_line_of_no_effect(
    heights: Mapping[int, float], layout: Layout, coord: Coord, tones: ThemeColors
) -> None:
    """Under every layer, once in each panel that the drawing has marks in."""
    from matplotlib.lines import Line2D

    for panel, level in heights.items():
        view, ax = layout.panel_params[panel - 1], layout.axs[panel - 1]
        if not any(line.get_gid() == "no effect" for line in ax.lines):
            across = np.linspace(*coord.backtransform_range(view).x, 2 if coord.is_linear else 100)
            points = coord.transform(pd.DataFrame({"x": across, "y": level}), view)
            style: dict[str, Any] = {
                "color": tones.ink,
                "alpha": 0.6,
                "linewidth": 0.7,
                "zorder": 0.9,
            }
            ax.add_artist(Line2D(points["x"], points["y"], gid="no effect", **style))
