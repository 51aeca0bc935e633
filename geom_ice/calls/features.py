"""Finds the features of a call in its data, and checks them against its models and settings."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import pandas as pd

from geom_ice._utils.columns import Array, holds_containers, kind_of
from geom_ice._utils.messages import as_list, either, hint, listing, require
from geom_ice.calls.sources import NamedModel
from geom_ice.features.dummies import Dummies
from geom_ice.features.feature import Feature
from geom_ice.settings.keywords import SETTINGS
from geom_ice.settings.values import Settings


class Reference(NamedTuple):
    """The data that grids come from."""

    frame: pd.DataFrame
    weights: Array | None = None


def every_input(
    models: list[NamedModel], frame: pd.DataFrame, settings: Settings
) -> list[Hashable]:
    """The features that any model takes, with dummies under their feature's name."""
    adapters, dummies = [model.adapter for model in models], settings["dummies"]
    groups = dummies if isinstance(dummies, Mapping) else {}
    owner = {column: name for name, columns in groups.items() for column in as_list(columns)}
    taken = [name for own in adapters for name in own.inputs if name not in own.ignored]
    return list(
        dict.fromkeys(owner.get(name, name) for name in taken if not holds_containers(frame[name]))
    )


def check_ranges(settings: Settings, features: list[Feature]) -> None:
    """Refuse a setting for numbers that would apply to levels alone."""
    for name in ("step", "spacing", "limits", "quantiles"):
        given = [own for own in features if settings.for_feature(name, own.name) is not None]
        levels = [own for own in given if own.kind == "level"]
        if levels and (len(levels) == len(given) or isinstance(settings.get(name), Mapping)):
            raise ValueError(
                f"{levels[0].name!r} has levels, which {name}= cannot choose among. List them with "
                "grid=[...], or pass categorical=False if it is a number."
            )


def check_settings_by_feature(
    settings: Settings, features: list[Hashable], frame: pd.DataFrame
) -> None:
    for name, setting in SETTINGS.items():
        value = settings.get(name)
        if isinstance(value, Mapping):
            # The keys of dummies= name features that need not be columns.
            for key in value if setting.by_feature and name != "dummies" else []:
                require(key, [*features, *frame.columns], f"The key of {name}=")
        elif name in ("grid", "dummies") and value is not None and len(features) > 1:
            raise ValueError(
                f"With several features, {name}= must be a dict by feature, such as "
                f"{{{features[0]!r}: [...]}}."
            )


def make_feature(
    name: Hashable,
    models: list[NamedModel],
    frame: pd.DataFrame,
    reference: Reference,
    settings: Settings,
    is_moved: bool = True,
) -> Feature:
    dummies, known = settings.for_feature("dummies", name), reference.frame
    columns = [name] if dummies is None else as_list(dummies)
    for column in columns:
        require(column, frame.columns, "feature" if dummies is None else "dummy")
        require(column, known.columns, "feature", "a column of the reference data")
        if is_moved:
            check_taken(column, models)
            if column in (settings["at"] or {}):
                raise ValueError(
                    f"{column!r} is set by at=, so it cannot be the feature. Use grid=."
                )
        if holds_containers(frame[column]):
            raise ValueError(f"{column!r} holds lists, which have no grid. Choose another feature.")
    if dummies is not None:
        return Dummies(name, columns, frame, known)
    categorical = settings.for_feature("categorical", name)
    if categorical is None:
        categorical = any(name in model.adapter.categorical for model in models)
    elif not categorical and kind_of(frame[name]) == "level":
        raise ValueError(f"{name!r} is not numeric. Convert it, or drop categorical=False.")
    return Feature(name, frame[name], known[name], reference.weights, categorical)


def check_taken(column: Hashable, models: list[NamedModel]) -> None:
    """Beside a model that takes the feature, one that does not is rightly flat."""
    adapters = [model.adapter for model in models]
    if any(column in (own.settings.linked or {}) for own in adapters):
        raise ValueError(f"{column!r} is recomputed by linked=, so it cannot be the feature.")
    taken = [name for own in adapters for name in own.needs if name not in own.ignored]
    if models and column not in taken:
        raise ValueError(
            f"{either(model.name for model in models)} does not take {listing([column])}, so its "
            f"curve would be flat. {hint(column, dict.fromkeys(taken))} For a column that the "
            "model sees only through others, use linked= or dummies=."
        )
