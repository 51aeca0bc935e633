"""The adapter for lifelines' regressions: Cox, accelerated failure time and other models."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice.models import errors
from geom_ice.models.adapters.formulas import Formula, formulaic_columns, interaction_designs
from geom_ice.models.adapters.survival import COX_RESPONSES, describe_times, stratified_survival
from geom_ice.models.inputs import trial_rows
from geom_ice.models.model import Model, ModelInput, NoShortcut
from geom_ice.models.outputs import Quantity
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, Structure

MEDIAN_TIME = Quantity("median survival time", limits=(0, np.inf))


@register_model("lifelines")
class Lifelines(Model):
    """Predicts survival at `times=`, or else a log relative hazard or a median time."""

    takes_times = True

    def describe(self, data: pd.DataFrame) -> None:
        from lifelines.fitters import ParametericAFTRegressionFitter, RegressionFitter

        fitted = self.fitted
        if not isinstance(fitted, RegressionFitter):
            raise ValueError(f"{self.name} has no inputs. Fit a regression, such as CoxPHFitter.")
        if not hasattr(fitted, "regressors"):
            raise errors.not_fitted(self.name)
        self._describe_inputs(data)
        self.is_cox = hasattr(fitted, "predict_log_partial_hazard")
        self.times: Array | None = None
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
        self.times = describe_times(self, follow_up=ends[np.isfinite(ends)].max())
        survival = self.try_call(
            self._predict, self.to_model_input(trial_rows(data, self.inputs, 2))
        )
        if not np.array_equal(survival.columns, self.times):
            raise ValueError(
                f"{self.name} ignores times=. Pass a function that reads its curves as the model."
            )

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        X = pd.DataFrame({name: frame[name].to_numpy() for name in self.inputs}, copy=False)
        for formula in self.formulas:
            X[formula.inputs] = formula.prepare(frame)
        return X

    def _predict(self, X: ModelInput) -> pd.DataFrame:
        if self.times is not None:
            return self.fitted.predict_survival_function(X, times=self.times).T
        if self.is_cox:
            return self.fitted.predict_log_partial_hazard(X)
        return self.fitted.predict_median(X)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        predicted = np.full((len(X), len(self.outputs)), np.nan)
        complete = X.dropna()
        if len(complete):
            # A stratified model returns its rows in another order, so they are placed by label.
            result = self._predict(complete)
            predicted[result.index.to_numpy(int)] = result.to_numpy(float).reshape(len(result), -1)
        return predicted

    def _from_design(self) -> "SurvivalFromDesign":
        if self.times is None:
            raise NoShortcut("only survival at given times is computed from the design")
        return SurvivalFromDesign(self, pd.DataFrame(), self.settings)

    def stages(
        self, swept: Sequence[Hashable]
    ) -> tuple[Callable[[pd.DataFrame], ModelInput], Model]:
        final = self._from_design()
        return final.to_model_input, final

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        return Additive(self._from_design().margins, interaction_designs(self.formulas, swept))


class SurvivalFromDesign(Model):
    """Computes survival from the design matrix, without lifelines' frame for every cell.

    It reads the fitter's private attributes. Like any shortcut, it is used only if it matches the
    fitter's own predictions.
    """

    fitted: Lifelines

    def describe(self, data: pd.DataFrame) -> None:
        model = self.fitted
        self.fitter = fitter = model.fitted
        self.outputs = model.outputs
        self.times = np.asarray(model.times)
        parameters = list(fitter.regressors.keys())
        if not model.is_cox:
            self.coefficients = {name: fitter.params_.loc[name].to_numpy() for name in parameters}
            return
        coefficients = fitter.params_.to_numpy()
        self.coefficients = {parameters[0]: coefficients}
        hazards = fitter.baseline_cumulative_hazard_
        self.strata = hazards.columns
        by_stratum = [np.interp(self.times, hazards.index, hazard) for _, hazard in hazards.items()]
        # lifelines' baseline is for a row at the training means, and ours for a row of zeros.
        self.baselines = np.array(by_stratum) / np.exp(fitter._norm_mean.to_numpy() @ coefficients)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        """Return the design, with the position of each row's stratum as a last column."""
        model = self.fitted
        inputs = model.to_model_input(frame)
        design = self.fitter.regressors.transform_df(inputs).reindex(inputs.index).to_numpy(float)
        strata = np.zeros(len(inputs))
        if model.strata and model.is_cox:
            strata = self.strata.get_indexer(inputs.set_index(model.strata).index)
        return np.column_stack([design, strata])

    def margins(self, X: ModelInput, offset: Array | None) -> Array:
        """Compute a margin for each parameter of the distribution, and pass on the stratum."""
        coefficients = list(self.coefficients.values())
        *designs, strata = np.split(X, np.cumsum([*map(len, coefficients)]), axis=1)
        return np.column_stack([*map(np.matmul, designs, coefficients), strata])

    def from_margin(self, margin: Array) -> Array:
        if self.fitted.is_cox:
            return stratified_survival(margin[:, 0], self.baselines, margin[:, -1])
        # Each margin is passed as a design of one column, whose coefficient is 1.
        designs = {name: margin[:, [position]] for position, name in enumerate(self.coefficients)}
        ones = {name: np.ones(1) for name in designs}
        return np.exp(-self.fitter._cumulative_hazard(ones, self.times[:, None], designs)).T

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        return self.from_margin(self.margins(X, offset))
