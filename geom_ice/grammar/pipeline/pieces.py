"""Gives each piece of a line, a ribbon or a violin its own tooltip, by default its numbers."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from plotnine import geom_path, geom_point, geom_rect, geom_ribbon, geom_violin, ggplot

from geom_ice.effects.base.effect import VALUES
from geom_ice.grammar.pipeline.drawing import KEYS, Drawing
from geom_ice.grammar.pipeline.tooltips import HOVER_AESTHETICS, has_tooltips, plain_text
from geom_ice.grammar.plotnine_compat import AXES, Coord, Layout, PlotnineGeom, Scale
from geom_ice.grammar.render import fitting, hover
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.traits import traits_of

HEIGHTS = ("y", "lower", "upper")


class Pieces:
    """To ninejs, a layer of rectangles. It joins the plot only when ninejs saves the figure."""

    spec = None  # so that the next build drops it

    def __init__(self, layer: Any, drawing: Drawing) -> None:
        self.layer, self.layers, self.marks = layer, drawing.plot.layers, layer.data
        self.pair = drawing.spec.names[0] if drawing.spec.is_pair else ()
        self.theme, self.geom = drawing.context.theme, geom_rect()
        self.by_panel: dict[int, pd.DataFrame] = {}
        layer.data = layer.data.drop(columns=list(HOVER_AESTHETICS), errors="ignore")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def data(self) -> pd.DataFrame:
        return pd.concat(self.by_panel.values())

    def cover(self, layout: Layout, coord: Coord) -> None:
        """Put shapes to point at over the layer's marks."""
        for panel in self.marks["PANEL"].unique():
            view, ax = layout.panel_params[panel - 1], layout.axs[panel - 1]
            canvas = Canvas(view, coord, ax, self.layer.geom.params, self.theme)
            shapes = partial(self._shapes, panel, layout)
            ax.add_artist(hover.HoverTargets(geom_rect, canvas, shapes))

    def _shapes(self, panel: int, layout: Layout) -> list[hover.Shape]:
        rows, shapes = _cut(self.layer.geom, self.marks[self.marks["PANEL"] == panel])
        if "tooltip" in rows:
            texts = list(map(plain_text, rows["tooltip"]))
        else:
            texts = self._numbers(rows, layout.get_scales(panel).y)
        numbers = rows.get("hover_group", np.arange(len(rows)) + self.layer.zorder / 1000)
        self.by_panel[panel] = rows.assign(tooltip=texts, hover_group=numbers)
        if self not in self.layers:
            self.layers.insert(self.layers.index(self.layer) + 1, self)
        return shapes

    def _numbers(self, rows: pd.DataFrame, scale: Scale) -> list[str]:
        """Write each piece's feature values, and then its series, its height and any interval."""
        series_keys = rows.filter(KEYS[1:]).astype("category").items()
        keys = [key for key, column in series_keys if len(column.cat.categories) > 1]
        texts = []
        for row in rows.to_dict("records"):
            features = zip(self.pair or [row["feature"]], VALUES, strict=False)
            lines = [f"{plain_text(name)} = {plain_text(row[value])}" for name, value in features]
            places = np.array([row.get(name, np.nan) for name in HEIGHTS])
            heights = [row["prediction"], np.nan, np.nan] if self.pair else scale.inverse(places)
            y, lower, upper = (f"{h:,.{max(4, len(f'{h:.0f}'))}g}" for h in heights)
            if "coverage" in row:
                y = f"{row['coverage']:.0%} of rows: {lower} to {upper}"
            elif np.isfinite(heights).all():
                y = f"{y} ({lower} to {upper})"
            series = [plain_text(row[key]) for key in keys if pd.notna(row[key])]
            texts.append("<br>".join([*lines, ": ".join([*series, y])]))
        return texts


def _cut(geom: PlotnineGeom, data: pd.DataFrame) -> tuple[pd.DataFrame, list[hover.Shape]]:
    """Cut one panel's marks into pieces that have one value each. Return their rows and shapes."""
    if isinstance(geom, geom_violin):
        violins = data.groupby(["group", "x"])["y"]
        data = data.assign(ymin=violins.transform("min"), ymax=violins.transform("max"))
        data = data.assign(y=data["median"]).drop_duplicates(["group", "x"])
    elif isinstance(geom, geom_path | geom_ribbon):
        lines = data.groupby(data.columns.intersection(["group", "coverage"]).tolist())[["x", "y"]]
        own = data[["x", "y"]]
        before, after = ((own + lines.shift(step).fillna(own)) / 2 for step in (1, -1))
        if isinstance(geom, geom_path):
            x, y = (np.c_[before[axis], own[axis], after[axis]] for axis in AXES)
            return data, list(zip(x, y, strict=True))
        left, right = data["xmin"].fillna(before["x"]), data["xmax"].fillna(after["x"])
        data = data.assign(xmin=left, xmax=right, ymin=data["lower"], ymax=data["upper"])
        data = data.sort_values("coverage", ascending=False)  # so that the narrower lie on top
    return data, hover.marks(geom_point if isinstance(geom, geom_point) else geom_rect, data)


def hide_marks_without_tooltips(plot: ggplot, layout: Layout) -> None:
    """Our geoms are pointed at through shapes of their own, and plotnine's through their marks."""
    layers: list[Any] = [layer for layer in plot.layers if has_tooltips(layer.data)]
    kept = {each.zorder for each in layers if not traits_of(type(each.geom)).DRAWS_ON_CANVAS}
    hide = partial(hover.hide_other_marks, layout.axs, kept)
    layout.axs[0].figure.add_artist(fitting.BeforeRendering(hide))
