"""lifelines' regressions: Cox models, accelerated failure times and other parametric ones."""

from collections.abc import Callable, Hashable, Sequence
from typing import cast

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice.models.adapters.formulas import Formula, columns_read, crossed_designs
from geom_ice.models.adapters.survival import (
    MEDIAN_TIME,
    describe_times,
    proportional_survival,
    strata_of,
)
from geom_ice.models.model import Fed, Model, NoShortcut
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, Structure


@register_model("lifelines")
class Lifelines(Model):
    """Its results may lack rows or have them in another order, so they are read by label."""

    takes_times = True

    def describe(self, data: pd.DataFrame) -> None:
        from lifelines.fitters import ParametericAFTRegressionFitter, RegressionFitter

        fitted = self.fitted
        if not isinstance(fitted, RegressionFitter):
            raise ValueError(f"{self.name} has no inputs. Fit a regression, such as CoxPHFitter.")
        if not hasattr(fitted, "regressors"):
            raise self.not_fitted()
        self._find_inputs(data)
        self.times: Array | None = None
        if self.settings.times is not None:
            self._describe_survival(data)
        elif hasattr(fitted, "predict_log_partial_hazard"):
            self.own_prediction = fitted.predict_log_partial_hazard
            self.choose_response({"prediction": LOG_RELATIVE_HAZARD, "link": LOG_RELATIVE_HAZARD})
        elif isinstance(fitted, ParametericAFTRegressionFitter):
            self.own_prediction = fitted.predict_median
            self.choose_response({"prediction": MEDIAN_TIME})
        else:
            raise ValueError(f"{self.name} predicts whole curves. Choose from them with times=.")

    def _find_inputs(self, data: pd.DataFrame) -> None:
        regressors, names = self.fitted.regressors, list[Hashable]()
        self.formulas: list[Formula] = []
        for given in regressors.mappings.values():
            if isinstance(given, list):
                names += [name for name in given if name != regressors.INTERCEPT_COL]
            else:
                names += columns_read(given, data)
                self.formulas.append(Formula(given, data))
        strata = getattr(self.fitted, "strata", None)
        self.strata = [] if strata is None else as_list(strata)
        names = list(dict.fromkeys(names + self.strata))
        self.inputs = self.pick_inputs(data, names)
        if self.inputs != names:
            raise ValueError(f"{self.name} finds its columns by name. Leave out columns=.")
        self.categorical = {*self.strata, *(name for own in self.formulas for name in own.levels)}
        self.is_rowwise = all(own.computes_nothing for own in self.formulas)
        self.can_be_pickled = not self.formulas
        if self.settings.times is None:  # strata have baselines of their own, but one risk
            self.ignored = set(self.strata)

    def _describe_survival(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "predict_survival_function"):
            raise ValueError(f"{self.name} has no survival function. Leave out times=.")
        ends = np.asarray(fitted.durations if hasattr(fitted, "durations") else fitted.timeline)
        self.times = times = describe_times(self, ends[np.isfinite(ends)].max())
        curves = self.tried(self._curves, self.feed(self.trial_rows(data, 2)))
        if not np.array_equal(curves.index, times):
            raise ValueError(
                f"{self.name} ignores times=. Pass a function that reads its curves as the model."
            )

    def feed(self, frame: pd.DataFrame) -> Fed:
        plain = pd.DataFrame({name: frame[name].to_numpy() for name in self.inputs}, copy=False)
        for formula in self.formulas:
            plain[formula.inputs] = formula.plain(frame)
        return plain

    def _curves(self, fed: Fed) -> pd.DataFrame:
        return self.fitted.predict_survival_function(fed, times=self.times)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        complete = fed.dropna()
        predicted = np.full((len(fed), len(self.outputs)), np.nan)
        if len(complete):
            own = self.own_prediction(complete) if self.times is None else self._curves(complete).T
            predicted[own.index.to_numpy(int)] = own.to_numpy(float).reshape(len(own), -1)
        return predicted

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Fed], Model]:
        if self.times is None:
            raise NoShortcut("only survival at given times is computed from the design")
        on_design = OnDesign(self, pd.DataFrame(), self.settings)
        return on_design.feed, on_design

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        on_design = cast(OnDesign, self.stages(swept or ())[1])
        return Additive(on_design.margins, crossed_designs(self.formulas, swept))


class OnDesign(Model):
    """Survival from the design matrix, without the frames that lifelines builds for every cell.

    It reads the fitter's insides. Like any shortcut, it is dropped unless it matches the fitter.
    """

    fitted: Lifelines

    def describe(self, data: pd.DataFrame) -> None:
        model, fitter = self.fitted, self.fitted.fitted
        self.outputs, self.times, self.baselines = model.outputs, np.asarray(model.times), None
        names = list(fitter.regressors.keys())
        if not hasattr(fitter, "predict_log_partial_hazard"):
            self.params = {name: fitter.params_.loc[name].to_numpy() for name in names}
            return
        self.params, hazards = (
            {names[0]: fitter.params_.to_numpy()},
            fitter.baseline_cumulative_hazard_,
        )
        at_mean = np.exp(fitter._norm_mean.to_numpy() @ self.params[names[0]])
        by_stratum = [np.interp(self.times, hazards.index, own) for _, own in hazards.items()]
        self.baselines = np.array([*by_stratum, self.times * np.nan]) / at_mean
        self.strata = hazards.columns

    def feed(self, frame: pd.DataFrame) -> Fed:
        """The design, and last the number of each row's stratum."""
        model = self.fitted
        plain = model.feed(frame)
        design = model.fitted.regressors.transform_df(plain).reindex(plain.index).to_numpy(float)
        strata = np.zeros(len(plain))
        if model.strata and self.baselines is not None:
            strata = self.strata.get_indexer(plain.set_index(model.strata).index)
        return np.column_stack([design, strata])

    def margins(self, fed: Fed, offset: Array | None) -> Array:
        """A linear predictor for each of the fitter's parameters, and last the stratum."""
        ends = np.cumsum([len(own) for own in self.params.values()])
        *designs, strata = np.split(fed, ends, axis=1)
        return np.column_stack([*map(np.matmul, designs, self.params.values()), strata])

    def from_margin(self, margin: Array) -> Array:
        if self.baselines is not None:
            return proportional_survival(margin[:, 0], self.baselines[strata_of(margin[:, -1])])
        sums = {name: margin[:, [position]] for position, name in enumerate(self.params)}
        ones = {name: np.ones(1) for name in sums}
        return np.exp(-self.fitted.fitted._cumulative_hazard(ones, self.times[:, None], sums)).T

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        return self.from_margin(self.margins(fed, offset))
