"""Detects an offset or an exposure that a statsmodels model was fitted with."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd

from geom_ice.models.errors import ForgottenOffset
from geom_ice.models.model import Fitted, ModelSettings
from geom_ice.models.rates import is_log_of


def check_offsets(model: Fitted, settings: ModelSettings) -> None:
    """Refuse settings that leave out the offset or the exposure of the fit."""
    for role in ("offset", "exposure"):
        if getattr(settings, role) is None and _was_fitted_with(model, role):
            raise ForgottenOffset(
                f"{type(model).__name__} was fitted with an {role}, which it does not apply to new "
                f"rows. Pass {role}= as a column name or one number, or per= for rates.",
                partial(_offset_may_be_log_of, model) if role == "offset" else None,
            )


def _was_fitted_with(model: Fitted, role: str) -> bool:
    if model.endog is not None:
        return bool(np.any(getattr(model, role, None)))
    # remove_data() sets the attributes that existed to None, but newer GLMs always have both.
    # Without their flags, both count as given, which costs an error rather than a wrong number.
    return getattr(model, f"_has_{role}", role in vars(model))


def _offset_may_be_log_of(model: Fitted, name: Hashable) -> bool:
    """Whether the offset may be the log of a column, as far as the training rows show."""
    offset = np.asarray(getattr(model, "offset", None))
    training = getattr(model.data, "frame", {})
    if name not in training or np.shape(offset) != np.shape(training[name]):
        return not _was_fitted_with(model, "exposure")
    return is_log_of(pd.Series(offset), pd.Series(training[name]))
