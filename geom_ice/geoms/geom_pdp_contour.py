from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from plotnine import geom_path

from geom_ice.grammar.bases import EffectGeom
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import POINTS_PER_SIZE, Canvas
from geom_ice.grammar.render.text import abbreviated
from geom_ice.stats import stat_pdp2d

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea


class geom_pdp_contour(EffectGeom):
    """Partial dependence on two numeric features as labelled contour lines.

    Examples
    --------
    {setup}
    >>> import statsmodels.formula.api as smf
    >>> logit = smf.logit("survived ~ age * fare + sex", titanic).fit(disp=False)
    >>> (
    ...     ggplot(titanic)
    ...     + geom_pdp_tile(model=logit, features=("age", "fare"), na_rm=True)
    ...     + geom_pdp_contour(na_rm=True)
    ... ).show()
    """

    STAT = stat_pdp2d
    DEFAULT_AES = {"alpha": 1, "color": None, "linetype": "solid", "size": 0.4}
    DEFAULT_PARAMS = EffectGeom.DEFAULT_PARAMS | {"bins": 8}
    UNLISTED = {"categorical", "dummies", "max_levels", "order"}
    FROM_FRAME = {"x": "value", "y": "value2", "prediction": "prediction"}
    STANDS_IN_FOR = ("contour", "contour_filled", "density_2d")

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        from matplotlib.ticker import MaxNLocator

        if "on_levels" in data and data["on_levels"].any():
            raise ValueError("Contours need two numeric features. For levels, use geom_pdp_tile.")
        # One set of heights for every panel, so that they can be compared.
        span = data["prediction"].min(), data["prediction"].max()
        self.heights = MaxNLocator(self.params["bins"], steps=[1, 2, 2.5, 5, 10]).tick_values(*span)
        return data

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        from matplotlib.patheffects import withStroke

        from geom_ice.grammar.render.fitting import hide_collisions  # it imports matplotlib

        canvas, words = Canvas(panel_params, coord, ax, self.params), []
        halo = withStroke(linewidth=2.5, foreground=canvas.tones.paper)  # lines may crowd a label
        for _, own in data.dropna(subset=["x", "y"]).groupby("group"):
            surface = own.pivot(index="y", columns="x", values="prediction")
            if min(surface.shape) < 2:
                continue
            x, y = np.meshgrid(surface.columns, surface.index)
            points = canvas.place(x.ravel(), y.ravel()).T.reshape(2, *surface.shape)
            look = own.iloc[0]
            colour = look["color"] or (
                "white" if self.params.get("over_dark_tiles") else canvas.tones.ink
            )
            lines = ax.contour(
                *points,
                surface.to_numpy(),
                levels=self.heights,
                colors=[colour],
                alpha=own["alpha"].max(),
                linewidths=POINTS_PER_SIZE * look["size"],
                linestyles=[look["linetype"]],
                zorder=self.params["zorder"],
            )
            # Labels are fitted to the page, so the panel needs its range first.
            ax.set(xlim=panel_params.x.range, ylim=panel_params.y.range)
            labels = ax.clabel(lines, fontsize=0.9 * canvas.tones.text_size, fmt=abbreviated)
            for label in labels:
                label.set_fontfamily(canvas.tones.family or label.get_fontfamily())
                label.set_path_effects([] if colour == "white" else [halo])
            words += labels
        self.params.get("after_layout", []).append(partial(hide_collisions, ax, words))

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        return geom_path.draw_legend(
            pd.Series({**data, "color": data["color"] or lyr.geom.params["tones"].ink}), da, lyr
        )
