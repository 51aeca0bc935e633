"""The adapter for glum's generalized linear models, fitted on frames, arrays or formulas."""

from collections.abc import Hashable, Sequence
from copy import copy

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, with_known_levels
from geom_ice.models import errors
from geom_ice.models.adapters.formulas import Formula, formulaic_columns, target_output
from geom_ice.models.inputs import RecordedInputs, match_columns
from geom_ice.models.linear import LinearModel
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.predictions import as_array, as_columns
from geom_ice.models.registry import register_model
from geom_ice.models.structures import NoShortcut, Structure

LINK_BY_CLASS = {
    "IdentityLink": "identity",
    "LogLink": "log",
    "LogitLink": "logit",
    "CloglogLink": "cloglog",
}
FORMULA_CONTEXT = {"np": np}


@register_model("glum")
class Glum(LinearModel):
    """Leaves the design and the inverse link to glum, which reads a frame by position."""

    LINKS = (*LinearModel.LINKS, "other")
    is_rowwise = True

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        # `feature_names_` has an entry for each level, so the names come from `term_names_`.
        if hasattr(fitted, "X_model_spec_"):
            names = formulaic_columns(fitted.X_model_spec_, data)
        elif all(str(name).startswith("_col_") for name in fitted.term_names_):
            return RecordedInputs(None, fitted.n_features_in_)
        else:
            names = match_columns(dict.fromkeys(fitted.term_names_), data)
        return RecordedInputs(names, len(names))

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "coef_"):
            raise errors.not_fitted(self.name)
        self.training_names, n_inputs = self.recorded_inputs(fitted, data)
        self.inputs = self.pick_inputs(data, self.training_names, n_inputs)
        self.levels = dict(getattr(fitted, "categorical_levels_", {}))
        self.categorical = set(self.levels)
        self.link = LINK_BY_CLASS.get(type(fitted.link_instance).__name__, "other")
        intercept = [fitted.intercept_] if fitted.fit_intercept else []
        self.coefficients = np.r_[intercept, fitted.coef_]
        self.covariance = getattr(fitted, "covariance_matrix_", None)
        self.formula: Formula | None = None
        if hasattr(fitted, "X_model_spec_"):
            self._describe_formula(data)

    def _describe_formula(self, data: pd.DataFrame) -> None:
        self.formula = Formula(self.fitted.X_model_spec_, data)
        self.is_rowwise = False
        self.can_be_pickled = False
        spec = getattr(self.fitted, "y_model_spec_", None)
        if spec is None:  # the formula has no left side
            return
        target = str(spec.terms[0])
        made_from = () if target in data else tuple(formulaic_columns(spec, data))
        self.outputs = [target_output(target, made_from)]

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        if not set(self.outputs[0].made_from) <= set(data):
            return None
        spec = self.fitted.y_model_spec_
        return Formula(spec, data).design(data, list(spec.column_names))[:, 0]

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        if self.training_names is None:
            return as_array(frame[self.inputs])
        columns = {}
        for training_name, name in zip(self.training_names, self.inputs, strict=True):
            levels = self.levels.get(training_name)
            column = frame[name]
            columns[training_name] = column if levels is None else with_known_levels(column, levels)
        return pd.DataFrame(columns, copy=False)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        if offset is None and self.response != "link":
            return as_columns(self.fitted.predict(X, context=FORMULA_CONTEXT), X.shape[0])
        return as_columns(super().predict_prepared(X, offset), X.shape[0])

    def multiply(self, X: ModelInput, coefficients: Array) -> Array:
        margins = []
        for column in coefficients.T:
            fitted = copy(self.fitted)
            fitted.coef_ = column[-len(fitted.coef_) :].astype(fitted.coef_.dtype)
            fitted.intercept_ = float(column[0]) if fitted.fit_intercept else 0.0
            margins.append(fitted.linear_predictor(X, context=FORMULA_CONTEXT))
        return np.column_stack(margins)

    def from_margin(self, margin: Array) -> Array:
        if self.response == "link":
            return margin
        return self.fitted.link_instance.inverse(margin.ravel().astype(float)).reshape(margin.shape)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.formula is not None and self.formula.interactions(swept):
            raise NoShortcut("the feature is in an interaction")
        return super().structure(swept)

    def sensitivity(self) -> tuple[Model, float]:
        fitted = self.fitted
        alpha = getattr(fitted, "alpha_", None) or getattr(fitted, "alpha", None)
        if fitted.alpha_search or alpha:
            raise errors.penalized_fit(self.name)
        if self.covariance is None:
            raise ValueError(
                f"se=True needs the covariance of {self.name}. Fit it with "
                "fit(X, y, store_covariance_matrix=True), or pass model=bootstrap(model, X, y)."
            )
        return super().sensitivity()
