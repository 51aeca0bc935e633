"""`per=`: has a model predict for one unit of exposure."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import floats
from geom_ice.models.model import ForgottenOffset, Model, ModelSettings


def as_rate(
    make: Callable[[ModelSettings], Model], data: pd.DataFrame, settings: ModelSettings
) -> Model:
    """A model that needs an exposure gets 1. Any other is read as predicting a rate."""
    per, exposure, offset = settings.per, settings.exposure, settings.offset
    if exposure not in (None, 1, per):
        raise ValueError(f"per={per!r} shows rates at an exposure of 1. Leave out exposure=.")
    if exposure is not None:
        settings = replace(settings, exposure=1)
    if isinstance(offset, str) and offset in data and is_log_of(data[offset], data[per]):
        settings = replace(settings, offset=0)
    try:
        model = make(settings)
    except ForgottenOffset:
        model = make(replace(settings, exposure=1))
    if model.outputs[0].level is not None:
        raise ValueError(
            f"per= is for totals and their rates, but {model.name} predicts classes. To weight the "
            "rows, use weights."
        )
    return model


def is_log_of(offset: pd.Series, exposure: pd.Series) -> bool:
    """Whether an offset is nothing but the exposure."""
    return np.allclose(np.exp(floats(offset)), floats(exposure), rtol=1e-6, atol=0, equal_nan=True)
