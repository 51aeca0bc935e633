"""Adapters for the statsmodels results that need special handling, and the choice among them."""

from collections.abc import Hashable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice.models.adapters.formulas import Formula, spec_of
from geom_ice.models.adapters.statsmodels.mixed import BayesianMixed, LinearMixed
from geom_ice.models.adapters.statsmodels.results import Statsmodels
from geom_ice.models.adapters.statsmodels.survival import ProportionalHazards
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.registry import register_model


@register_model("statsmodels")
class AnyStatsmodels(Statsmodels):
    """Chooses the adapter by the result's model, because many kinds share a class of result."""

    @classmethod
    def specialize(cls, fitted: Fitted) -> type[Model]:
        for model_class in type(getattr(fitted, "model", None)).__mro__:
            if model_class.__name__ in ADAPTER_BY_MODEL:
                return ADAPTER_BY_MODEL[model_class.__name__]
        return Statsmodels


class PooledCoefficients(Model):
    """The pooled result of MICE, which has coefficients but no design."""

    def describe(self, data: pd.DataFrame) -> None:
        raise ValueError("A MICE result cannot predict. Pass model=pool(result).")


class TwoPartCounts(Statsmodels):
    """A count model with a second margin for its zeros. The combined mean has no link."""

    has_margins = False

    def detect_link(self) -> tuple[str | None, bool]:
        return None, False


class Hurdle(TwoPartCounts):
    """A hurdle model, whose two parts share one design and take no offset."""

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        self.takes_offset = False

    def read_design_names(self) -> list[str]:
        return list(pd.DataFrame(self.model.data.orig_exog).columns)  # fit() changes `exog_names`


class ZeroInflated(TwoPartCounts):
    """A zero-inflated model. It is fed the main design followed by that of the excess zeros."""

    def read_design_names(self) -> list[str]:
        return list(self.model.exog_names)[self.model.k_inflate :][: self.design_width]

    def describe_inputs(self, data: pd.DataFrame) -> None:
        super().describe_inputs(data)
        design = self.model.model_infl.data.orig_exog
        spec = spec_of(design)
        self.inflation_names = list(pd.DataFrame(design).columns)
        self.inflation_formula = None if spec is None else Formula(spec, self.training)
        if self.inflation_formula is None:
            self._trace_inflation_columns(data)
            return
        self.add_inputs(self.inflation_formula.inputs, data)
        self.categorical |= set(self.inflation_formula.levels)
        self.is_rowwise = False
        self.can_be_pickled = False

    def _trace_inflation_columns(self, data: pd.DataFrame) -> None:
        """Trace each column that is not constant to a column of the main design, or an input."""
        self.from_main_design: dict[int, int] = {}
        self.from_inputs: dict[int, Hashable] = {}
        for position, values in enumerate(self.model.exog_infl.T):
            if np.ptp(values) == 0:
                continue
            is_in_main_design = (values == self.model.exog.T).all(axis=1)
            if is_in_main_design.any():
                self.from_main_design[position] = is_in_main_design.argmax()
            else:
                name = self.inflation_names[position]
                self.from_inputs[position] = self.add_column(data, "exog_infl", values, name)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        main = super().to_model_input(frame)
        if self.inflation_formula is not None:
            return np.hstack([main, self.inflation_formula.design(frame, self.inflation_names)])
        inflation = np.tile(self.model.exog_infl[0].astype(float), (len(main), 1))
        inflation[:, list(self.from_main_design)] = main[:, list(self.from_main_design.values())]
        for position, name in self.from_inputs.items():
            inflation[:, position] = floats(frame[name])
        return np.hstack([main, inflation])

    def call_predict(self, coefficients: Array, design: Array, **options: Any) -> Array:
        # Its predict() temporarily changes `model_main`, so it is given a copy.
        model = copy(self.model)
        model.model_main = copy(model.model_main)
        main, inflation = np.hsplit(design, [len(self.design_names)])
        return model.predict(coefficients, main, inflation, **options)


class Gam(Statsmodels):
    """A GAM. It is fed the linear design followed by the basis of each smooth term."""

    def read_design_names(self) -> list[str]:
        return super().read_design_names()[: self.model.k_exog_linear]

    def design_source(self) -> tuple[Any, Any]:
        model = self.model
        spec = getattr(model, "model_spec_linear", getattr(model, "design_info_linear", None))
        return spec, model.data_linear

    def describe_inputs(self, data: pd.DataFrame) -> None:
        if self.design_names:  # it may have only smooth terms
            super().describe_inputs(data)
        terms = self.model.smoother
        self.smooth_inputs = [
            self.add_column(data, "its smoother's x", smoother.x, name)
            for name, smoother in zip(terms.variable_names, terms.smoothers, strict=True)
        ]

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        bases = []
        for name, smoother in zip(self.smooth_inputs, self.model.smoother.smoothers, strict=True):
            # Cells repeat their values, so each distinct value is transformed once. A missing
            # value has the code -1, and so gets the last row, which stays NaN.
            codes, distinct = pd.factorize(floats(frame[name]))
            basis = np.full((len(distinct) + 1, smoother.dim_basis), np.nan)
            if len(distinct):
                basis[:-1] = smoother.transform(distinct)
            bases.append(basis[codes])
        return np.hstack([super().to_model_input(frame), *bases])


ADAPTER_BY_MODEL: dict[str, type[Model]] = {
    "MixedLM": LinearMixed,
    "BinomialBayesMixedGLM": BayesianMixed,
    "PoissonBayesMixedGLM": BayesianMixed,
    "MICE": PooledCoefficients,
    "HurdleCountModel": Hurdle,
    "GenericZeroInflated": ZeroInflated,
    "GLMGam": Gam,
    "PHReg": ProportionalHazards,
}
