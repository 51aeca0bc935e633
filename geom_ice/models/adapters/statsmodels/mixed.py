"""Adapters for mixed models: with their random effects at zero, or with each subject's own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, with_known_levels
from geom_ice._utils.messages import require
from geom_ice.models.adapters.statsmodels.results import Statsmodels
from geom_ice.models.model import Model, ModelInput


class Mixed(Statsmodels):
    """A mixed model, which predicts with its random effects at zero."""

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        self.coefficients = self.coefficients[: self.design_width]

    def describe_response(self, data: pd.DataFrame) -> None:
        super().describe_response(data)
        quantity = self.outputs[0].quantity
        wordings = [f"{text}, from fixed effects" for text in (*quantity.wordings, quantity.name)]
        quantity = replace(quantity, wordings=wordings)
        self.outputs = [replace(output, quantity=quantity) for output in self.outputs]


class BayesianMixed(Mixed):
    """A Bayesian mixed GLM, whose `predict` takes `linear=` in place of `which=`."""

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        self.predict_arguments.add("which")

    def call_predict(self, coefficients: Array, design: Array, **options: Any) -> Array:
        return self.model.predict(coefficients, design, linear="which" in options)

    def sensitivity(self) -> tuple[Model, float]:
        if np.ndim(self.fitted.cov_params()) == 1:
            raise ValueError(
                "se=True needs the covariance of the fixed effects, which fit_vb() leaves out. Use "
                "fit_map(), or pass model=bootstrap(fit, data, groups=...)."
            )
        return super().sensitivity()


class LinearMixed(Mixed):
    """A `MixedLM`. With `groups=`, the design is followed by each row's random effects."""

    takes_groups = True

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        self.groups = self.settings.groups
        if self.groups is None:
            return
        if self.model.k_vc:
            raise ValueError(
                "groups= cannot follow variance components. Leave it out, or pass a function that "
                "adds the random effects as the model."
            )
        require(self.groups, data.columns, "groups")
        self._check_labels()
        self.add_inputs([self.groups], data)
        self.categorical.add(self.groups)
        self.has_margins = False  # a random slope differs between rows
        self.effects = pd.DataFrame(self.fitted.random_effects).T
        self.terms = [self._trace(position, data) for position in range(self.model.k_re)]

    def _check_labels(self) -> None:
        labels = getattr(self.model.data, "frame", {}).get(self.groups)
        if labels is None or len(labels) != len(self.model.groups):
            return
        if not np.array_equal(labels, self.model.groups):
            raise ValueError(f"{self.name} was not grouped by {self.groups!r}. Name its groups.")

    def _trace(self, position: int, data: pd.DataFrame) -> Callable[[pd.DataFrame, Array], Array]:
        """Find a column of the random design: a constant, one of the main design, or an input."""
        values = self.model.exog_re[:, position]
        if np.ptp(values) == 0:
            return lambda frame, design: values[0]
        is_in_design = (values == self.model.exog.T).all(axis=1)
        if is_in_design.any():
            return lambda frame, design: design[:, is_in_design.argmax()]
        name = self.add_column(data, "exog_re", values, self.effects.columns[position])
        return lambda frame, design: floats(frame[name])

    def describe_response(self, data: pd.DataFrame) -> None:
        kind = Mixed if self.settings.groups is None else Statsmodels
        kind.describe_response(self, data)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        design = super().to_model_input(frame)
        if self.groups is None:
            return design
        codes = with_known_levels(frame[self.groups], self.effects.index.tolist()).codes
        effects = np.where(codes[:, None] < 0, np.nan, self.effects.to_numpy()[codes])
        parts = [term(frame, design) * effects[:, i] for i, term in enumerate(self.terms)]
        return np.column_stack([design, np.sum(parts, axis=0)])

    def call_predict(self, coefficients: Array, design: Array, **options: Any) -> Array:
        fixed, random = np.hsplit(design, [len(coefficients)])
        return super().call_predict(coefficients, fixed, **options) + random.sum(axis=1)

    def sensitivity(self) -> tuple[Model, float]:
        if self.groups is not None:
            raise ValueError(
                "se=True covers only the fixed effects. Draw the band in a layer of the model "
                "itself, without groups=."
            )
        return super().sensitivity()
