"""The plotnine layer behind every geom_ice stat and geom. Its methods run in the order written.

A stat sees only mapped aesthetics, after scales have transformed and censored them. A model needs
whole rows as they were, so this layer takes over the steps of the build up to the geom.
"""

from typing import Any

import numpy as np
import pandas as pd
from plotnine import aes, after_stat, geom_blank, ggplot

from ..effects.plausibility import opacity
from . import plan, training
from .axes import MISSING, fit_scales
from .drawing import Drawing
from .internals import AXES, Axis, Coord, Layer, Layout, introduce_geom, plot_on_page, take_over
from .labels import label_levels, reserve_labels, set_labels
from .legend import Legend
from .long_frame import compute_frames, warn_of_rows_left_out
from .placing import announce_levels, features_by_panel, placed
from .rows import evaluate_rows, row_aesthetics, split_into_groups
from .spec import LayerSpec, style_of
from .ticks import fit_ticks


class EffectLayer(Layer):
    """`spec` is None in the extra layer that a build adds for a second geom."""

    drawing: Drawing
    legend: Legend
    data: pd.DataFrame
    zorder: int

    def __init__(self, spec: LayerSpec | None) -> None:
        take_over(self, geom_blank())
        self.spec, self.mapping = spec, spec.mapping if spec else aes()

    def __radd__(self, other: ggplot) -> ggplot:
        super().__radd__(other)
        reserve_labels(other)
        return other

    def setup(self, plot: ggplot) -> None:
        """Plan the plot, and become a layer of the geom chosen."""
        if self is _ours(plot)[0]:
            _plan(plot)
        drawing, zorder, combinations = self.drawing, self.zorder, self.data
        style = {
            k: v for k, v in drawing.spec.style.items() if k in style_of(drawing.geom) - {"group"}
        }
        take_over(self, drawing.geom(stat="identity", **style))
        self.zorder, self.data, self.mapping = zorder, combinations, _drawn_mapping(drawing)
        introduce_geom(self, plot)
        self.inherit_aes = False  # its mapping holds what it inherits already
        ours = _ours(plot)
        below = [own.drawing for own in ours[: ours.index(self)]]
        self.geom.params["over_curves"] = any(own.spec.statistic.per_row for own in below)
        self.geom.params["over_dark_tiles"] = any(map(_is_dark, below))

    def compute_aesthetics(self, plot: ggplot) -> None:
        """Compute the statistics, now that panels are known and before any scale is trained."""
        if self is _ours(plot)[0]:
            _compute(plot)

    def compute_statistic(self, layout: Layout) -> None:
        """It has been computed."""

    def map_statistic(self, plot: ggplot) -> None:
        """Place the statistic on the scales. plotnine then sets up the geom's data."""
        self.data = placed(self.drawing, self.drawing.frames, self.mapping)
        self.drawing.frames = []

    def compute_position(self, layout: Layout) -> None:
        """Adjust positions, and leave plotnine the few rows that train the scales."""
        label_levels(self.drawing.plot, layout)
        super().compute_position(layout)
        self.drawing.marks = self.data
        self.data = training.outline(self.drawing)

    def use_defaults(
        self, data: pd.DataFrame, aes_modifiers: dict[str, Any], scales: Any = None
    ) -> pd.DataFrame:
        """Map every row with the trained scales. Legends call this too, without scales."""
        if scales is not None:
            data = self.data = training.mapped(self.drawing)
        data = super().use_defaults(data, aes_modifiers, scales)
        if "support" in data and "alpha" in data:
            data["alpha"] *= opacity(data["support"].to_numpy(), self.drawing.statistic.per_row)
        return data

    def draw(self, layout: Layout, coord: Coord) -> None:
        """Draw, and let go of the predictions."""
        super().draw(layout, coord)
        for axis in AXES:
            if f"missing_{axis}" in self.data:
                _label_missing(
                    self.data[self.data[f"missing_{axis}"].eq(True)], axis, layout, coord
                )
        on_page = plot_on_page(layout)
        on_page.labels.caption = self.drawing.plot.labels.caption
        fit_ticks(on_page, layout.axs)
        del self.drawing


