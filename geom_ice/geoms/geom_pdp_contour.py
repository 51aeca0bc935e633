from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_path

from geom_ice.geoms.base import CanvasGeom
from geom_ice.grammar.columns import ON_LEVELS, flag
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.canvas import POINTS_PER_SIZE, Canvas
from geom_ice.grammar.render.text import abbreviated
from geom_ice.stats import stat_pdp2d


class geom_pdp_contour(CanvasGeom):
    """Partial dependence on two numeric features as labelled contour lines.

    Examples
    --------
    {diabetes}
    >>> (
    ...     ggplot(patients)
    ...     + geom_pdp_tile(model=model, features=("bmi", "bp"), observed="progression")
    ...     + geom_pdp_contour()
    ... ).show()
    """

    STAT = stat_pdp2d
    REQUIRED_AES = {"x", "y"}
    DEFAULT_AES = {"alpha": 1, "color": None, "linetype": "solid", "size": 0.4}
    DEFAULT_PARAMS = {"bins": 8}
    HIDDEN_SETTINGS = {"categorical", "dummies", "max_levels", "order"}
    SHOWS_TOOLTIPS = False
    FRAME_MAPPING = {"x": "value", "y": "value2", "prediction": "prediction"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        from matplotlib.ticker import MaxNLocator

        if flag(data, ON_LEVELS).any():
            raise ValueError("Contours need two numeric features. For levels, use geom_pdp_tile.")
        # All panels share one set of heights, so that they can be compared.
        locator = MaxNLocator(self.params["bins"], steps=[1, 2, 2.5, 5, 10])
        self.heights = locator.tick_values(data["prediction"].min(), data["prediction"].max())
        return data

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        labels = []
        for _, group in data.dropna(subset=["x", "y"]).groupby("group"):
            labels += self._draw_contours(group, canvas)
        canvas.hide_collisions(labels)

    def draw_legend(self, data: pd.Series, da: Any, lyr: Layer) -> Any:  # type: ignore[override]
        color = data["color"] or self.context.theme.ink
        return geom_path.draw_legend(pd.Series({**data, "color": color}), da, lyr)

    def _draw_contours(self, data: pd.DataFrame, canvas: Canvas) -> list[Any]:
        """Draw the contour lines of one surface, and return their labels."""
        surface = data.pivot(index="y", columns="x", values="prediction")
        if min(surface.shape) < 2:
            return []
        x, y = np.meshgrid(surface.columns, surface.index)
        x, y = canvas.transform(x.ravel(), y.ravel()).T.reshape(2, *surface.shape)
        style = data.iloc[0]
        default_color = "white" if self.context.over_dark_tiles else canvas.theme.ink
        color = style["color"] or default_color
        lines = canvas.ax.contour(
            x,
            y,
            surface.to_numpy(),
            levels=self.heights,
            colors=[color],
            alpha=data["alpha"].max(),
            linewidths=POINTS_PER_SIZE * style["size"],
            linestyles=[style["linetype"]],
            zorder=self.params["zorder"],
        )
        # matplotlib places labels in pixels, so the panel needs its limits first.
        canvas.ax.set(xlim=canvas.view.x.range, ylim=canvas.view.y.range)
        labels = canvas.ax.clabel(lines, fontsize=0.9 * canvas.theme.text_size, fmt=abbreviated)
        for label in labels:
            label.set_fontfamily(canvas.theme.family or label.get_fontfamily())
            # Other lines may run close to a label.
            label.set_path_effects([] if color == "white" else canvas.halo(2.5))
        return list(labels)
