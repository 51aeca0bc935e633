"""glum's generalised linear models, from frames, arrays or formulas."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, with_known_levels
from geom_ice.models.adapters.boosters import MarginModel, with_offset
from geom_ice.models.adapters.formulas import Formula, columns_read
from geom_ice.models.model import Fed, Fitted, Model, NoShortcut, RecordedInputs
from geom_ice.models.predictions import as_array
from geom_ice.models.registry import register_model
from geom_ice.models.sensitivity import Sensitivity
from geom_ice.models.structures import Additive, Structure

LINKS = {"IdentityLink": "identity", "LogLink": "log", "LogitLink": "logit"}


@register_model("glum")
class Glum(MarginModel):
    """glum reads a frame by position, and its own list of names has one for each level."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        if hasattr(fitted, "X_model_spec_"):
            names = columns_read(fitted.X_model_spec_, data)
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
        self.formula = None
        if hasattr(fitted, "X_model_spec_"):
            self.formula = Formula(fitted.X_model_spec_, data)
            self.is_rowwise = self.can_be_pickled = False
            target = str(fitted.y_model_spec_.terms[0])
            made_from = () if target in data else tuple(columns_read(fitted.y_model_spec_, data))
            named = target.replace("np.", "")
            self.outputs = [replace(self.outputs[0], target=named, made_from=made_from)]

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        spec = self.fitted.y_model_spec_
        if not set(self.outputs[0].made_from) <= set(data):
            return None
        return Formula(spec, data).design(data, list(spec.column_names))[:, 0]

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

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.formula and self.formula.crossed_terms(swept):
            raise NoShortcut("the feature is in an interaction")
        return Additive(lambda fed, offset: np.asarray(self.margin(fed, offset)))

    def inverse_link(self, margin: Array) -> Array:
        return self.fitted.link_instance.inverse(margin.ravel()).reshape(margin.shape)

    def sensitivity(self) -> tuple[Model, float]:
        fitted = self.fitted
        if getattr(fitted, "covariance_matrix_", None) is None:
            raise ValueError(
                f"se=True needs the covariance of {self.name}. Fit it with "
                "fit(X, y, store_covariance_matrix=True), or pass model=bootstrap(model, X, y)."
            )
        params = np.r_[fitted.intercept_, fitted.coef_] if fitted.fit_intercept else fitted.coef_
        return Sensitivity(self, params, fitted.covariance_matrix_, self._respond_with), np.inf

    def _respond_with(self, fed: Fed, offset: Array | None, params: Array) -> Array:
        moved = copy(self)
        moved.fitted = fitted = copy(self.fitted)
        fitted.coef_ = params[-len(fitted.coef_) :]
        fitted.intercept_ = params[0] if fitted.fit_intercept else 0.0
        return moved.respond(fed, offset)
