"""Shows what the user left unmapped by panels, colour or pattern, so that nothing looks alike."""

import re
from collections.abc import Mapping, Set
from dataclasses import replace

from plotnine import aes, after_stat, ggplot

from geom_ice.effects.base.effect import RowCurves
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.grammar.pipeline.calls import CheckedLayer
from geom_ice.grammar.pipeline.drawing import KEYS, Drawing, Keys, outputs_on_x
from geom_ice.grammar.pipeline.facets import add_panels, facet_variables
from geom_ice.grammar.pipeline.spec import any_mentions, at_stage
from geom_ice.grammar.traits import color_aesthetic, is_native, pattern_aesthetic

LOOKS = {"color", "fill", "linetype", "shape"}
MAX_COMPLEX_MARKS = 5  # such as violins, or means with their intervals
MAX_PATTERNS = {"linetype": 4, "shape": 6}  # that a reader can tell apart


def assign_keys(
    plot: ggplot, drawings: list[Drawing], keys: Keys, other_aesthetics: Set[str]
) -> tuple[list[Drawing], list[str]]:
    """Give each key that needs it an aesthetic, or else panels.

    Return the drawings with their `automatic` aesthetics, and the keys that get panels.
    `other_aesthetics` are those that other packages' layers map.
    """
    unfaceted = [key for key in KEYS if not any_mentions(facet_variables(plot), keys.columns[key])]
    panel_keys = []
    for key in unfaceted:
        if key == "feature":
            is_mapped = any(keys.mapped_to(drawing, key) for drawing in drawings)
            if len(keys.levels[key]) > 1 and not is_mapped:
                panel_keys.append(key)
            continue
        ambiguous = _ambiguous(key, drawings, keys)
        if not ambiguous:
            continue
        aesthetics = None
        if key == "statistic" or not any(_would_overprint(key, each) for each in ambiguous):
            aesthetics = _free_aesthetics(key, ambiguous, drawings, keys, other_aesthetics)
        if aesthetics is None:
            panel_keys.append(key)
        else:
            drawings = _with_automatic(drawings, aesthetics, key)
    return drawings, panel_keys


def _with_automatic(
    drawings: list[Drawing], aesthetics: Mapping[Drawing, str], key: str
) -> list[Drawing]:
    return [
        replace(drawing, automatic={**drawing.automatic, aesthetics[drawing]: key})
        if drawing in aesthetics
        else drawing
        for drawing in drawings
    ]


def _ambiguous(key: str, drawings: list[Drawing], keys: Keys) -> list[Drawing]:
    """The drawings in which nothing yet tells the values of a key apart."""
    # A layer with a look of its own stands apart from other layers, though not within itself.
    plain = [
        drawing
        for drawing in drawings
        if len(drawing.key_values(key)) > (1 if _has_own_look(drawing) else 0)
    ]
    is_ambiguous = len({value for drawing in plain for value in drawing.key_values(key)}) > 1
    if key == "statistic" and len({drawing.spec for drawing in drawings}) > 1:
        # Readers take a lone line over other layers for a mean, unless a legend says otherwise.
        is_ambiguous |= not all(d.statistic.is_plain_mean(d.call.settings) for d in plain)
    return [drawing for drawing in plain if is_ambiguous and not keys.mapped_to(drawing, key)]


def _has_own_look(drawing: Drawing) -> bool:
    """Whether it has a fixed look, or maps one to a constant to name itself in a legend."""
    constants = {
        name
        for name, expression in drawing.mapped("start").items()
        if re.fullmatch(r"""(['"]).*\1""", str(expression))
    }
    return not LOOKS.isdisjoint({*drawing.spec.style, *constants})


