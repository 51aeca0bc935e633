"""The observed target, on the scale of a model's outputs."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, indicators
from geom_ice._utils.messages import listing
from geom_ice.calls.call import Call
from geom_ice.calls.sources import ModelSource, Source
from geom_ice.calls.survival import refuse_survival
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, RELATIVE_HAZARD, RISK_SCORE


def target_values(source: Source, call: Call, *, transform: bool = False) -> Array:
    """Return the target as (rows, outputs), if its means compare with the source's predictions.

    With `transform`, a formula's target such as log(y) is computed from the column y.
    """
    data, name, per = call.rows.frame, call.settings["observed"], call.settings["per"]
    output = source.outputs[0]
    refuse_survival(source.outputs, call.settings)
    if name is None and output.target in data:
        name = output.target
    is_source_of_target = name is None or name in output.made_from
    if transform and per is None and is_source_of_target and isinstance(source, ModelSource):
        computed = source.model.computed_target(data) if output.made_from else None
        if computed is not None and output.level is None:
            _check_outputs(source, name, has_response=call.settings["response"] is not None)
            return computed[:, None]
    if name is None:
        raise ValueError("This needs the target. Pass observed=, or in a plot map y to it.")
    _check_outputs(source, name, has_response=call.settings["response"] is not None)
    classes = [output.level for output in source.outputs]
    if classes[0] is not None:
        is_class = indicators(data[name].astype(object), classes)
        if not np.nansum(is_class):
            raise ValueError(
                f"observed={name!r} never equals {listing(classes)}. Name the model's target."
            )
        return is_class
    values = floats(data[name]) if per is None else _rates(data[name], data[per])
    if isinstance(source, ModelSource):
        _check_computed_target(source, data, name, values)
        if per is None:
            _check_successes(source, name, values)
            _check_exposure(source, name, values, is_weighted=call.rows.weights is not None)
    return values[:, None]


def _check_outputs(source: Source, name: object, *, has_response: bool) -> None:
    quantity = source.outputs[0].quantity
    has_one_target = len(source.outputs) == 1 or all(output.is_class for output in source.outputs)
    if quantity.scale == "difference" or not has_one_target:
        raise ValueError(f"{name!r} cannot be matched to these outputs. Leave out observed=.")
    others = source.model.outputs if isinstance(source, ModelSource) else []
    if str(name) != source.outputs[0].target and str(name) in {each.target for each in others}:
        raise ValueError(f"{name!r} is another of the model's outputs. Pass output={name!r}.")
    if quantity in (LOG_RELATIVE_HAZARD, RELATIVE_HAZARD, RISK_SCORE):
        raise ValueError(
            f"The mean of {name!r} is not a {quantity.name}. Pass times= and observed=(time, "
            "event), or leave out observed= and any mapping of y."
        )
    if quantity.scale != "response":
        way_out = "Drop response=, or leave" if has_response else "Leave"
        raise ValueError(
            f"Predictions are on the scale of {quantity.name}, and the mean of {name!r} is not. "
            f"{way_out} out observed= and any mapping of y."
        )


def _rates(totals: pd.Series, exposure: pd.Series) -> Array:
    amounts, units = floats(totals), floats(exposure)
    if (np.abs(amounts[units == 0]) > 0).any():
        raise ValueError(
            f"Some rows have {totals.name!r} but no {exposure.name!r}, so their rate is "
            "undefined. Drop those rows."
        )
    return amounts / np.where(units > 0, units, np.nan)


def _check_computed_target(
    source: ModelSource, data: pd.DataFrame, name: object, values: Array
) -> None:
    """If a formula's target is an expression such as log(y), the column must hold its values."""
    output = source.outputs[0]
    if not output.made_from or output.target == str(name):
        return
    computed = source.model.computed_target(data)
    if computed is not None:
        known = ~np.isnan(values + computed)
        if np.allclose(computed[known], values[known], rtol=1e-6, atol=0):
            return
    raise ValueError(
        f"Predictions are on the scale of {output.target}, and {str(name).strip()!r} is not. "
        f"Pass a column on that scale, named {output.target!r}, as observed=; or for a rate, its "
        "exposure as per=."
    )


def _check_successes(source: ModelSource, name: object, values: Array) -> None:
    """Predicted shares compare with shares, but not with counts of successes."""
    output = source.outputs[0]
    is_too_large = output.limits == (0, 1) and (values > 1).any()
    if is_too_large or output.successes == name:
        raise ValueError(
            f"{source.name} predicts shares, but {name!r} is not a share. If it counts successes, "
            "name the column of each row's number of trials with per=."
        )


def _check_exposure(source: ModelSource, name: object, values: Array, is_weighted: bool) -> None:
    """Predictions at one fixed exposure compare with rates, but not with each row's total."""
    settings = source.model.settings
    varies_by_row = isinstance(settings.exposure, str) or isinstance(settings.offset, str)
    if not settings.has_offset or varies_by_row:
        return
    # A rate has fractions, and is either weighted or not the column that the model was fitted to.
    could_be_rate = is_weighted or source.outputs[0].target != str(name)
    if not (could_be_rate and (values % 1 > 0).any()):
        raise ValueError(
            f"{name!r} holds totals for each row's own exposure, but {source.name} predicts at a "
            "fixed one. Name the column of exposure with per=, to compare rates."
        )