def _ours(plot: ggplot) -> list[EffectLayer]:
    return [layer for layer in plot.layers if isinstance(layer, EffectLayer)]


def _plan(plot: ggplot) -> None:
    """Settle what each layer draws, and the facet, scales and labels that this needs."""
    # plotnine is part-way through this list, but only entries still to come are changed.
    plot.layers[:] = [own for own in plot.layers if own not in _ours(plot) or own.spec]
    written = _ours(plot)
    by_layer = plan.plan_drawings(plot, [layer.spec for layer in written if layer.spec])
    for layer, (first, *rest) in zip(written, by_layer, strict=True):
        layer.drawing = first
        for drawing in rest:
            extra = EffectLayer(None)
            extra.drawing = drawing
            plot.layers.insert(plot.layers.index(layer) + 1, extra)

    ours = _ours(plot)
    drawings = [layer.drawing for layer in ours]
    mappings = [plan.mapping_of(layer, plot) for layer in plot.layers if layer not in ours]
    plan.check_observations(drawings, mappings)
    legend = Legend(drawings)
    legend.assign(plot, drawings, {name for mapping in mappings for name in mapping})
    for layer in ours:
        layer.legend, layer.data = legend, evaluate_rows(layer.drawing, legend)
    plan.add_position_scales(plot, drawings, mappings)
    plan.add_colour_scales(plot, drawings)
    set_labels(plot, drawings)


def _compute(plot: ggplot) -> None:
    split = [(layer, split_into_groups(layer.drawing, layer.data)) for layer in _ours(plot)]
    for axis in AXES:
        shown = [
            own for layer, groups in split for own in features_by_panel(layer.drawing, groups, axis)
        ]
        fit_scales(plot, axis, shown)

    def compute_all() -> None:
        for layer, groups in split:
            compute_frames(layer.drawing, groups, layer.legend)

    split[0][0].drawing.study.cache.on_the_same_rows(compute_all)
    for layer, _ in split:
        drawing = layer.drawing
        warn_of_rows_left_out(drawing)
        for frame in drawing.frames:
            announce_levels(drawing, frame)
        layer.data = layer.data[["PANEL"]]


def _drawn_mapping(drawing: Drawing) -> aes:
    """What legends and the later steps of the build see."""
    staged: set[str] = set()
    if not drawing.statistic.is_marginal:
        staged = {*drawing.mapped("after_stat"), *drawing.mapped("after_scale")}
    names = [*row_aesthetics(drawing), *sorted(staged)]
    mapping = aes(**{name: drawing.spec.mapping[name] for name in names})
    mapping.update({name: after_stat(key) for name, key in drawing.automatic.items()})
    is_unfilled = "fill" in drawing.geom.DEFAULT_AES.keys() - {*staged, *drawing.spec.style}
    if drawing.statistic.n_features == 2 and is_unfilled:
        mapping["fill"] = after_stat("prediction")
    return mapping


def _is_dark(drawing: Drawing) -> bool:
    """Whether it fills the panel with the default sequential colours, unfaded."""
    is_surface = drawing.statistic.n_features == 2 and "fill" in drawing.geom.DEFAULT_AES
    return is_surface and not drawing.is_signed and not drawing.study.settings["fade"]


def _label_missing(data: pd.DataFrame, axis: Axis, layout: Layout, coord: Coord) -> None:
    """Name the point that stands apart at the end of a numeric axis."""
    across = "y" if axis == "x" else "x"
    for panel, own in data.groupby("PANEL", observed=True):
        view = layout.panel_params[panel - 1]
        end = getattr(coord.backtransform_range(view), across)[1]
        spot = coord.transform(pd.DataFrame({axis: [own[axis].mean()], across: [end]}), view)
        if np.isfinite(spot["x"].iloc[0] + spot["y"].iloc[0]):
            on_top = np.isclose(spot["y"].iloc[0], view.y.range[1])
            layout.axs[panel - 1].annotate(
                MISSING,
                (spot["x"].iloc[0], spot["y"].iloc[0]),
                (4, -2) if on_top else (-2, 0),
                textcoords="offset points",
                ha="right",
                va="top" if on_top else "center",
                size=8,
                color="#444444",
                zorder=100,
                annotation_clip=False,
            )
