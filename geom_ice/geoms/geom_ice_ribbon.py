from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..effects.effect import Statistic
from ..effects.spread import central_bands, compute_spread
from ..grammar.bases import EffectGeom
from ..stats import stat_ice
from .geom_ice import SLATE
from .marks import Canvas, body_colour, box_key, rgba, with_dashes

WIDTHS = (0.5, 0.9)


class geom_ice_ribbon(EffectGeom):
    """Nested bands that hold the middle shares of all rows' ICE curves.

    They show how the rows differ, not how uncertain the model is; for that, use `se=True`.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 0.22, "color": SLATE, "fill": None}
    DEFAULT_PARAMS = EffectGeom.DEFAULT_PARAMS | {"widths": WIDTHS}

    @staticmethod
    def refined(statistic: Statistic, style: dict[str, Any]) -> Statistic:
        """Ask for the bands alone, rather than for every curve."""
        if statistic.name != "ICE":
            raise ValueError(
                "geom_ice_ribbon shows ICE curves. For a confidence band, use se=True."
            )
        return replace(statistic, name="spread", compute=partial(compute_spread, _widths(style)))

    @staticmethod
    def caption(style: dict[str, Any]) -> str:
        """What the bands mean."""
        shares = " and ".join(f"{100 * width:g}%" for width in _widths(style))
        return f"Bands hold the middle {shares} of the rows."

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if "coverage" not in data:  # the curves of a result's frame
            points = data.groupby(["PANEL", "group", "x"], observed=True)
            data = pd.concat([self._bands(own) for _, own in points], ignore_index=True)
        on_levels = data.get("on_levels", pd.Series(False, data.index))
        return pd.concat([with_dashes(data[~on_levels]), data[on_levels]], ignore_index=True)

    def _bands(self, values: pd.DataFrame) -> pd.DataFrame:
        widths = _widths(self.params)
        weights = values["weight"].to_numpy(float) if "weight" in values else None
        bands = central_bands(values["y"].to_numpy(float), weights, widths)
        return values.iloc[[0] * len(widths)].assign(y=bands.pop("prediction"), **bands)

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset="x")
        slots, groups = pd.factorize(data["group"], sort=True)
        if "on_levels" in data and data["on_levels"].all():  # a box for each group, side by side
            left = data["x"].to_numpy() - 0.4 + 0.8 * slots / max(1, len(groups))
            bounds = canvas.bounds(data).T
            colours = rgba(body_colour(data), data["alpha"])
            canvas.boxes(
                left, left + 0.8 / max(1, len(groups)), *bounds, facecolors=colours, linewidths=0
            )
            return
        for _, band in data.groupby(["group", "coverage"]):
            colour = rgba(body_colour(band.head(1)), band["alpha"].iloc[0])
            canvas.band(band, facecolors=colour, linewidths=0)

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        return box_key(data, da, 0.35)


def _widths(style: dict[str, Any]) -> list[float]:
    widths = sorted(np.atleast_1d(style.get("widths", WIDTHS)).tolist())
    if not widths or not all(0 < width <= 1 for width in widths):
        raise ValueError("widths= takes shares of the curves, above 0 and at most 1.")
    return widths
