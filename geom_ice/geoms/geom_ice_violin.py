from typing import Any

import numpy as np
import pandas as pd

from ..effects.spread import density
from ..engine.quantiles import quantiles
from ..grammar.bases import EffectGeom
from ..stats import stat_ice
from .geom_ice import SLATE
from .marks import Canvas, body_colour, box_key, rgba, shaded, with_room


class geom_ice_violin(EffectGeom):
    """The distribution of all rows' ICE values at each level, with a line at the median.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 1, "color": SLATE, "fill": None, "linetype": "solid", "size": 0.4}
    DEFAULT_PARAMS = EffectGeom.DEFAULT_PARAMS | {"position": "dodge", "width": 0.8}
    POOLS_ROWS = True

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = data.assign(weight=data.get("weight", 1.0))
        data = data.drop(columns=["row", "prediction", "value"], errors="ignore")
        data = data[np.isfinite(data["y"]) & (data["weight"] > 0)]
        violins = [_outline(own) for _, own in data.groupby(["PANEL", "group", "x"], observed=True)]
        return with_room(pd.concat(violins, ignore_index=True), self.params["width"])

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        canvas = Canvas(panel_params, coord, ax, self.params)
        violins = [
            own.sort_values("y") for _, own in data.dropna(subset="y").groupby(["group", "x"])
        ]
        if not violins:
            return
        outlines, medians = [], []
        for own in violins:
            x, y = own["x"].iloc[0], own["y"].to_numpy()
            half = (0.48 * (own["xmax"] - own["xmin"]) * own["violinwidth"]).to_numpy()
            outlines.append((np.r_[x - half, x + half[::-1]], np.r_[y, y[::-1]]))
            reach = max(np.interp(own["middle"].iloc[0], y, half), 0.35 * half.max())
            medians.append([x - reach, x + reach])
        first = pd.concat([own.head(1) for own in violins])
        body = rgba(body_colour(first), first["alpha"])
        filled = first["fill"].notna().to_numpy()[:, None]
        edges = np.where(
            filled & (first["color"] == SLATE).to_numpy()[:, None], body, rgba(first["color"])
        )
        canvas.polygons(
            outlines,
            facecolors=shaded(body, 0.5),
            edgecolors=edges,
            linewidths=2 * first["size"].to_numpy(),
            linestyles=first["linetype"].tolist(),
        )
        canvas.segments(medians, first[["middle", "middle"]].to_numpy(), shaded(edges, -0.4), 1.0)

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        return box_key(data, da, 0.55)


def _outline(values: pd.DataFrame) -> pd.DataFrame:
    y, weights = values["y"].to_numpy(float), values["weight"].to_numpy(float)
    places, heights = density(y, weights)
    first = values.drop(columns="weight").iloc[[0] * len(places)]
    median = quantiles(y, weights, [0.5])[0]
    outline = first.assign(y=places, violinwidth=heights / heights.max(), middle=median)
    if "support" in values:  # a violin is as faint as its typical row
        outline["support"] = values["support"].median()
    return outline
