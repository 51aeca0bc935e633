"""The plotnine layers behind our stats and geoms. Their methods run in the order written.

A stat sees only mapped aesthetics, after scales have transformed and censored them. A model needs
whole rows as they were, so these layers take over the steps of the build up to the geom. Layers
depend on each other, so at some steps the first of them does the work of all.
"""

from collections.abc import Mapping, Sequence, Set
from typing import Any, Self, TypeVar

import pandas as pd
from plotnine import aes, geom_blank, ggplot, position_identity

from geom_ice.calls.cache import Cache
from geom_ice.effects.base.alignment import compute_aligned
from geom_ice.effects.base.effect import RowCurves
from geom_ice.effects.base.statistic import Statistic
from geom_ice.features.support import opacity
from geom_ice.grammar.build.calls import check_layers, leading_layer
from geom_ice.grammar.build.drawing import Drawing, Keys
from geom_ice.grammar.build.groups import EvaluatedRows, evaluate_rows, split_into_groups
from geom_ice.grammar.build.labels import (
    caption_notes,
    reserve_labels,
    set_axis_titles,
    set_label,
    set_legend_titles,
)
from geom_ice.grammar.build.legend import assign_keys, show_set_inputs, show_values
from geom_ice.grammar.build.long_frame import (
    FeatureFrame,
    long_frames,
    make_jobs,
    warn_of_rows_left_out,
)
from geom_ice.grammar.build.plan import check_observations, layer_context, plan_drawings
from geom_ice.grammar.build.rug import RUG_SETTINGS, plan_rug, rug_caption
from geom_ice.grammar.build.scales import training
from geom_ice.grammar.build.scales.defaults import add_color_scales, label_scales
from geom_ice.grammar.build.scales.panels import (
    add_position_scales,
    fit_panel_scales,
    fixed_level_order,
    lay_out_panels,
)
from geom_ice.grammar.build.scales.placing import (
    Slots,
    add_levels_to_scales,
    drawn_mapping,
    find_slots,
    place_frames,
)
from geom_ice.grammar.build.scales.positions import (
    WHOLE_LEVEL,
    Share,
    finish_adjustment,
    remember_positions,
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
from geom_ice.grammar.render.panels import draw_band, draw_line_of_no_effect, label_slots
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.grammar.traits import LayerContext, takes_interval, traits_of


class BaseLayer(Layer):
    """Each step of a build leaves its result in an attribute, for the steps that follow."""

    drawing: Drawing
    context: LayerContext
    keys: Keys
    rows: EvaluatedRows
    frames: list[FeatureFrame]
    share: Share
    slots: Slots
    marks: pd.DataFrame

    data: pd.DataFrame
    zorder: int

    def __init__(self, spec: LayerSpec | None) -> None:
        """`spec` is None in the extra layer that a build adds for a second geom."""
        take_over(self, geom_blank())
        self.spec = spec
        self.mapping = spec.mapping if spec else aes()

    @staticmethod
    def accepted_settings(statistic: Statistic) -> Set[str]:
        """Return the settings of a layer that go to its statistic, rather than to its geom."""
        raise NotImplementedError

    def __deepcopy__(self, memo: object) -> Self:
        return type(self)(self.spec)

    def __radd__(self, other: ggplot) -> ggplot:
        super().__radd__(other)
        reserve_labels(other)
        return other

    def setup(self, plot: ggplot) -> None:
        """Plan the plot, and become a layer of the geom that was chosen."""
        if self is _layers(plot, BaseLayer)[0]:
            _plan(plot)
        drawing, zorder = self.drawing, self.zorder
        accepted = style_of(drawing.geom) - {"group"}
        style = {name: value for name, value in drawing.spec.style.items() if name in accepted}
        take_over(self, drawing.geom(stat="identity", **style))
        self.zorder = zorder
        self.data = self.rows.combinations
        self.mapping = drawn_mapping(drawing, self.rows)
        self.inherit_aes = False  # its mapping holds what it inherits already
        introduce_geom(self, plot)
        self.context.attach_to(self.geom)
        self.statistic_aesthetics = {
            a for a, key in drawing.automatic.items() if key == "statistic"
        }

    def compute_aesthetics(self, plot: ggplot) -> None:
        """Compute the statistics, now that panels are known and before any scale is trained."""
        if self is _layers(plot, BaseLayer)[0]:
            _compute(plot)

    def compute_statistic(self, layout: Layout) -> None:
        """Find where "missing" can stand, now that other layers have trained the scales."""
        plot = self.drawing.plot
        if self is _layers(plot, BaseLayer)[0]:
            frames = {layer.drawing: layer.frames for layer in _layers(plot, EffectLayer)}
            slots = find_slots(plot, frames)
            for layer in _layers(plot, BaseLayer):
                layer.slots = slots

    def map_statistic(self, plot: ggplot) -> None:
        """Place the points on the scales. plotnine then sets up the geom's data."""
        self.data = place_frames(self.drawing, self.frames, self.mapping, self.slots)
        del self.frames

    def compute_position(self, layout: Layout) -> None:
        """Adjust positions, and leave plotnine only the few rows that train the scales."""
        plot = self.drawing.plot
        if self is _layers(plot, BaseLayer)[0]:
            label_scales(plot, [layer.drawing for layer in _layers(plot, EffectLayer)], self.keys)
        if type(self.position) is not position_identity or self.share != WHOLE_LEVEL:
            self.data = remember_positions(self.data)
            super().compute_position(layout)
            self.data = finish_adjustment(self.drawing, self.data, self.position, self.share)
        self.marks = self.data
        self.data = training.extreme_rows(self.drawing, self.marks)

    def use_defaults(
        self, data: pd.DataFrame, aes_modifiers: dict[str, Any], scales: Any = None
    ) -> pd.DataFrame:
        """Map every row with the trained scales. Legends call this too, without scales."""
        if scales is None:
            return self._hide_other_keys(super().use_defaults(data, aes_modifiers, scales))
        self.data = training.map_all_rows(self.drawing, self.marks)
        data = super().use_defaults(self.data, aes_modifiers, scales)
        if "support" in data and "alpha" in data:
            data["alpha"] *= opacity(data["support"].to_numpy(), self.drawing.is_about_rows)
        return data

    def _hide_other_keys(self, legend_keys: pd.DataFrame) -> pd.DataFrame:
        """In the legend of statistics, a layer shows only in the keys of those that it draws."""
        if "alpha" in legend_keys:
            for name in self.statistic_aesthetics & {*legend_keys} & {*self.data}:
                drawn = self.data[name].drop_duplicates().tolist()
                is_drawn = [value in drawn for value in legend_keys[name]]
                legend_keys["alpha"] = legend_keys["alpha"].where(is_drawn, 0)
        return legend_keys

    def finish_statistics(self) -> None:
        """Make room for "missing" in the panels, now that they have their ranges."""
        plot = self.drawing.plot
        if self is _layers(plot, BaseLayer)[0]:
            for axis, slots in self.slots.items():
                label_slots(plot, axis, slots)

    def draw(self, layout: Layout, coord: Coord) -> None:
        """Draw, and let go of the predictions."""
        from geom_ice.grammar.render.fitting import fit_text_after_layout  # it imports matplotlib

        geom, theme, on_page = self.drawing.geom, self.context.theme, plot_on_page(layout)
        on_page.labels.caption = self.drawing.plot.labels.caption
        fit_text_after_layout(on_page, layout)
        draw_line_of_no_effect(self.data, layout, coord, theme)
        super().draw(layout, coord)
        if "lower" in self.data and not (traits_of(geom).DRAWS_BAND or takes_interval(geom)):
            draw_band(self.geom, self.data, layout, coord, theme)
        del self.drawing, self.rows, self.marks


class EffectLayer(BaseLayer):
    """The layer of a statistic. All of a plot's are computed together, so that they agree."""

    @staticmethod
    def accepted_settings(statistic: Statistic) -> Set[str]:
        names = {*statistic.accepted_settings(), "max_levels"} - {"by", "weights"}
        names.add("feature" if statistic.n_features == 1 else "features")
        if statistic.needs_model:
            names.add("model")
        if statistic.shape is RowCurves:
            names.add("max_curves")
        return names


class RugLayer(BaseLayer):
    """The layer of a rug. It follows the statistics, and has no say in their scales or keys."""

    @staticmethod
    def accepted_settings(statistic: Statistic) -> Set[str]:
        return RUG_SETTINGS


Kind = TypeVar("Kind", bound=BaseLayer)


def _layers(plot: ggplot, kind: type[Kind]) -> list[Kind]:
    return [layer for layer in plot.layers if isinstance(layer, kind)]


def _plan(plot: ggplot) -> None:
    """Settle what each layer draws, and the facet, scales and labels that this needs."""
    other_mappings = [
        _full_mapping(layer, plot) for layer in plot.layers if not isinstance(layer, BaseLayer)
    ]
    other_aesthetics = {name for mapping in other_mappings for name in mapping}
    _make_drawings(plot, other_mappings)
    layers, effects, rugs = (_layers(plot, kind) for kind in (BaseLayer, EffectLayer, RugLayer))
    check_observations([layer.drawing for layer in effects], other_mappings)

    keys = Keys.of([layer.drawing for layer in layers])
    drawings, panel_keys = assign_keys(
        plot, [layer.drawing for layer in effects], keys, other_aesthetics
    )
    theme = ThemeColors.of(plot)
    for layer, drawing in zip(effects, drawings, strict=True):
        layer.drawing, layer.context = drawing, layer_context(drawing, drawings, theme)
    for layer in rugs:
        layer.context = LayerContext(theme=theme)
    all_drawings = [layer.drawing for layer in layers]
    lay_out_panels(plot, all_drawings, keys, panel_keys)
    for layer in layers:
        layer.keys, layer.rows = keys, evaluate_rows(layer.drawing, keys)

    add_position_scales(plot, all_drawings, other_mappings)
    for layer in layers:
        add_color_scales(layer.drawing, layer.rows, other_aesthetics, theme)
    has_y = drawings or all_drawings[0].spec.is_pair
    set_axis_titles(plot, drawings or all_drawings, keys, AXES if has_y else ["x"])
    set_legend_titles(plot, drawings, keys)
    notes = []
    for layer in layers:
        if layer in rugs:
            notes.append(rug_caption(layer.drawing, drawings))
        else:
            notes += caption_notes(layer.drawing, layer.context, keys)
    set_label(plot, "caption", " ".join(dict.fromkeys(filter(None, notes))))


def _full_mapping(layer: Layer, plot: ggplot) -> dict[str, Any]:
    mapping = layer.mapping.inherit(plot.mapping if layer.inherit_aes else {})
    return {name: value for name, value in mapping.items() if name not in layer.geom.aes_params}


def _make_drawings(plot: ggplot, other_mappings: Sequence[Mapping[str, Any]]) -> None:
    """Give each layer its drawing, and add a layer for any second one."""
    # plotnine is part-way through this list, but only entries still to come are changed.
    plot.layers[:] = [layer for layer in plot.layers if getattr(layer, "spec", True)]
    effects = _layers(plot, EffectLayer)
    specs = [layer.spec for layer in effects if layer.spec]
    cache = Cache(shares_curves=sum(spec.statistic.needs_model for spec in specs) > 1)
    checked = [
        show_set_inputs(plot, show_values(each)) for each in check_layers(plot, specs, cache)
    ]

    leading = leading_layer(specs)
    n_before = 0
    for layer in _layers(plot, BaseLayer):
        if isinstance(layer, EffectLayer):
            n_before += 1
        elif layer.spec:
            parent = checked[max(n_before - 1, leading)] if checked else None
            layer.drawing = plan_rug(plot, layer.spec, parent, cache)
    by_layer = plan_drawings(plot, checked, other_mappings)
    for layer, (first, *others) in zip(effects, by_layer, strict=True):
        layer.drawing = first
        for drawing in others:
            extra = EffectLayer(None)
            extra.drawing = drawing
            plot.layers.insert(plot.layers.index(layer) + 1, extra)


def _compute(plot: ggplot) -> None:
    """Give each layer its frames."""
    layers, effects = _layers(plot, BaseLayer), _layers(plot, EffectLayer)
    groups = {layer: split_into_groups(layer.drawing, layer.rows, layer.data) for layer in layers}
    fit_panel_scales(plot, {layer.drawing: groups[layer] for layer in layers})
    jobs = {layer: make_jobs(layer.drawing, groups[layer]) for layer in layers}

    tasks = [job.task for layer in effects for job in jobs[layer]]
    aligned = compute_aligned(tasks, fixed_level_order(plot, [each.drawing for each in effects]))
    remaining = iter(aligned.effects)
    for layer in layers:
        if layer in effects:
            computed = [(job, next(remaining)) for job in jobs[layer]]
        else:
            computed = [(job, job.task.statistic.compute(job.task.question)) for job in jobs[layer]]
        warn_of_rows_left_out(layer.drawing, [effect for _, effect in computed])
        layer.frames = long_frames(layer.drawing, layer.rows, layer.keys, computed)
        layer.data = layer.data[["PANEL"]]

    shares = share_levels({layer.drawing: layer.frames for layer in effects})
    for layer in layers:
        layer.share = shares.get(layer.drawing, WHOLE_LEVEL)
    for layer in effects:
        add_levels_to_scales(layer.drawing, layer.frames, aligned.level_orders)
