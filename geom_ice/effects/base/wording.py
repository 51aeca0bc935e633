"""Words for what was computed, shared by figures and by the repr of a result."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from geom_ice._utils.messages import as_list, join_distinct, short_texts
from geom_ice.effects.base.shaping import CENTER_RULES, is_centered, is_own_ratio
from geom_ice.features.feature import Feature
from geom_ice.models.outputs import Output, as_ratio, describe_quantity, log_scale_of
from geom_ice.settings.values import Settings

Labels = Mapping[Hashable, str]  # the user's `labels=`
ANCHORS = {"first": "the first value", "last": "the last value", "mean": "the mean over the data"}


def describe_outputs(by_model: Sequence[Sequence[Output]], labels: Labels) -> str:
    """Say what the outputs of some models are, in lower case: `predicted price`."""
    target = _shared_target([output for outputs in by_model for output in outputs])
    descriptions = []
    for outputs in by_model:
        named = [replace(output, target=output.target or target) for output in outputs]
        descriptions.append(describe_quantity([_relabeled(output, labels) for output in named]))
    return join_distinct(descriptions)


def _shared_target(outputs: Sequence[Output]) -> str | None:
    """Models in one figure share a target, so one that recorded its name speaks for the others."""
    named = [output for output in outputs if output.target is not None]
    if len({output.target for output in named}) != 1:
        return None
    if named[0].made_from:  # the others need not predict its log(y)
        return None
    classes = {output.level for output in named} - {None}
    other_classes = {output.level for output in outputs} - {None} - classes
    return None if classes and other_classes else named[0].target


def _relabeled(output: Output, labels: Labels) -> Output:
    if output.name in labels and output.is_class:  # a class with a label needs no target before it
        return replace(output, target=None, level=labels[output.name])
    if output.name in labels:
        return replace(output, target=labels[output.name])
    by_text = {str(name): text for name, text in labels.items()}
    if output.made_from and output.target not in by_text:  # as the wages in log(wages)
        names = "|".join(re.escape(str(name)) for name in output.made_from)
        named = re.sub(rf"\b({names})\b", lambda m: by_text.get(m[0], m[0]), str(output.target))
        return replace(output, target=named)
    return replace(output, target=by_text.get(str(output.target), output.target))


def describe_ratios(by_model: Sequence[Sequence[Output]], labels: Labels) -> str | None:
    """Name the ratios of some models' outputs, if these are on a log scale."""
    ratios = []
    for outputs in by_model:
        scale = log_scale_of(outputs[0])
        if scale is None:
            return None
        ratios.append([as_ratio(output, scale.ratio) for output in outputs])
    return describe_outputs(ratios, labels)


def describe_shaping(
    quantity: str,
    by_model: Sequence[Sequence[Output]],
    settings: Settings,
    anchors: Mapping[Feature, pd.Series | None],
    labels: Labels,
) -> str:
    """Say what a quantity is as a rate, and after centring, dividing or differentiating.

    `anchors` has each feature, and where a rule such as center="first" put its anchor.
    """
    features = list({feature.name: feature for feature in anchors}.values())
    per, center = settings["per"], settings["center"]
    is_share = any(outputs[0].limits == (0, 1) for outputs in by_model)  # of its trials already
    if per is not None and not is_share:
        quantity += f" per {labels[per]}" if per in labels else f" per unit of {per}"
    name = labels.get(features[0].name, features[0].name) if len(features) == 1 else None
    if settings["derivative"]:
        if all(feature.kind in ("date", "duration") for feature in features):
            return f"change in {quantity} per day"
        return f"change in {quantity} per unit" + ("" if name is None else f" of {name}")
    anchor = ""
    if name is not None:
        center = settings.for_feature("center", features[0].name)
        found = anchors[features[0]] if settings["ratio"] else None
        is_value = is_centered(center) and center is not True and center not in CENTER_RULES
        values = [center] if is_value else [] if found is None else found.tolist()
        anchor = "".join(f"{name} = {text}" for text in short_texts(values))
    if settings["ratio"]:
        ratio = describe_ratios(by_model, labels) or quantity
        if is_own_ratio(by_model[0][0], center):
            return ratio
        rule = center if center in CENTER_RULES else "first"
        return f"{ratio}, relative to {anchor or ANCHORS[rule]}"
    if not is_centered(center):
        return quantity
    return f"change in {quantity} from {anchor}" if anchor else f"change in {quantity}"


def describe_set_inputs(settings: Settings, labels: Labels) -> str:
    """Name the inputs that `at=` sets to a single value, which no legend or panel shows."""
    parts = [
        f"{labels.get(name, name)} = {short_texts(as_list(values))[0]}"
        for name, values in (settings["at"] or {}).items()
        if len(as_list(values)) == 1
    ]
    return f"With {' and '.join(parts)}." if parts else ""


def describe_fits(n_averaged: int, confidence: float | None) -> str:
    """Say what a line is the mean of, if of several fits, and what any band around it is."""
    if n_averaged == 1:
        return "" if confidence is None else f"{100 * confidence:g}% confidence intervals."
    band = "" if confidence is None else f" Bands hold the middle {100 * confidence:g}% of them."
    return f"Predictions are the mean of {n_averaged} fits.{band}"