def _would_overprint(key: str, drawing: Drawing) -> bool:
    """Whether colours could not tell apart clouds of curves, ribbons, or many complex marks."""
    call, count = drawing.call, len(drawing.key_values(key))
    is_complex = drawing.is_about_rows or call.settings["se"] or drawing.target_column
    if key == "output" and call.sources[0].has_own_units:
        return True
    if drawing.draws_each_row:
        return len(call.rows.frame) > FEW_ROWS or count > MAX_COMPLEX_MARKS
    if key == "output":
        is_on_levels = all(map(call.has_levels, call.features)) and not drawing.outputs_on_x
        has_many_classes = call.outputs[0].is_class and count > 2
        if has_many_classes and (is_complex or is_on_levels):
            return True
    is_ribbon = drawing.is_about_rows and call.features[0].kind != "level"
    return bool(is_complex) and count > (2 if is_ribbon else MAX_COMPLEX_MARKS)


def _free_aesthetics(
    key: str,
    ambiguous: list[Drawing],
    drawings: list[Drawing],
    keys: Keys,
    other_aesthetics: Set[str],
) -> dict[Drawing, str] | None:
    """For each ambiguous drawing, its colour or else its pattern, if that is free in all."""
    taken = set(other_aesthetics).union(*(drawing.spec.style for drawing in ambiguous))
    showing_key: set[str] = set()
    for drawing in drawings:
        mapped = keys.mapped_to(drawing, key)
        showing_key.update(mapped)
        taken |= {*drawing.spec.mapping, *drawing.automatic} - {*mapped, *drawing.spec.style}
    if "fill" in taken:  # a mapped fill covers the colour
        taken.add("color")
    for name, limit in MAX_PATTERNS.items():
        is_chosen = name in showing_key or drawings[0].plot.scales.get_scales(name)
        if len(keys.levels[key]) > limit and not is_chosen:
            taken.add(name)
    options = [[_color(d) for d in ambiguous], [_pattern(d) for d in ambiguous]]
    # If the user has mapped the key in one layer, the others follow.
    for names in sorted(options, key=showing_key.isdisjoint):
        if all(name and name not in taken for name in names):
            return dict(zip(ambiguous, map(str, names), strict=True))
    return None


def _color(drawing: Drawing) -> str | None:
    """Our geoms show a colour and a fill alike, so they use whichever the user has a scale for."""
    scales = drawing.plot.scales
    has_only_fill_scale = scales.get_scales("fill") and not scales.get_scales("color")
    if is_native(drawing.geom) and has_only_fill_scale and "fill" in drawing.geom.DEFAULT_AES:
        return None if drawing.is_surface else "fill"
    if drawing.spec.is_pair:
        return None
    return "color" if is_native(drawing.geom) else color_aesthetic(drawing.geom)


def _pattern(drawing: Drawing) -> str | None:
    """Line type or shape, which cannot be seen among many curves."""
    if drawing.spec.is_pair or drawing.statistic.shape.UNIT == "row":
        return None
    return pattern_aesthetic(drawing.geom)


def show_inputs(plot: ggplot, layer: CheckedLayer, layers: list[CheckedLayer]) -> CheckedLayer:
    """Tell apart the values of a feature that is on no axis, and those of `at=`.

    They get the colour, if it is free and can be read. Otherwise the feature gets the line type,
    and `at=` gets panels.
    """
    spec, rows = layer.spec, layer.call.rows
    shows_value = any_mentions(at_stage(spec.mapping, "after_stat").values(), "value")
    if outputs_on_x(spec, layer.call) and not shows_value:
        aesthetic = "linetype" if "color" in {*spec.mapping, *spec.style} else "color"
        spec = replace(spec, mapping=aes(**{**spec.mapping, aesthetic: after_stat("value")}))
    for name, values in rows.set_inputs.items():
        is_shown = any_mentions([*spec.mapping.values(), *facet_variables(plot)], str(name))
        if is_shown or len(values) == 1:
            continue
        is_cloud = spec.statistic.shape is RowCurves and len(rows.frame) > FEW_ROWS * len(values)
        has_color = {"color", "fill"} & {*spec.mapping, *spec.style}
        if not (is_cloud or has_color or spec.is_pair):
            spec = replace(spec, mapping=aes(**spec.mapping, color=name))
        elif all(name in other.call.rows.set_inputs for other in layers):
            add_panels(plot, [str(name)])
        else:  # the panels would split the other layer by its own values
            raise ValueError(f"at= needs a panel for each {name!r}. Give every layer that at=.")
    return layer._replace(spec=spec)
