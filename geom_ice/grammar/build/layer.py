"""The plotnine layer behind every geom_ice stat and geom. Its methods run in the order written.

A stat sees only mapped aesthetics, after scales have transformed and censored them. A model needs
whole rows as they were, so this layer takes over the steps of the build up to the geom. Layers
depend on each other, so at some steps the first of them does the work of all.
"""

from typing import Any

import pandas as pd
from plotnine import aes, geom_blank, ggplot, position_stack

from geom_ice._utils.progress import track
from geom_ice.features.support import opacity
from geom_ice.grammar.build import plan
from geom_ice.grammar.build.drawing import Drawing
from geom_ice.grammar.build.groups import evaluate_rows, split_into_groups
from geom_ice.grammar.build.labels import reserve_labels, set_labels
from geom_ice.grammar.build.legend import Legend
from geom_ice.grammar.build.long_frame import compute_frames, warn_of_rows_left_out
from geom_ice.grammar.build.scales import training
from geom_ice.grammar.build.scales.defaults import label_scales, label_strips
from geom_ice.grammar.build.scales.panels import add_position_scales, fit_scales
from geom_ice.grammar.build.scales.placing import (
    announce_levels,
    drawn_mapping,
    features_by_panel,
    find_slots,
    placed,
)
from geom_ice.grammar.build.scales.positions import (
    after_adjustment,
    is_adjusted,
    remember_places,
    share_levels,
)
from geom_ice.grammar.build.spec import LayerSpec, style_of
from geom_ice.grammar.plotnine_compat import (
    AXES,
    Coord,
    Layer,
    Layout,
    introduce_geom,
    plot_on_page,
    take_over,
)
from geom_ice.grammar.render.bands import draw_band
from geom_ice.grammar.render.panels import draw_line_of_no_effect, label_slots
from geom_ice.grammar.traits import takes_interval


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
        taken = style_of(drawing.geom) - {"group"}
        style = {name: value for name, value in drawing.spec.style.items() if name in taken}
        take_over(self, drawing.geom(stat="identity", **style))
        self.zorder, self.data, self.mapping = zorder, combinations, drawn_mapping(drawing)
        introduce_geom(self, plot)
        self.inherit_aes = False  # its mapping holds what it inherits already
        drawing.context.attach_to(self.geom)
        self.by_statistic = {name for name, key in drawing.automatic.items() if key == "statistic"}

    def compute_aesthetics(self, plot: ggplot) -> None:
        """Compute the statistics, now that panels are known and before any scale is trained."""
        if self is _ours(plot)[0]:
            _compute(plot)

    def compute_statistic(self, layout: Layout) -> None:
        """Other layers have trained the scales, which shows where "missing" can stand."""
        ours = _ours(self.drawing.plot)
        if self is ours[0]:
            find_slots([layer.drawing for layer in ours])

    def map_statistic(self, plot: ggplot) -> None:
        """Place the statistic on the scales. plotnine then sets up the geom's data."""
        self.data = placed(self.drawing, self.mapping)
        self.drawing.frames = []

    def compute_position(self, layout: Layout) -> None:
        """Adjust positions, and leave plotnine the few rows that train the scales."""
        drawing = self.drawing
        if self is _ours(drawing.plot)[0]:
            label_scales(drawing.plot, self.legend)
        if is_adjusted(self.position) or drawing.share_of_room != (0, 1):
            self.data = remember_places(self.data)
            super().compute_position(layout)
            self.data = after_adjustment(
                drawing, self.data, isinstance(self.position, position_stack)
            )
        drawing.marks = self.data
        self.data = training.outline(drawing)

    def use_defaults(
        self, data: pd.DataFrame, aes_modifiers: dict[str, Any], scales: Any = None
    ) -> pd.DataFrame:
        """Map every row with the trained scales. Legends call this too, without scales."""
        if scales is not None:
            data = self.data = training.mapped(self.drawing)
        data = super().use_defaults(data, aes_modifiers, scales)
        if scales is None and "alpha" in data:  # a key shows only the layers that draw it
            for name in self.by_statistic & {*data} & {*self.data}:
                drawn = self.data[name].drop_duplicates().tolist()
                data["alpha"] = data["alpha"].where([own in drawn for own in data[name]], 0)
        if "support" in data and "alpha" in data:
            data["alpha"] *= opacity(
                data["support"].to_numpy(), self.drawing.spec.statistic.per_row
            )
        return data

    def finish_statistics(self) -> None:
        """Panels have their ranges: make room in them for "missing"."""
        if self is _ours(self.drawing.plot)[0]:
            for axis, slots in self.drawing.slots.items():
                label_slots(self.drawing.plot, axis, slots)

    def draw(self, layout: Layout, coord: Coord) -> None:
        """Draw, and let go of the predictions."""
        from geom_ice.grammar.render.fitting import fit_text_after_layout  # it imports matplotlib

        drawing, on_page = self.drawing, plot_on_page(layout)
        on_page.labels.caption = drawing.plot.labels.caption
        fit_text_after_layout(on_page, layout)
        draw_line_of_no_effect(self.data, layout, coord, drawing.context.theme)
        super().draw(layout, coord)
        geom_draws_band = drawing.traits.DRAWS_BAND or takes_interval(drawing.geom)
        if "lower" in self.data and not geom_draws_band:
            draw_band(self.geom, self.data, layout, coord, drawing.context.theme)
        del self.drawing


