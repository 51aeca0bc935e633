"""The adapter for lifelines' regressions: Cox, accelerated failure time and other models."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice.models import errors
from geom_ice.models.adapters.formulas import Formula, formulaic_columns, interaction_designs
from geom_ice.models.adapters.survival import (
    COX_RESPONSES,
    describe_times,
    proportional_survival,
    step_values,
    stratum_positions,
)
from geom_ice.models.inputs import trial_rows
from geom_ice.models.linear import STEP, Sensitivity
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.outputs import Quantity
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, NoShortcut, Structure

MEDIAN_TIME = Quantity("median survival time", limits=(0, np.inf))
FIT_ARGUMENTS = ("duration_col", "event_col", "entry_col", "weights_col", "strata", "formula")


@register_model("lifelines")
class Lifelines(Model):
    """Predicts survival at `times=`, or else a log relative hazard or a median time."""

    takes_times = True
    times: Array | None = None
    follow_ups: pd.Series | None = None  # by stratum

    def describe(self, data: pd.DataFrame) -> None:
        from lifelines.fitters import ParametericAFTRegressionFitter, RegressionFitter

        fitted = self.fitted
        if not isinstance(fitted, RegressionFitter):
            raise ValueError(f"{self.name} has no inputs. Fit a regression, such as CoxPHFitter.")
        if not hasattr(fitted, "regressors"):
            raise errors.not_fitted(self.name)
        self._describe_inputs(data)
        # A Cox model with a smooth baseline lacks this, and counts as a parametric one.
        self.is_cox = hasattr(fitted, "predict_log_partial_hazard")
        if self.settings.times is not None:
            self._describe_survival(data)
        elif self.is_cox:
            self.choose_response(COX_RESPONSES)
        elif isinstance(fitted, ParametericAFTRegressionFitter):
            self.choose_response({"prediction": MEDIAN_TIME})
        else:
            raise ValueError(f"{self.name} predicts whole curves. Choose from them with times=.")

    def _describe_inputs(self, data: pd.DataFrame) -> None:
        regressors = self.fitted.regressors
        names: list[Hashable] = []
        self.formulas: list[Formula] = []
        # Each parameter of the distribution has a list of columns or a formula.
        for mapping in regressors.mappings.values():
            if isinstance(mapping, list):
                names += [name for name in mapping if name != regressors.INTERCEPT_COL]
            else:
                names += formulaic_columns(mapping, data)
                self.formulas.append(Formula(mapping, data))
        strata = getattr(self.fitted, "strata", None)
        self.strata = [] if strata is None else as_list(strata)
        names = list(dict.fromkeys(names + self.strata))
        self.inputs = self.pick_inputs(data, names)
        if self.inputs != names:
            raise ValueError(f"{self.name} finds its columns by name. Leave out columns=.")
        self.categorical = set(self.strata).union(*(formula.levels for formula in self.formulas))
        self.is_rowwise = not any(formula.has_transforms for formula in self.formulas)
        self.can_be_pickled = not self.formulas
        if self.settings.times is None:  # strata change the baseline, but not the relative hazard
            self.ignored = set(self.strata)

    def _describe_survival(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "predict_survival_function"):
            raise errors.no_survival_function(self.name)
        ends = np.asarray(fitted.durations if hasattr(fitted, "durations") else fitted.timeline)
        # A Cox model keeps only the name of its entries.
        entries = getattr(fitted, "entry", bool(getattr(fitted, "entry_col", None)))
        self.times = times = describe_times(self, ends[np.isfinite(ends)].max(), entries)
        if self.is_cox and self.outputs[0].has_late_entry:
            raise ValueError(
                f"The baseline of {self.name} ignores entry_col, so its survival is wrong. Leave "
                "out times=, or fit statsmodels' PHReg: smf.phreg(..., entry=...)."
            )
        trial = self.to_model_input(trial_rows(data, self.inputs, 2))
        survival = self.try_call(lambda X: fitted.predict_survival_function(X, times=times), trial)
        if not np.array_equal(survival.index, times):
            raise ValueError(
                f"{self.name} ignores times=. Pass a function that reads its curves as the model."
            )
        if self.strata:
            # A Cox model's public `durations` have lost their strata.
            durations = fitted._predicted_partial_hazards_["T"] if self.is_cox else fitted.durations
            self.follow_ups = durations.groupby(level=self.strata, observed=True).max()
        if self.is_cox:
            hazards = fitted.baseline_cumulative_hazard_
            if self.follow_ups is not None:
                hazards = hazards[self.follow_ups.index]
            self.baselines = step_values(hazards.index, hazards.T, times, start=0)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        X = pd.DataFrame({name: frame[name].to_numpy() for name in self.inputs}, copy=False)
        for formula in self.formulas:
            X[formula.inputs] = formula.prepare(frame)
        return X

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        return _on_complete_rows(self._predict, X, len(self.outputs))

    def _predict(self, X: pd.DataFrame) -> Array:
        fitted = self.fitted
        if self.times is None:
            predict = fitted.predict_log_partial_hazard if self.is_cox else fitted.predict_median
            return predict(X)
        if self.follow_ups is not None:
            stratum_positions(self, X[self.strata], self.follow_ups)  # refuses a short follow-up
        if not self.is_cox:
            return self._survival(X, self.times)
        # lifelines interpolates between its knots, so it is asked only about knots.
        knots = fitted.baseline_cumulative_hazard_.index
        knots = np.unique(step_values(knots, knots, self.times, start=knots[0]))
        return step_values(knots, self._survival(X, knots), self.times, start=1)

    def _survival(self, X: pd.DataFrame, times: Array) -> Array:
        # A stratified model returns the rows in another order.
        return self.fitted.predict_survival_function(X, times=times)[X.index].to_numpy(float).T

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.times is None:
            raise NoShortcut("only survival at given times is computed from margins")
        if len(self.strata) > 1 and (swept is None or set(swept) & set(self.strata)):
            raise NoShortcut("a row's stratum depends on both the feature and another input")
        if self.strata and not self.is_cox:
            raise NoShortcut("each stratum has parameters of its own")
        margins = self._cox_margins if self.is_cox else self._parametric_margins
        return Additive(margins, interaction_designs(self.formulas, swept))

    def _cox_margins(self, X: ModelInput, offset: Array | None) -> Array:
        log_risks = _on_complete_rows(self.fitted.predict_log_partial_hazard, X, 1)
        if self.follow_ups is None:
            return log_risks
        positions = stratum_positions(self, X[self.strata], self.follow_ups)
        return np.column_stack([log_risks, positions])

    def _parametric_margins(self, X: ModelInput, offset: Array | None) -> Array:
        """Compute a margin for each parameter of the distribution."""
        fitted = self.fitted
        designs = fitted.regressors.transform_df(X).reindex(X.index)
        names = fitted.regressors.mappings
        return np.column_stack([np.dot(designs[name], fitted.params_[name]) for name in names])

    def from_margin(self, margin: Array) -> Array:
        if self.is_cox:
            return proportional_survival(margin, self.baselines)
        # Each margin is passed as a design of one column, whose coefficient is 1. If this private
        # method changes, the shortcut fails its check and is dropped.
        names = self.fitted.regressors.mappings
        designs = {name: margin[:, [position]] for position, name in enumerate(names)}
        ones = {name: np.ones(1) for name in names}
        return np.exp(-self.fitted._cumulative_hazard(ones, np.c_[self.times], designs)).T

    def sensitivity(self) -> tuple[Model, float]:
        fitted = self.fitted
        if not self.is_cox:
            return super().sensitivity()
        if self.times is not None:  # the covariance leaves out the baseline's uncertainty
            given = ((name, getattr(fitted, name, None)) for name in FIT_ARGUMENTS)
            listed = "".join(f", {k}={v!r}" for k, v in given if isinstance(v, str | list))
            raise errors.needs_refits(self.name, f"{type(fitted).__name__}().fit(rows{listed})")
        if np.any(fitted.penalizer):
            raise errors.penalized_fit(self.name)
        covariance = fitted.variance_matrix_.to_numpy()
        if not np.allclose(
            np.sqrt(np.diag(covariance)), fitted.standard_errors_, rtol=1e-6, atol=0
        ):
            raise ValueError(
                f"{self.name} keeps no covariance for robust or clustered errors. Pass "
                "model=bootstrap(fit, data, groups=...)."
            )
        return LogHazardSlopes(self, fitted.params_.to_numpy(), covariance), np.inf


class LogHazardSlopes(Sensitivity):
    """The gradients of a Cox model's log relative hazard, which is linear in its coefficients."""

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        cox = self.fitted.fitted

        def slopes(rows: pd.DataFrame) -> Array:
            design = cox.regressors.transform_df(rows)["beta_"].loc[rows.index, cox.params_.index]
            return design.to_numpy(float) @ np.transpose(self.steps) / STEP

        return _on_complete_rows(slopes, X, len(self.steps))


def _on_complete_rows(
    predict: Callable[[pd.DataFrame], Array], X: pd.DataFrame, n_columns: int
) -> Array:
    """Predict rows that are numbered from 0, with NaN for those that lack an input."""
    predicted = np.full((len(X), n_columns), np.nan)
    complete = X.dropna()
    if len(complete):
        predicted[complete.index] = np.asarray(predict(complete)).reshape(-1, n_columns)
    return predicted
