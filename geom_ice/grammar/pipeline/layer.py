"""The plotnine layer behind our stats and geoms. Its methods run in the order written.

A stat sees only mapped aesthetics, after scales have transformed and censored them. A model needs
whole rows as they were, so this layer takes over the steps of the build up to the geom. Our layers
depend on each other, so at some steps the first of them does the work of all.
"""

from itertools import groupby
from typing import Any, Self

import pandas as pd
from plotnine import aes, geom_blank, ggplot, position_identity

from geom_ice.effects.base.effect import RowPoints
from geom_ice.features.support import opacity
from geom_ice.grammar import plotnine_compat as compat
from geom_ice.grammar.columns import OPACITY
from geom_ice.grammar.pipeline import tooltips
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.pipeline.groups import split_into_groups
from geom_ice.grammar.pipeline.labels import Titles, reserve_labels
from geom_ice.grammar.pipeline.long_frame import FeatureFrame, compute_frames
from geom_ice.grammar.pipeline.notes import add_to_caption
from geom_ice.grammar.pipeline.plan import Plan, plan_plot
from geom_ice.grammar.pipeline.scales import defaults, panels, placing, positions, training
from geom_ice.grammar.pipeline.scales.panels import reserve_coordinates
from geom_ice.grammar.pipeline.scales.zoom import zoom
from geom_ice.grammar.pipeline.spec import LayerSpec, style_of
from geom_ice.grammar.pipeline.thinning import thin
from geom_ice.grammar.plotnine_compat import AXES, Coord, Layer, Layout
from geom_ice.grammar.render.panels import draw_band, draw_line_of_no_effect, label_slots
from geom_ice.grammar.traits import SWATCH, takes_interval, traits_of


