"""Words for what was computed, shared by axis labels and by the repr of a result."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..engine.feature import Feature
from ..models.base import Output
from .effect import Meaning
from .shaping import RULES, is_centred

# For one class, for several classes, and for a number.
SCALES = {
    "probability": ("P({})", "probability", ""),
    "class": ("share predicted as {}", "share predicted", ""),
    "log-odds": ("log-odds of {}", "log-odds", "log-odds of {}"),
    "margin": ("margin for {}", "margin", "margin"),
    "linear predictor": ("linear predictor for {}", "linear predictor", "linear predictor of {}"),
    "log": ("", "", "log of predicted {}"),
    "prediction": ("", "", "predicted {}"),
}


def quantity(meanings: Sequence[Meaning]) -> str:
    """What the models predict, in lower case: `P(survived = 1)`, `predicted price`."""
    targets = {output.target for meaning in meanings for output in meaning.outputs} - {None}
    # Models in one figure share a target, so one that recorded its name speaks for the others.
    shared = targets.pop() if len(targets) == 1 else None
    shared = None if "(" in str(shared) else shared  # but its log(y) is its own
    names = []
    for meaning in meanings:
        one, several, number = SCALES[meaning.scale]
        output = meaning.outputs[0]
        target = (output.target or shared) if len(meaning.outputs) == 1 else None
        if output.level is not None:
            name = one.format(_class(output, target)) if len(meaning.outputs) == 1 else several
        elif target is not None:
            name = number.format(target)
        else:
            name = number.replace("predicted {}", "prediction").removesuffix(" of {}")
        names.append(f"difference in {name}" if meaning.is_difference else name)
    return either(names)


def _class(output: Output, target: str | None) -> str:
    is_a_word = isinstance(output.level, str) and output.level.lower() not in ("yes", "no")
    if target is None and is_a_word and not output.level.isdigit():
        return str(output.level)
    return f"{target or 'class'} = {output.level}"


def shaped(name: str, statistic: str, settings: Mapping[str, Any], features: list[Feature]) -> str:
    """The quantity after centring, differentiating or accumulating."""
    center = settings["center"]
    if settings["derivative"]:
        if all(feature.kind in ("date", "duration") for feature in features):
            return f"change in {name} per day"
        return f"change in {name} per unit" + f" of {features[0].name}" * (len(features) == 1)
    if is_centred(center):
        by_rule = center is True or center in RULES
        named = len(features) == 1 and not by_rule and not isinstance(center, Mapping)
        return f"change in {name}" + f" from {features[0].name} = {center}" * named
    if statistic == "ALE" and not settings["add_mean"]:
        return f"ALE on {name}"
    return name


def summary_name(summary: Any) -> str:
    """A summary's name, for a legend."""
    name = summary if isinstance(summary, str) else getattr(summary, "__name__", "summary")
    return {"sd": "SD", "<lambda>": "summary"}.get(name, name)


def either(names: Iterable[str]) -> str:
    """Join the different names."""
    return " / ".join(dict.fromkeys(names))


def capitalised(text: str) -> str:
    """With a capital first letter, and the rest as it was."""
    return text[:1].upper() + text[1:]
