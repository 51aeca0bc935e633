"""Draws the confidence band of `se=True` for a geom that does not draw its own."""

import numpy as np
import pandas as pd
from plotnine import geom_area, geom_path, geom_step

from geom_ice.grammar.plotnine_compat import Coord, Layout, PlotnineGeom
from geom_ice.grammar.render.canvas import BAND_OPACITY, Canvas
from geom_ice.grammar.render.colors import rgba
from geom_ice.grammar.render.theme import ThemeColors


def draw_band(
    geom: PlotnineGeom, data: pd.DataFrame, layout: Layout, coord: Coord, theme: ThemeColors
) -> None:
    """Draw `lower` to `upper` as a band along a line or an area, and otherwise as error bars."""
    if geom.DEFAULT_AES.get("color") in (None, "none"):  # a filled shape would hide its own color
        data = data.assign(color=theme.ink)
    params = {**geom.params, "arrow": None}
    for panel, rows in data.dropna(subset="x").groupby("PANEL", observed=True):
        canvas = Canvas(layout.panel_params[panel - 1], coord, layout.axs[panel - 1], params, theme)
        if not isinstance(geom, geom_path | geom_area):
            cap = (rows["xmax"] - rows["xmin"]) / 8 if "xmin" in rows else np.zeros(len(rows))
            canvas.error_bars(rows, rgba(rows["color"]), cap)
            continue
        for _, line in rows.sort_values("x").groupby("group"):
            if isinstance(geom, geom_step):
                line = _to_steps(line, geom.params["direction"])
            canvas.band(line, facecolors=rgba(line["color"][:1], BAND_OPACITY), linewidths=0)


def _to_steps(line: pd.DataFrame, direction: str) -> pd.DataFrame:
    """Repeat each point at the two ends of its step."""
    x = line["x"].to_numpy()
    is_step_function = {"hv": x[1:], "vh": x[:-1], "mid": (x[1:] + x[:-1]) / 2}[direction]
    doubled = line.iloc[np.arange(len(x)).repeat(2)]
    return doubled.assign(x=np.r_[x[0], is_step_function.repeat(2), x[-1]])