def _ours(plot: ggplot) -> list[EffectLayer]:
    return [layer for layer in plot.layers if isinstance(layer, EffectLayer)]


def _plan(plot: ggplot) -> None:
    """Settle what each layer draws, and the facet, scales and labels that this needs."""
    # plotnine is part-way through this list, but only entries still to come are changed.
    plot.layers[:] = [own for own in plot.layers if own not in _ours(plot) or own.spec]
    written = _ours(plot)
    mappings = [plan.mapping_of(layer, plot) for layer in plot.layers if layer not in written]
    by_layer = plan.plan_drawings(plot, [layer.spec for layer in written if layer.spec], mappings)
    for layer, (first, *rest) in zip(written, by_layer, strict=True):
        layer.drawing = first
        for drawing in rest:
            extra = EffectLayer(None)
            extra.drawing = drawing
            plot.layers.insert(plot.layers.index(layer) + 1, extra)

    drawings = [layer.drawing for layer in _ours(plot)]
    foreign = {name for mapping in mappings for name in mapping}
    plan.check_observations(drawings, mappings)
    plan.tell_geoms(plot, drawings)
    legend = Legend(drawings)
    legend.assign(plot, drawings, foreign)
    for layer in _ours(plot):
        layer.legend, layer.data = legend, evaluate_rows(layer.drawing, legend)
    add_position_scales(plot, drawings, mappings)
    plan.add_colour_scales(plot, drawings, foreign)
    set_labels(plot, drawings, legend)
    label_strips(plot, legend)


def _compute(plot: ggplot) -> None:
    split = [(layer, split_into_groups(layer.drawing, layer.data)) for layer in _ours(plot)]
    drawings = [layer.drawing for layer, _ in split]
    for axis in AXES:
        shown = [
            own for layer, groups in split for own in features_by_panel(layer.drawing, groups, axis)
        ]
        fit_scales(plot, axis, shown)

    def compute(pair: tuple[EffectLayer, pd.DataFrame]) -> None:
        layer, groups = pair
        compute_frames(layer.drawing, groups, layer.legend)

    wishes = (own.study.settings["progress"] for own in drawings)
    progress = next((wish for wish in wishes if wish is not None), None)
    drawings[0].study.cache.until_agreed(
        lambda: list(track(map(compute, split), len(split), progress))
    )
    share_levels(drawings)
    for layer, _ in split:
        warn_of_rows_left_out(layer.drawing)
        announce_levels(layer.drawing)
        layer.data = layer.data[["PANEL"]]