class ModelLayer(Layer):
    """Each step of a build leaves its result in an attribute, for the steps that follow."""

    plan: Plan
    drawing: Drawing
    frames: list[FeatureFrame]
    share: positions.Share
    slots: placing.Slots
    marks: pd.DataFrame  # the long frame, while `data` holds only the rows that train the scales

    data: pd.DataFrame
    zorder: int
    has_pieces: bool  # whether each piece of its marks has a tooltip

    def __init__(self, spec: LayerSpec | None) -> None:
        """`spec` is None in the extra layer that a build adds for a second geom."""
        compat.take_over(self, geom_blank())
        self.spec = spec
        self.mapping = spec.mapping if spec else aes()

    def __deepcopy__(self, memo: object) -> Self:
        return type(self)(self.spec)

    def __radd__(self, other: ggplot) -> ggplot:
        super().__radd__(other)
        reserve_labels(other)
        reserve_coordinates(other)
        return other

    def setup(self, plot: ggplot) -> None:
        """Plan the plot, and become a layer of the geom that was chosen."""
        self.is_first = self is _our_layers(plot)[0]
        if self.is_first:
            compat.forget_earlier_build(plot)
            _assign_drawings(plot)
        drawing, zorder = self.drawing, self.zorder
        accepted = style_of(drawing.geom) - {"group"}
        style = {name: value for name, value in drawing.spec.style.items() if name in accepted}
        geom: Any = drawing.geom(stat="identity", **style)
        geom.context = drawing.context
        compat.take_over(self, geom)
        self.zorder = zorder
        self.data = self.plan.rows[drawing].combinations
        self.mapping = placing.drawn_mapping(drawing, self.plan.rows[drawing])
        self.inherit_aes = False  # its mapping holds what it inherits already
        compat.introduce_geom(self, plot)
        self.automatic = drawing.automatic  # legends are made after the drawing is let go

    def compute_aesthetics(self, plot: ggplot) -> None:
        """Compute the statistics, now that panels are known and before any scale is trained."""
        if not self.is_first:
            return
        layers, rows = _our_layers(plot), self.plan.rows
        groups = {each.drawing: split_into_groups(rows[each.drawing], each.data) for each in layers}
        panels.fit_panel_scales(plot, groups)
        groups = {drawing: thin(drawing, members) for drawing, members in groups.items()}
        fixed_orders = panels.fixed_level_order(plot, self.plan.effects)
        frames, orders = compute_frames(groups, rows, self.plan.keys, fixed_orders)
        shares = positions.share_levels(frames)
        for layer in layers:
            layer.frames = frames[layer.drawing]
            layer.share = shares.get(layer.drawing, positions.WHOLE_LEVEL)
            layer.data = layer.data[["PANEL"]]
        for drawing in self.plan.effects:
            placing.add_levels_to_scales(drawing, frames[drawing], orders)
        titled = self.plan.effects or self.plan.drawings
        anchors = {each.series.features[0]: each.anchor for d in titled for each in frames[d]}
        titles = Titles(plot, titled, self.plan.keys, anchors)
        titles.write(self.plan.raw_columns)
        is_pair = all(d.spec.position("y") == "value2" and not d.spec.is_rug for d in titled)
        if is_pair and not any(d.is_surface or d.reads("prediction") for d in titled):
            add_to_caption(plot, f"Contours: {titles.describe_prediction()}.")

    def compute_statistic(self, layout: Layout) -> None:
        """Find where "missing" can stand, now that other layers have trained the scales."""
        plot = self.drawing.plot
        layers = _our_layers(plot)
        if self.is_first:
            frames = {each.drawing: each.frames for each in layers if not each.drawing.spec.is_rug}
            self.slots = {axis: placing.find_slots(plot, axis, frames) for axis in AXES}
        self.slots = layers[0].slots

    def map_statistic(self, plot: ggplot) -> None:
        """Place the points on the scales. plotnine then sets up the geom's data."""
        self.data = placing.place_frames(self.drawing, self.frames, self.mapping, self.slots)
        del self.frames
        layers = _our_layers(plot)
        if self is layers[-1] and not self.plan.others_use_y and not self.drawing.spec.is_pair:
            zoom(plot, {each.drawing: each.data for each in layers if not each.drawing.spec.is_rug})

    def compute_position(self, layout: Layout) -> None:
        """Adjust positions, and leave plotnine only the few rows that train the scales."""
        if self.is_first:
            defaults.label_scales(self.drawing.plot, self.plan.effects, self.plan.keys)
        spec = self.drawing.spec
        if type(self.position) is not position_identity or self.share != positions.WHOLE_LEVEL:
            self.data = positions.remember_positions(self.data)
            super().compute_position(layout)
            self.data = positions.finish_adjustment(
                self.drawing, self.data, self.position, self.share
            )
        elif spec.statistic.shape is RowPoints and "position" not in spec.style:
            self.data = positions.scatter_on_levels(self.data)
        self.marks = self.data
        self.data = training.extreme_rows(self.drawing, self.marks)

    def use_defaults(
        self, data: pd.DataFrame, aes_modifiers: dict[str, Any], scales: Any = None
    ) -> pd.DataFrame:
        """Map every row with the trained scales. Legends call this too, without scales."""
        if scales is None:
            shown = [name for name in data if self.automatic.get(name) == "statistic"]
            return self._hide_other_keys(super().use_defaults(data, aes_modifiers, scales), shown)
        self.data = training.map_all_rows(self.drawing, self.marks)
        data = super().use_defaults(self.data, aes_modifiers, scales)
        if "support" in data and "alpha" in data:
            data[OPACITY] = opacity(data["support"].to_numpy(), self.drawing.is_about_rows)
            data["alpha"] *= data[OPACITY]
        self.has_pieces = tooltips.is_labeled_by_piece(self.drawing, data)
        return data if self.has_pieces else tooltips.with_tooltips(self.drawing, data, self.zorder)

    def _hide_other_keys(self, legend_keys: pd.DataFrame, aesthetics: list[str]) -> pd.DataFrame:
        """In the legend of statistics, a layer shows only in the keys of those that it draws."""
        for name in self.data.columns.intersection(aesthetics) if "alpha" in legend_keys else ():
            drawn = self.data[name].drop_duplicates().tolist()
            is_drawn = [value in drawn for value in legend_keys[name]]
            legend_keys["alpha"] = legend_keys["alpha"].where(is_drawn, 0)
        return legend_keys

    def finish_statistics(self) -> None:
        """Join the legend of swatches, and make room for "missing" in the panels."""
        if self.drawing.context.swatches:
            compat.join_legend(self, SWATCH)
        if self.is_first:
            for axis, slots in self.slots.items():
                label_slots(self.drawing.plot, axis, slots)

    def draw(self, layout: Layout, coord: Coord) -> None:
        """Draw, and let go of the predictions."""
        from geom_ice.grammar.pipeline import pieces  # these import matplotlib
        from geom_ice.grammar.render.fitting import fit_text_after_layout

        plot, geom, theme = self.drawing.plot, self.drawing.geom, self.drawing.context.theme
        if self.is_first:
            compat.plot_on_page(layout).labels.caption = plot.labels.caption
            fit_text_after_layout(compat.plot_on_page(layout), layout)
            pieces.hide_marks_without_tooltips(plot, layout)
            compat.make_copyable(layout)
        draw_line_of_no_effect(self.data, layout, coord, theme)
        if self.has_pieces:
            pieces.Pieces(self, self.drawing).cover(layout, coord)
        super().draw(layout, coord)
        if "lower" in self.data and not (traits_of(geom).DRAWS_BAND or takes_interval(geom)):
            draw_band(self.geom, self.data, layout, coord, theme)
        del self.plan, self.drawing, self.marks


def _our_layers(plot: ggplot) -> list[ModelLayer]:
    return [layer for layer in plot.layers if isinstance(layer, ModelLayer)]


def _assign_drawings(plot: ggplot) -> None:
    """Give each of our layers its drawing, and add a layer for any second one."""
    # Drop the layers that an earlier build added. plotnine is part-way through this list, but only
    # entries still to come are changed.
    plot.layers[:] = [layer for layer in plot.layers if getattr(layer, "spec", True)]
    layers = _our_layers(plot)
    others = [layer for layer in plot.layers if layer not in layers]
    plan = plan_plot(plot, [layer.spec for layer in layers if layer.spec], others)
    by_spec = groupby(plan.drawings, key=lambda drawing: drawing.spec)
    for layer, (_, (first, *rest)) in zip(layers, by_spec, strict=True):
        layer.plan, layer.drawing = plan, first
        for drawing in rest:
            extra = ModelLayer(None)
            extra.plan, extra.drawing = plan, drawing
            plot.layers.insert(plot.layers.index(layer) + 1, extra)
