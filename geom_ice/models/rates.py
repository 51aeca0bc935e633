"""`per=`: makes a model predict for one unit of exposure."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import floats
from geom_ice.models.errors import ForgottenOffset
from geom_ice.models.model import Model, ModelSettings


def build_rate_model(
    build: Callable[[ModelSettings], Model], data: pd.DataFrame, settings: ModelSettings
) -> Model:
    """Build a model that predicts rates.

    A model that needs an exposure is given 1. Any other is taken to predict rates already.
    """
    per = settings.per
    if settings.exposure not in (None, 1, per):
        raise ValueError(f"per={per!r} shows rates at an exposure of 1. Leave out exposure=.")
    if settings.exposure is not None:
        settings = replace(settings, exposure=1)
    offset = settings.offset
    if (
        isinstance(offset, str)
        and {offset, per} <= set(data)
        and is_log_of(data[offset], data[per])
    ):
        settings = replace(settings, offset=0)

    try:
        model = build(settings)
    except ForgottenOffset as error:
        if error.may_be_log_of is not None and error.may_be_log_of(per):
            settings = replace(settings, offset=0)
        model = build(replace(settings, exposure=1))

    if model.outputs[0].level is not None:
        raise ValueError(
            f"per= is for totals and their rates, but {model.name} predicts classes. To weight the "
            "rows, use weights."
        )
    return model


def is_log_of(offset: pd.Series, exposure: pd.Series) -> bool:
    """Whether an offset is the log of an exposure in every row."""
    return np.allclose(np.exp(floats(offset)), floats(exposure), rtol=1e-6, atol=0, equal_nan=True)
