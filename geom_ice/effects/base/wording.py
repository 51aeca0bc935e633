"""Words for what was computed, shared by axis titles and by the repr of a result."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from geom_ice._utils.messages import as_list, either
from geom_ice.effects.base.shaping import CENTRES, is_centred
from geom_ice.features.feature import Feature
from geom_ice.models.outputs import Output, in_words
from geom_ice.settings.values import Settings


def quantity_of(models: Sequence[Sequence[Output]], names: Mapping[Hashable, str]) -> str:
    """What the outputs of some models are, in lower case: `P(survived = 1)`, `predicted price`."""
    named = [output for outputs in models for output in outputs if output.target is not None]
    # Models in one figure share a target, so one that recorded its name speaks for the others;
    # but its log(y) is its own, and so is a target that has other classes.
    levels = {output.level for output in named} - {None}
    others = {own.level for outputs in models for own in outputs} - {None} - levels
    is_shared = len({output.target for output in named}) == 1 and not (levels and others)
    if is_shared and not named[0].made_from:
        models = [[replace(own, target=named[0].target) for own in outputs] for outputs in models]
    return either(in_words([_renamed(own, names) for own in outputs]) for outputs in models)


def _renamed(output: Output, names: Mapping[Hashable, str]) -> Output:
    target = {str(name): text for name, text in names.items()}.get(
        str(output.target), output.target
    )
    if output.name not in names:
        return replace(output, target=target)
    # A class that has a name of its own needs no target before it.
    text = names[output.name]
    return (
        replace(output, target=None, level=text)
        if output.is_class
        else replace(output, target=text)
    )


def shaped(
    quantity: str, settings: Settings, features: Sequence[Feature], names: Mapping[Hashable, str]
) -> str:
    """The quantity as a rate, and after centring, dividing or differentiating."""
    if (per := settings["per"]) is not None:
        quantity += f" per {names[per]}" if per in names else f" per unit of {per}"
    only = names.get(features[0].name, features[0].name) if len(features) == 1 else None
    if settings["derivative"]:
        if all(feature.kind in ("date", "duration") for feature in features):
            return f"change in {quantity} per day"
        return f"change in {quantity} per unit" + ("" if only is None else f" of {only}")
    center = settings["center"]
    is_named = is_centred(center) and not (
        only is None or center is True or isinstance(center, Mapping) or center in CENTRES
    )
    if settings["ratio"]:
        return f"{quantity}, relative to {only} = {center}" if is_named else f"relative {quantity}"
    if not is_centred(center):
        return quantity
    return f"change in {quantity}" + (f" from {only} = {center}" if is_named else "")


def set_inputs(settings: Settings, names: Mapping[Hashable, str]) -> str:
    """A sentence on the inputs that `at=` sets to one value, which no legend or panel shows."""
    single = {name: as_list(own) for name, own in (settings["at"] or {}).items()}
    parts = [f"{names.get(name, name)} = {own[0]}" for name, own in single.items() if len(own) == 1]
    return f"With {' and '.join(parts)}." if parts else ""
