from typing import Any

import numpy as np
import pandas as pd

from ..grammar.bases import EffectGeom
from ..stats import stat_pdp2d
from .marks import Canvas, box_key, paled, rgba


class geom_pdp_tile(EffectGeom):
    """Partial dependence on two features as a heat map, without gaps on an uneven grid.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_pdp2d
    DEFAULT_AES = {"alpha": 1, "fill": "#595959"}
    FROM_FRAME = {"x": "value", "y": "value2", "fill": "prediction"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = data.dropna(subset=["x", "y"])
        if "xmin" in data:
            return data
        return pd.concat([_with_edges(own) for _, own in data.groupby("PANEL", observed=True)])

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        data = data.dropna(subset=["x", "y"])
        if data.duplicated(["x", "y"]).any():
            raise ValueError(
                "The groups' tiles would cover each other. Facet by the group instead."
            )
        # Opaque tiles with edges of their own colour leave no seams, so fading mixes with white.
        colours = paled(rgba(data["fill"]), data["alpha"].to_numpy(float))
        edges = (data[name] for name in ("xmin", "xmax", "ymin", "ymax"))
        canvas = Canvas(panel_params, coord, ax, self.params)
        canvas.boxes(*edges, facecolors=colours, edgecolors=colours, linewidths=0.4)

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        return box_key(pd.Series({**data, "color": None}), da, data["alpha"])


def _with_edges(data: pd.DataFrame) -> pd.DataFrame:
    """Each tile reaches halfway to its neighbours, and as far beyond the ends of the grid."""
    columns = {}
    for axis in "xy":
        places, which = np.unique(data[axis].to_numpy(float), return_inverse=True)
        halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
        edges = np.r_[places[0] - halves[0], places[:-1] + halves, places[-1] + halves[-1]]
        columns[f"{axis}min"], columns[f"{axis}max"] = edges[which], edges[which + 1]
    return data.assign(**columns)
