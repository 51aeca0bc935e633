"""Decides which columns of a lazy frame a call reads, and which of them only in the sample."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from geom_ice._utils.frames import Scan, UserFrame, collected, lazy_columns
from geom_ice._utils.messages import as_list, require
from geom_ice.calls.call import Request
from geom_ice.models.configured import Configured
from geom_ice.models.function import Function
from geom_ice.models.model import Fitted, Model
from geom_ice.models.registry import adapter_for, fits_in

COLUMN_SETTINGS = ("by", "weights", "per", "observed")


def narrowed(request: Request) -> Request:
    """Limit the lazy frames of a request to the columns that it needs."""
    model = request.model if request.needs_model else None
    features = [name for pair in request.names or () for name in pair]
    settings = dict(request.settings)
    data = _scan(request.data, model, features, settings)
    if isinstance(data, Scan):  # check names here, where an error can offer all the columns
        columns = lazy_columns(request.data)
        for role in COLUMN_SETTINGS:
            for name in names_in([settings.get(role)]):
                require(name, columns, role)
        if settings.get("dummies") is None:
            for name in features:
                if not _dummy_columns([name], columns):
                    require(name, columns, "feature")
    if settings.get("reference") is not None:
        settings["reference"] = _scan(settings["reference"], model, features, settings)
    return replace(request, data=data, settings=settings)


def collect_lazy(
    model: Fitted, data: UserFrame, settings: Mapping[str, Any], features: object = None
) -> tuple[UserFrame, dict[str, Any]]:
    """Compute the needed columns of lazy data and reference data, for a figure to read often."""
    names, unsampled = list(names_in([features])), {**settings, "sample": None}
    options = dict(settings)
    if settings.get("reference") is not None:
        options["reference"] = collected(_scan(settings["reference"], model, names, unsampled))
    return collected(_scan(data, model, names, unsampled)), options


def _scan(
    data: UserFrame, model: Fitted, features: list[Hashable], settings: Mapping[str, Any]
) -> UserFrame:
    """Return a `Scan` of what a call needs from a lazy frame, and any other frame as it is.

    `features` is empty if they are all the model's inputs.
    """
    columns = lazy_columns(data)
    inputs = model_columns(model, columns, settings) if columns else None
    if inputs is None:
        return data
    # Grids and support come from all rows.
    named = names_in(settings.get(name) for name in (*COLUMN_SETTINGS, "at", "dummies"))
    in_all_rows = named.union(features or inputs, _dummy_columns(features, columns) & inputs)
    if settings.get("fade"):
        in_all_rows |= inputs
    # A dict by feature may also have the names of other columns.
    keys = [list(value) for value in settings.values() if isinstance(value, Mapping)]
    needed = in_all_rows | inputs | names_in(keys)
    if settings.get("sample") is None:
        in_all_rows = needed
    if in_all_rows.isdisjoint(columns):
        return data
    return Scan(
        data,
        columns=[name for name in columns if name in in_all_rows],
        sample_columns=[name for name in columns if name in needed],
    )


def _dummy_columns(features: Iterable[Hashable], columns: list[str]) -> set[Hashable]:
    """Return the columns that are named as the one-hot columns of some features would be."""
    prefixes = tuple(f"{name}_" for name in features)
    return {name for name in columns if name.startswith(prefixes)}


def model_columns(
    model: Fitted, columns: list[str], settings: Mapping[str, Any]
) -> set[Hashable] | None:
    """Return the columns that models may read, or None if one must see all the data to say."""
    if model is None:
        return set()
    if isinstance(model, Configured):
        return model_columns(model.fitted, columns, {**settings, **model.settings})
    fits = list(model.values()) if isinstance(model, Mapping) else fits_in(model)
    if len(fits) != 1 or fits[0] is not model:
        names: set[Hashable] = set()
        for fit in fits:
            of_fit = model_columns(fit, columns, settings)
            if of_fit is None:
                return None
            names |= of_fit
        return names
    inputs = _inputs(model, columns, names_in([settings.get("columns")]))
    if inputs is None:
        return None
    if settings.get("linked"):
        return set(columns)
    return inputs | names_in([settings.get("offset"), settings.get("exposure")])


def _inputs(fitted: Fitted, columns: list[str], listed: set[Hashable]) -> set[Hashable] | None:
    adapter = adapter_for(fitted)
    if adapter is Function:
        return listed or set(columns)
    if adapter.computed_target is not Model.computed_target:  # it reads more than its inputs
        return None
    try:
        names, n_inputs = adapter.recorded_inputs(fitted, pd.DataFrame(columns=columns))
    except Exception:  # such as a model that is not fitted, which its adapter will explain
        return None
    if names is None and n_inputs is None:
        return None
    inputs = listed | set(names or ())
    # If an input is lacking, the error should offer all the columns.
    return inputs if inputs and (listed or inputs) <= set(columns) else None


def _holds_values(value: object) -> bool:
    """Whether it is an array of a value for each row, and not of names."""
    return hasattr(value, "__array__") and not isinstance(value, pd.Index)


def names_in(values: Iterable[object]) -> set[Hashable]:
    """Collect the strings in some settings, including those inside lists and dicts."""
    names: set[Hashable] = set()
    for value in values:
        if isinstance(value, str):
            names.add(value)
        elif isinstance(value, Iterable) and not _holds_values(value):
            names |= names_in(value.items() if isinstance(value, Mapping) else as_list(value))
    return names
