"""Draws the band of `se=True` for those of plotnine's geoms that have no place for one."""

import numpy as np
import pandas as pd
from plotnine import geom_area, geom_path, geom_step

from geom_ice.grammar.flags import GeomFlags, flags_of
from geom_ice.grammar.plotnine_compat import Coord, Geom, Layout
from geom_ice.grammar.render.canvas import BAND_OPACITY, Canvas
from geom_ice.grammar.render.colors import rgba
from geom_ice.grammar.render.theme import ThemeColors


def takes_band(geom: type[Geom]) -> bool:
    """Whether a geom of plotnine's draws `ymin` and `ymax` as an interval."""
    return "ymin" in geom.aesthetics() and not issubclass(geom, GeomFlags)


def draw_band(
    geom: Geom, data: pd.DataFrame, layout: Layout, coord: Coord, tones: ThemeColors
) -> None:
    """A band along a line or an area, and error bars for anything else."""
    is_line = isinstance(geom, geom_path | geom_area)
    for panel, own in data.dropna(subset="x").groupby("PANEL", observed=True):
        view, ax = layout.panel_params[panel - 1], layout.axs[panel - 1]
        canvas = Canvas(view, coord, ax, {**geom.params, "arrow": None})
        colours = (
            own["color"] if flags_of(type(geom)).KEY_COLOUR == "color" else [tones.ink] * len(own)
        )
        if not is_line:
            caps = (own["xmax"] - own["xmin"]) / 8 if "xmin" in own else 0 * own["x"]
            canvas.error_bars(own, rgba(colours), caps)
            continue
        for _, line in own.assign(color=colours).sort_values("x").groupby("group"):
            line = (
                _in_steps(line, geom.params["direction"]) if isinstance(geom, geom_step) else line
            )
            canvas.band(line, facecolors=rgba(line["color"][:1], BAND_OPACITY), linewidths=0)


def _in_steps(line: pd.DataFrame, direction: str) -> pd.DataFrame:
    """Each point twice, at the two ends of its step."""
    x = line["x"].to_numpy()
    between = {"hv": x[1:], "vh": x[:-1], "mid": (x[1:] + x[:-1]) / 2}[direction]
    return line.iloc[np.arange(len(x)).repeat(2)].assign(x=np.r_[x[0], between.repeat(2), x[-1]])
