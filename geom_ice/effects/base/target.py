"""The observed target: on the scale of a model's outputs, and how sure its mean is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, indicators, kind_of, sorted_levels
from geom_ice._utils.messages import as_list, listing
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.bands import within_limits
from geom_ice.models.outputs import Output, Quantity, class_outputs, shown_by_default
from geom_ice.settings.values import Settings

MEAN = Quantity("mean", ["mean {target}"], "response")
SHARE = Quantity("share", ["share with {target}"], "response", (0, 1))
MOST_CLASSES = 50


def stand_in(column: pd.Series, settings: Settings) -> NamedModel:
    """What takes a model's place when only the target is shown: its mean, or its classes."""
    name, asked = str(column.name), settings["output"]
    if asked is None and (kind_of(column) == "number" or settings["per"] is not None):
        return NamedModel("", (Output(quantity=MEAN, target=name),), [])
    classes = class_outputs(sorted_levels(column), name)
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"observed={name!r} is neither a number nor a few classes. Convert it.")
    shown = shown_by_default(classes) if asked is None else as_list(asked)
    outputs = (replace(own, quantity=SHARE) for own in class_outputs(shown, name))
    return NamedModel("", tuple(outputs), [])


def target_values(
    model: NamedModel, data: pd.DataFrame, settings: Settings, is_weighted: bool
) -> Array:
    """The target as (rows, outputs), refused unless its means compare with the model's."""
    outputs, column = model.outputs, data[settings["observed"]]
    first, name = outputs[0], column.name
    if first.quantity.scale == "difference" or (
        len(outputs) > 1 and not all(output.is_class for output in outputs)
    ):
        raise ValueError(f"{name!r} cannot be matched to these outputs. Leave out observed=.")
    if first.quantity.scale != "response":
        raise ValueError(
            f"Predictions are on the scale of {first.quantity.name}, and the mean of {name!r} is "
            "not. Drop response=, or leave out observed= and any mapping of y."
        )
    if first.level is not None:
        found = indicators(column.astype(object), [output.level for output in outputs])
        if not np.nansum(found):
            classes = listing(output.level for output in outputs)
            raise ValueError(f"observed={name!r} never equals {classes}. Name the model's target.")
        return found
    values = floats(column) if settings["per"] is None else _rates(column, data[settings["per"]])
    if model.engines:
        _check_computed_target(model, data, name, values)
        if settings["per"] is None:
            _check_exposure(model, name, values, is_weighted)
    return values[:, None]


def _rates(totals: pd.Series, exposure: pd.Series) -> Array:
    amounts, units = floats(totals), floats(exposure)
    if (np.abs(amounts[units == 0]) > 0).any():
        raise ValueError(
            f"Some rows have {totals.name!r} but no {exposure.name!r}, so no rate. Drop them."
        )
    return amounts / np.where(units > 0, units, np.nan)


def _check_computed_target(
    model: NamedModel, data: pd.DataFrame, name: object, values: Array
) -> None:
    output = model.outputs[0]
    if not output.made_from or output.target == str(name):
        return
    computed = model.adapter.computed_target(data)
    known = ~np.isnan(values + (0 if computed is None else computed))
    if computed is None or not np.allclose(computed[known], values[known], rtol=1e-6, atol=0):
        raise ValueError(
            f"Predictions are on the scale of {output.target}, and {name!r} is not. Pass a column "
            f"on that scale, named {output.target!r}, as observed=; or for a rate, its exposure as "
            "per=."
        )


def _check_exposure(model: NamedModel, name: object, values: Array, is_weighted: bool) -> None:
    """A total is for its row's own exposure. A rate shows in its fractions and its name."""
    own = model.adapter.settings
    if not own.has_offset or isinstance(own.exposure, str) or isinstance(own.offset, str):
        return
    is_other_column = is_weighted or model.outputs[0].target != str(name)
    if not (is_other_column and (values % 1 > 0).any()):
        raise ValueError(
            f"{name!r} holds totals for each row's own exposure, but {model.name} predicts at a "
            "fixed one. Name the column of exposure with per=, to compare rates."
        )


def mean_interval(
    target: Array, rows: Array, bins: Array, weights: Array, size: int, level: float, is_rate: bool
) -> Array:
    """Limits for each bin's weighted mean, as (2, bins), that stay among the possible values.

    Shares get Wilson's interval. Other means get a t interval from their rows' spread, taken on the
    log if the target is never negative. A bin of one row has none.
    """
    from scipy.stats import norm, t

    values, bins, weights, known = (
        target[rows],
        bins[rows],
        weights[rows],
        target[~np.isnan(target)],
    )

    def total(amounts: Array) -> Array:
        return np.bincount(bins, amounts, size)

    with np.errstate(all="ignore"):
        count, weight, tail = total(weights > 0), total(weights), (1 - level) / 2
        mean = total(weights * values) / weight
        if not is_rate and np.isin(known, (0, 1)).all():
            pull = norm.isf(tail) ** 2 * total(weights**2) / weight**2
            reach = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
            return ((mean + pull / 2 + np.outer([-1, 1], reach)) / (1 + pull)).clip(0, 1)
        squares = total((weights * (values - mean[bins])) ** 2) * count / (count - 1)
        reach = t.isf(tail, count - 1) * np.sqrt(squares) / weight
        least, most = (0, 1 if known.max() <= 1 and not is_rate else np.inf)
        limits = (least, most) if known.min() >= 0 else (-np.inf, np.inf)
        lower, upper = within_limits(mean, reach, limits)
        # With no event there is no spread to go by, so the Poisson limit stands in.
        if least == known.min() and (is_rate or not (known % 1).any()):
            units = weight if is_rate else weight**2 / total(weights**2)
            smallest = np.median((weights * values)[values > 0]) if is_rate and values.any() else 1
            lower = np.where(mean == 0, 0, lower)
            upper = np.where(mean == 0, -np.log(tail) * smallest / units, upper)
    return np.array([lower, upper])
