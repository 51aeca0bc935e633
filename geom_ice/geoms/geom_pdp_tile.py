from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from plotnine import geom_tile

from geom_ice._utils.columns import Array
from geom_ice.features.support import opacity
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.plotnine_compat import Coord, PanelView
from geom_ice.grammar.render.canvas import Canvas, outlines_of
from geom_ice.grammar.render.colors import mixed_with, rgba
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.stats import stat_pdp2d

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class geom_pdp_tile(EffectGeom, geom_tile):
    """Partial dependence on two features as a heat map, without gaps on an uneven grid.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic[titanic.fare < 100])
    ...     + geom_pdp_tile(model=forest, features=("age", "fare"), observed="survived")
    ... ).show()
    """

    STAT = stat_pdp2d
    DEFAULT_AES = geom_tile.DEFAULT_AES | {"fill": ThemeColors.ink}
    DEFAULT_PARAMS = parameters_like(geom_tile)
    FROM_FRAME = {"x": "value", "y": "value2", "fill": "prediction"}
    PAINT = "fill"
    THEMED = {"fill": "ink"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = data.dropna(subset=["x", "y"])
        if "xmin" not in data and len(data):
            data = pd.concat([_with_edges(own) for _, own in data.groupby("PANEL", observed=True)])
        for axis, name in {"x": "width", "y": "height"}.items():
            if (size := self.aes_params.get(name, data.get(name))) is not None:
                data[f"{axis}min"], data[f"{axis}max"] = (
                    data[axis] - size / 2,
                    data[axis] + size / 2,
                )
        return data

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        data = data.dropna(subset=["x", "y"])
        if data.duplicated(["x", "y"]).any():
            raise ValueError(
                "The groups' tiles would cover each other. Facet by the group instead."
            )
        # Opaque tiles with edges of their own colour leave no seams, so fading mixes with paper.
        canvas = Canvas(panel_params, coord, ax, self.params)
        colours = mixed_with(
            rgba(data["fill"]), canvas.tones.paper, 1 - data["alpha"].to_numpy(float)
        )
        edges = {"edgecolors": colours, "linewidths": 0.4}
        if data["color"].notna().any():
            edges = outlines_of(data)
        canvas.boxes(data, facecolors=colours, **edges)
        if "support" in data:  # in grey, a faded tile would pass for one of a paler value
            faded = data[opacity(data["support"].to_numpy(), of_one_row=False) < 0.6]
            lines = rgba([canvas.tones.ink], 0.3)
            canvas.boxes(faded, facecolors="none", edgecolors=lines, linewidths=0, hatch="///")


def _with_edges(data: pd.DataFrame) -> pd.DataFrame:
    """Each tile reaches halfway to its neighbours, and as far beyond the ends of the grid."""
    columns = {}
    for axis in "xy":
        places, which = np.unique(data[axis].to_numpy(float), return_inverse=True)
        if data.get(f"missing_{axis}", pd.Series(False)).eq(True).any() and len(places) > 2:
            # "missing" stands apart, in the middle of the gap that its slot has.
            slot, places, reach = places[-1], places[:-1], (places[-1] - places[-2]) / 3
            inner = _edges(places)
            starts, ends = np.r_[inner[:-1], slot - reach], np.r_[inner[1:], slot + reach]
        else:
            starts, ends = _edges(places)[:-1], _edges(places)[1:]
        columns[f"{axis}min"], columns[f"{axis}max"] = starts[which], ends[which]
    return data.assign(**columns)


def _edges(places: Array) -> Array:
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    return np.r_[places[0] - halves[0], places[:-1] + halves, places[-1] + halves[-1]]
