"""The kinds of statsmodels result whose predictions need more than one design matrix."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, level_codes
from geom_ice.models.adapters.formulas import Formula, spec_of
from geom_ice.models.adapters.statsmodels.results import Statsmodels
from geom_ice.models.adapters.survival import describe_times, proportional_survival, strata_of
from geom_ice.models.model import Fed, Fitted, Model
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, PREDICTION, Output, Quantity
from geom_ice.models.registry import register_model


@register_model("statsmodels")
class AnyStatsmodels(Statsmodels):
    """Results of many kinds share a class, so their model tells them apart."""

    @classmethod
    def suited_to(cls, fitted: Fitted) -> type[Model]:
        names = (own.__name__ for own in type(getattr(fitted, "model", None)).__mro__)
        return next((KINDS[name] for name in names if name in KINDS), Statsmodels)


class Beta(Statsmodels):
    """Its mean does not depend on the design of its precision."""

    def mean_quantity(self) -> Quantity:
        return replace(PREDICTION, limits=(0, 1))


class TwoParts(Statsmodels):
    """A count model with a second predictor, for its zeros. Their combined mean has no link."""

    has_margins = False

    def find_link(self) -> tuple[str | None, bool]:
        return None, False


class Hurdle(TwoParts):
    """The parts share one design, and take no offset."""

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        self.takes_offset = False

    def column_names(self) -> list[str]:
        return list(pd.DataFrame(self.model.data.orig_exog).columns)  # fitting renames the others


class ZeroInflated(TwoParts):
    """The design of the excess zeros follows the main one, in the same array."""

    def column_names(self) -> list[str]:
        start = self.model.k_inflate
        return list(self.model.exog_names)[start : start + self.count_columns()]

    def find_inputs(self, data: pd.DataFrame) -> None:
        super().find_inputs(data)
        given = self.model.model_infl.data.orig_exog
        spec = spec_of(given)
        self.inflation = None if spec is None else Formula(spec, self.training)
        self.inflation_names = list(pd.DataFrame(given).columns)
        if self.inflation:
            self.add_inputs(self.inflation.inputs, data)
            self.categorical |= set(self.inflation.levels)
            self.is_rowwise = self.can_be_pickled = False
            return
        # For each column: a constant, a position in the main design, or the name of an input.
        self.sources: list[tuple[str, Any]] = []
        for name, values in zip(self.inflation_names, self.model.exog_infl.T, strict=True):
            same = np.flatnonzero((values == self.model.exog.T).all(axis=1))
            if np.ptp(values) == 0:
                self.sources.append(("constant", values[0]))
            elif len(same):
                self.sources.append(("design", same[0]))
            else:
                name = self.column_holding(values, data, name, "exog_infl")
                self.sources.append(("input", name))
                self.add_inputs([name], data)

    def feed(self, frame: pd.DataFrame) -> Fed:
        main = super().feed(frame)
        if self.inflation:
            return np.hstack([main, self.inflation.design(frame, self.inflation_names)])
        columns = [
            np.full(len(main), key)
            if kind == "constant"
            else main[:, key]
            if kind == "design"
            else floats(frame[key])
            for kind, key in self.sources
        ]
        return np.column_stack([main, *columns])

    def call(self, params: Array, design: Array, **options: Any) -> Array:
        model, width = copy(self.model), len(self.design_names)
        model.model_main = copy(model.model_main)  # which its predict changes for a while
        return model.predict(params, design[:, :width], design[:, width:], **options)


class Smooth(Statsmodels):
    """A GAM: the bases of its smooth terms follow its linear design."""

    def count_columns(self) -> int:
        return self.model.k_exog_linear

    def design_source(self) -> tuple[Any, Any]:
        model = self.model
        spec = getattr(model, "model_spec_linear", getattr(model, "design_info_linear", None))
        return spec, model.data_linear

    def find_inputs(self, data: pd.DataFrame) -> None:
        self.formula, self.design_inputs, self.constant = None, [], None
        if self.design_names:
            super().find_inputs(data)
        smoother = self.model.smoother
        self.smoothed = [
            self.column_holding(own.x, data, name, "its smoother's x")
            for name, own in zip(smoother.variable_names, smoother.smoothers, strict=True)
        ]
        self.add_inputs(self.smoothed, data)

    def feed(self, frame: pd.DataFrame) -> Fed:
        bases = []
        for name, smoother in zip(self.smoothed, self.model.smoother.smoothers, strict=True):
            codes, distinct = pd.factorize(floats(frame[name]))  # a grid repeats its values
            basis = np.full((len(distinct) + 1, smoother.dim_basis), np.nan)
            if len(distinct):
                basis[:-1] = smoother.transform(distinct)
            bases.append(basis[codes])
        return np.hstack([super().feed(frame), *bases])


class ProportionalHazards(Statsmodels):
    """With times, the number of each row's stratum follows the design."""

    takes_times = True

    def describe_outputs(self, data: pd.DataFrame) -> None:
        model, self.link, self.baselines = self.model, "identity", None
        self.stratum: Hashable = None
        if self.settings.times is None:
            self.outputs = [Output()]
            self.choose_response({"prediction": LOG_RELATIVE_HAZARD, "link": LOG_RELATIVE_HAZARD})
            return
        times = describe_times(self, model.endog.max())
        by_stratum = model.baseline_cumulative_hazard_function(self.params)
        self.strata = pd.Series(list(by_stratum))
        self.baselines = np.array([*(own(times) for own in by_stratum.values()), times * np.nan])
        if model.strata is not None:
            self.stratum = self.column_holding(model.strata, data, None, "strata")
            self.add_inputs([self.stratum], data)
            self.categorical.add(self.stratum)

    def feed(self, frame: pd.DataFrame) -> Fed:
        design = super().feed(frame)
        if self.stratum is None:
            return design
        return np.column_stack([design, level_codes(frame[self.stratum], self.strata)])

    def call(self, params: Array, design: Array, **options: Any) -> Array:
        log_risks = design[:, : len(params)] @ params + options.get("offset", 0)
        if self.baselines is None:
            return log_risks
        strata = 0 if self.stratum is None else strata_of(design[:, -1])
        return proportional_survival(log_risks, self.baselines[strata])

    def sensitivity(self) -> tuple[Model, float]:
        # Its covariance leaves out the uncertainty of the baseline hazard.
        return super().sensitivity() if self.baselines is None else Model.sensitivity(self)


KINDS: dict[str, type[Model]] = {
    "BetaModel": Beta,
    "HurdleCountModel": Hurdle,
    "GenericZeroInflated": ZeroInflated,
    "GLMGam": Smooth,
    "PHReg": ProportionalHazards,
}
