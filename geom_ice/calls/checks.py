"""Checks the arguments of a function, and refuses settings that would have no effect."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from geom_ice._utils.frames import UnstableOrder
from geom_ice._utils.messages import require
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import Call, Request, open_call
from geom_ice.calls.lazy import narrowed
from geom_ice.features.feature import Feature
from geom_ice.models.outputs import legend_title
from geom_ice.settings.keywords import SETTINGS
from geom_ice.settings.values import check_names, check_values

REQUIRES = {"smooth": "derivative", "level": "se"}
FOR_NUMBERS = ("step", "spacing", "limits", "quantiles", "n_bins")


def open_function_call(caller: str, accepted: Collection[str], request: Request) -> Call:
    """Check the arguments of a public function."""
    model, data, given = request.model, request.data, request.settings
    if hasattr(model, "columns") and hasattr(model, "shape") and not hasattr(data, "columns"):
        raise TypeError(f"The model comes first: {caller}(model, data, ...).")
    check_names(given, accepted, SETTINGS, f"{caller}()")
    check_values(given)
    if caller != "explain":  # a statistic of the user's own may read any column
        request = narrowed(request)
    try:
        call = _open(request)
    except UnstableOrder:  # then the sample and the grid must come from one run of the query
        scan = replace(request.data, columns=request.data.sample_columns)
        call = _open(replace(request, data=scan))
    check_settings_apply(given, [call])
    check_labels(call.settings["labels"] or {}, [call])
    return call


def _open(request: Request) -> Call:
    cache = Cache()
    call = open_call(request, cache)
    # The cache and its fits refer to each other, which would keep the data alive after the call.
    cache.clear()
    return call


def check_settings_apply(given: Mapping[str, object], calls: Sequence[Call]) -> None:
    """Refuse a setting that does nothing in any of the calls that were given it or inherit it."""
    for name, value in given.items():
        users = [call for call in calls if call.settings.get(name) is value]
        if value is None or not users:
            continue
        if name in REQUIRES and not any(call.settings[REQUIRES[name]] for call in users):
            raise ValueError(f"{name}= needs {REQUIRES[name]}=True. Add that, or leave it out.")
        if name in FOR_NUMBERS or name == "order":
            _check_kinds(name, value, [feature for call in users for feature in call.features])


def _check_kinds(name: str, value: object, features: list[Feature]) -> None:
    """One value for all features must suit at least one. A value in a dict must suit its own."""
    if isinstance(value, Mapping):
        features = [feature for feature in features if value.get(feature.name) is not None]
    unsuited = [feature for feature in features if not _suits(name, feature)]
    if not unsuited or (len(unsuited) < len(features) and not isinstance(value, Mapping)):
        return
    if name == "order":
        raise ValueError(
            f"{unsuited[0].name!r} has no levels for order= to arrange. Leave it out, or pass "
            "categorical=True."
        )
    raise ValueError(
        f"{unsuited[0].name!r} has levels, which {name}= cannot choose among. List them with "
        "grid=[...], or pass categorical=False if it is a number."
    )


def for_suited_features(given: Mapping[str, Any], features: Sequence[Feature]) -> dict[str, Any]:
    """Turn settings for every feature into dicts for those of `features` that they suit.

    A figure that chooses its features must not fail because a setting suits only the others.
    """
    settings = dict(given)
    for name in (*FOR_NUMBERS, "order"):
        if not isinstance(given.get(name), Mapping | None):
            settings[name] = {f.name: given[name] for f in features if _suits(name, f)}
    return settings


def _suits(name: str, feature: Feature) -> bool:
    return (feature.kind == "level") == (name == "order")


def check_labels(labels: Mapping[Hashable, str], calls: Sequence[Call]) -> None:
    """Refuse a label for something that is not there."""
    if not labels:
        return
    known: list[Hashable] = []
    for call in calls:
        known += [*call.rows.frame.columns, legend_title(call.outputs)]
        known += [feature.name for feature in call.features]
        known += [source.name for source in call.sources]
        known += [output.name for output in call.outputs]
        known += [output.target for output in call.outputs if output.target is not None]
    for name in labels:
        require(name, known, "The key of labels=", "a column, a model or an output")
