"""Plans all of a plot's geom_ice layers at once, since each depends on the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from plotnine import ggplot

from ..effects.dependence import Dependence
from ..effects.shared import Shared
from . import axes, palettes
from .cells import Cells, is_discrete
from .keys import Keys
from .labels import set_labels
from .part import Part, make_parts
from .sources import Source, make_source
from .spec import Spec, named_by, resolved


@dataclass
class Plan:
    """For each layer in order, its parts with their cells."""

    layers: list[list[Cells]]
    keys: Keys


def make_plan(plot: ggplot, specs: Sequence[Spec], others: Sequence[Any]) -> Plan:
    """Settle what each layer draws, and the facet, scales and labels that this needs.

    `others` are the plot's layers that are not ours.
    """
    sources = _sources(plot, specs)
    overlaid = len({spec.stat for spec, _ in sources if spec.statistic}) > 1
    names: dict[int, str] = {}
    by_layer = [
        make_parts(spec, source, _model_names(spec, source, names), overlaid)
        for spec, source in sources
    ]
    parts = [part for own in by_layer for part in own]
    if len({part.is_pair for part in parts if part.statistic}) > 1:
        raise ValueError("A feature's curve and a pair's surface need different plots. Use | or /.")
    mappings = [_mapping_of(layer, plot) for layer in others]
    _check_observations(parts, mappings)
    keys = Keys(parts)
    keys.assign(plot, parts, {name for mapping in mappings for name in mapping})
    layers = [[Cells(part, plot, keys) for part in own] for own in by_layer]
    _add_position_scales(plot, parts, mappings)
    _add_colour_scales(plot, [cells for own in layers for cells in own], keys)
    set_labels(plot, parts)
    return Plan(layers, keys)


def _sources(plot: ggplot, specs: Sequence[Spec]) -> list[tuple[Spec, Source]]:
    shared = Shared(reuse=sum(spec.statistic is not None for spec in specs) > 1)
    # A rug that comes before any model follows the first layer that has one.
    first = next((i for i, spec in enumerate(specs) if spec.statistic), 0)
    done: dict[int, tuple[Spec, Source]] = {}
    latest: tuple[Spec, Source] | None = None
    for position in [*range(first, len(specs)), *range(first)]:
        spec = specs[position]
        before = latest if position >= first else done[first]
        parent, inherited = (
            before if before and spec.settings.get("model") is None else (None, None)
        )
        spec = resolved(spec, parent, plot.mapping)
        done[position] = spec, make_source(spec, plot, inherited, shared)
        latest = done[position] if spec.statistic else latest
    return [done[position] for position in range(len(specs))]


def _model_names(spec: Spec, source: Source, given: dict[int, str]) -> list[str]:
    """Unnamed models go by their class, numbered if another layer has one of that class."""
    model, names = spec.settings.get("model"), [meaning.model for meaning in source.meanings]
    if isinstance(model, Mapping | Dependence) or not names:
        return names
    if id(model) not in given:
        count = sum(name.split(" ")[0] == names[0] for name in given.values())
        given[id(model)] = f"{names[0]} {count + 1}" if count else names[0]
    return [given[id(model)]]


def _mapping_of(layer: Any, plot: ggplot) -> dict[str, Any]:
    mapping = layer.mapping.inherit(plot.mapping if layer.inherit_aes else {})
    return {name: value for name, value in mapping.items() if name not in layer.geom.aes_params}


def _check_observations(parts: Sequence[Part], mappings: Sequence[Any]) -> None:
    """Refuse to draw a model of log(y) over another layer's y."""
    columns = [mapping["y"] for mapping in mappings if isinstance(mapping.get("y"), str)]
    for part in parts:
        if part.is_pair or "y" in part.spec.mapping._calculated:
            continue
        for target in {o.target for meaning in part.source.meanings for o in meaning.outputs}:
            if raw := next((name for name in columns if f"({name})" in str(target)), None):
                raise ValueError(
                    f"The model predicts {target}, but another layer draws {raw}. Map y to the "
                    "same expression, or pass a function that undoes it as the model."
                )


def _add_position_scales(plot: ggplot, parts: Sequence[Part], mappings: Sequence[Any]) -> None:
    for position, axis in enumerate("xy"):
        features = [t[position] for part in parts for t in part.source.targets if len(t) > position]
        computed = {part.spec.mapping._calculated.get(axis, "value") for part in parts}
        if not features or plot.scales.get_scales(axis) or computed - {"value", "value2"}:
            continue
        kinds: set[str] = {feature.kind for feature in features}
        for named in filter(None, (named_by(mapping.get(axis)) for mapping in mappings)):
            if named[0] == features[0].name:  # points of the raw column decide its kind of axis
                kinds = {"level" if named[1] else features[0].holds}
        kind = kinds.pop() if len(kinds) == 1 else "number"
        plot.scales.append(axes.default_scale(axis, features, kind, crowded=False))


def _add_colour_scales(plot: ggplot, layers: Sequence[Cells], keys: Keys) -> None:
    for cells in layers:
        part = cells.part
        for name in ("color", "fill"):
            by_key = (
                part.spec.mapping._calculated.get(name) in keys.columns or name in part.automatic
            )
            discrete = by_key or (name in cells.looks and is_discrete(cells.looks[name]))
            if discrete and not plot.scales.get_scales(name):
                plot.scales.append(palettes.discrete_scale(name))
        signed = part.values("statistic") == ["ALE"] or any(
            meaning.is_difference for meaning in part.source.meanings
        )
        if part.is_pair and signed and not plot.scales.get_scales("fill"):
            plot.scales.append(palettes.diverging_scale())
