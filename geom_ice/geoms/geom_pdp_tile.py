import numpy as np
import pandas as pd
from plotnine import geom_tile

from geom_ice._utils.columns import Array
from geom_ice.geoms.base import CanvasGeom
from geom_ice.grammar.columns import AT_MISSING, flag
from geom_ice.grammar.plotnine_compat import AXES
from geom_ice.grammar.render.canvas import Canvas, outline_options
from geom_ice.grammar.render.theme import ThemeColors, blend, rgba
from geom_ice.stats import stat_pdp2d


class geom_pdp_tile(CanvasGeom, geom_tile):
    """Partial dependence on two features as a heat map, without gaps on an uneven grid.

    Examples
    --------
    {penguin species}
    >>> bill = "bill_length_mm", "bill_depth_mm"
    >>> (
    ...     ggplot(birds)
    ...     + geom_pdp_tile(model=model, features=bill, output="Chinstrap", fade=True)
    ... ).show()
    """

    STAT = stat_pdp2d
    DEFAULT_AES = geom_tile.DEFAULT_AES | {"fill": ThemeColors.ink}
    THEME_COLOR = "ink"
    FRAME_MAPPING = {"x": "value", "y": "value2", "fill": "prediction"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = data.dropna(subset=["x", "y"])
        if "xmin" not in data and len(data):
            data = pd.concat([_add_edges(rows) for _, rows in data.groupby("PANEL", observed=True)])
        for axis, aesthetic in {"x": "width", "y": "height"}.items():
            size = self.aes_params.get(aesthetic, data.get(aesthetic))
            if size is not None:
                data[f"{axis}min"] = data[axis] - size / 2
                data[f"{axis}max"] = data[axis] + size / 2
        return data

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        data = data.dropna(subset=["x", "y"])
        if data.duplicated(["x", "y"]).any():
            raise ValueError(
                "The groups' tiles would cover each other. Facet by the group instead."
            )
        # Only opaque tiles, outlined in their own color, leave no seams. So alpha is imitated by
        # blending with the background.
        fills = blend(rgba(data["fill"]), canvas.theme.paper, 1 - data["alpha"].to_numpy(float))
        outline = {"edgecolors": fills, "linewidths": 0.4}
        if data["color"].notna().any():
            outline = outline_options(data)
        canvas.rectangles(data, facecolors=fills, **outline)

        if "support" in data:  # hatch faded tiles, which in gray would look like paler values
            color = rgba([canvas.theme.ink], 0.3)
            faded = data[data["support"] < 0.5]
            canvas.rectangles(faded, facecolors="none", edgecolors=color, linewidths=0, hatch="///")


def _add_edges(data: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for axis in AXES:
        centers, index = np.unique(data[axis].to_numpy(float), return_inverse=True)
        has_missing = flag(data, AT_MISSING[axis]).any()
        if has_missing and len(centers) > 2:  # the last tile is "missing", and stands apart
            starts, ends = _tile_edges(centers[:-1])
            half_width = (centers[-1] - centers[-2]) / 3
            starts = np.r_[starts, centers[-1] - half_width]
            ends = np.r_[ends, centers[-1] + half_width]
        else:
            starts, ends = _tile_edges(centers)
        columns[f"{axis}min"] = starts[index]
        columns[f"{axis}max"] = ends[index]
    return data.assign(**columns)


def _tile_edges(centers: Array) -> tuple[Array, Array]:
    """Return the starts and ends of tiles that meet halfway between their centers."""
    half_gaps = np.diff(centers) / 2 if len(centers) > 1 else np.array([0.5])
    edges = np.r_[centers[0] - half_gaps[0], centers[:-1] + half_gaps, centers[-1] + half_gaps[-1]]
    return edges[:-1], edges[1:]
