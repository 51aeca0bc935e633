"""glum's generalised linear models, from frames, arrays or formulas."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.columns import Array, with_known_levels
from .formulas import mentioned
from .margins import MarginModel, with_offset
from .model import Fed, Fitted, RecordedInputs
from .predictions import as_array
from .registry import register_model

LINKS = {"IdentityLink": "identity", "LogLink": "log", "LogitLink": "logit"}


@register_model("glum")
class Glum(MarginModel):
    """glum reads a frame by position, and its own list of names has one for each level."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        if hasattr(fitted, "X_model_spec_"):
            terms = [str(factor) for term in fitted.X_model_spec_.terms for factor in term.factors]
            read = [
                name for term in terms for name in ([term] if term in data else mentioned(term))
            ]
            needed = {
                str(name) for name in fitted.X_model_spec_.variables_by_source.get("data", ())
            }
            names = [name for name in dict.fromkeys(read) if name in data or name in needed]
        elif all(str(name).startswith("_col_") for name in fitted.term_names_):
            return None, fitted.n_features_in_
        else:
            as_text = {str(name): name for name in data.columns}
            names = [as_text.get(name, name) for name in dict.fromkeys(fitted.term_names_)]
        return names, len(names)

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "coef_"):
            raise self.not_fitted()
        self.names, count = self.recorded_inputs(fitted, data)
        self.inputs = self.pick_inputs(data, self.names, count)
        self.levels = dict(getattr(fitted, "categorical_levels_", {}))
        self.categorical = set(self.levels)
        link = LINKS.get(type(fitted.link_instance).__name__, "other")
        self.describe_outputs(link, None, 1)

    def feed(self, frame: pd.DataFrame) -> Fed:
        if self.names is None:
            return as_array(frame[self.inputs])
        columns = {
            label: with_known_levels(frame[name], self.levels[label])
            if label in self.levels
            else frame[name]
            for label, name in zip(self.names, self.inputs, strict=True)
        }
        return pd.DataFrame(columns, copy=False)

    def native(self, fed: Fed) -> ArrayLike:
        return self.fitted.predict(fed, context={"np": np})

    def margin(self, fed: Fed, offset: Array | None) -> ArrayLike:
        return with_offset(self.fitted.linear_predictor(fed, context={"np": np}), offset)

    def inverse_link(self, margin: Array) -> Array:
        return self.fitted.link_instance.inverse(margin.ravel()).reshape(margin.shape)
