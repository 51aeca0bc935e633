"""The adapter for scikit-survival.

Its curves hold every training time for every row. To save memory, Cox models predict from their
baseline and forests from their leaves, if that matches the library on a few rows.
"""

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
from sksurv import ensemble, linear_model, meta
from sksurv.base import SurvivalAnalysisMixin
from sksurv.tree import SurvivalTree

from geom_ice._utils.columns import Array
from geom_ice.models import errors
from geom_ice.models.adapters.sklearn.estimator import ScikitLearn
from geom_ice.models.adapters.sklearn.steps import flatten
from geom_ice.models.adapters.sklearn.trees import as_float32, read_tree
from geom_ice.models.adapters.survival import describe_times, proportional_survival, step_values
from geom_ice.models.inputs import RecordedInputs
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, RISK_SCORE, SCORE, TIME, Quantity
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Ensemble

MAX_SURVIVAL_VALUES = 1_000_000  # rows x training times in one batch

COX_MODELS = (linear_model.CoxPHSurvivalAnalysis, linear_model.CoxnetSurvivalAnalysis)
FORESTS = (ensemble.RandomSurvivalForest, ensemble.ExtraSurvivalTrees, SurvivalTree)
BOOSTERS = (
    ensemble.GradientBoostingSurvivalAnalysis,
    ensemble.ComponentwiseGradientBoostingSurvivalAnalysis,
)


@register_model("sksurv")
class ScikitSurvival(ScikitLearn):
    """Predicts survival at `times=`, or else the estimator's `predict`, which is mostly a risk."""

    takes_times = True
    is_rowwise = True
    times: Array | None = None
    baseline: Array | None = None  # a Cox model's cumulative hazard at the times
    node_values: list[Array] | None = None  # a forest's (nodes, outputs) for each tree

    @classmethod
    def specialize(cls, fitted: Fitted) -> type[Model]:
        return Wrapper if _is_scorer(fitted) or isinstance(fitted, meta.Stacking) else cls

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        if _is_scorer(fitted):
            return ScikitLearn.recorded_inputs(fitted.estimator, data)
        names = getattr(fitted, "feature_names_in_", None)
        n_inputs = getattr(fitted, "n_features_in_", None)
        return RecordedInputs(None if names is None else list(names), n_inputs)

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        check_is_fitted(fitted, msg=str(errors.not_fitted(self.name)))
        if isinstance(_final_estimator(fitted), meta.EnsembleSelection):
            raise ValueError(
                "EnsembleSelection predicts a row's rank within its batch, so its curves would be "
                "wrong. Fit one of its base estimators, or combine them with Stacking."
            )
        super().describe(data)
        if self.settings.times is not None:
            self._describe_survival()
        # A subclass may predict differently, and a low-memory tree stores only its risk.
        if type(fitted) in FORESTS and not fitted.low_memory:
            self._describe_forest()
        elif type(fitted) is ensemble.GradientBoostingSurvivalAnalysis and fitted.loss == "coxph":
            self.n_trees = len(fitted.estimators_)

    def regression_quantity(self) -> Quantity:
        return _quantity_of(self.fitted)

    def _describe_survival(self) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "predict_survival_function"):
            raise errors.no_survival_function(self.name)
        (curve,) = self.try_call(fitted.predict_survival_function, self.fed_trial()[:1])
        self.knots = curve.x
        self.times = describe_times(self, follow_up=self.knots[-1])
        # Boosters have curves only with Cox's loss. A subclass may predict differently.
        if type(_final_estimator(fitted)) not in (*COX_MODELS, *BOOSTERS):
            return
        # Each row's cumulative hazard is stored as the baseline, `y`, and a factor. Its survival
        # is not used, as that rounds to 0 or 1 if an input is far from zero, like a year of birth.
        curves = fitted.predict_cumulative_hazard_function(self.fed_trial())
        hazards = step_values(curve.x, [row(curve.x) for row in curves], self.times, start=0)
        self.baseline = step_values(curve.x, [curves[0].y], self.times, start=0)
        if not _matches(self.predict_prepared(self.fed_trial(), None), np.exp(-hazards)):
            self.baseline = None

    def _describe_forest(self) -> None:
        expected = self.predict_prepared(self.fed_trial(), None)
        self.members = getattr(self.fitted, "estimators_", [self.fitted])
        self.node_values = [self._read_nodes(member) for member in self.members]
        self.n_trees = len(self.members)
        if not _matches(self.predict_prepared(self.fed_trial(), None), expected):
            self.node_values = None
            self.n_trees = 0

    def _read_nodes(self, member: Fitted) -> Array:
        hazard, survival = np.moveaxis(member.tree_.value, 2, 0)  # each is (nodes, knots)
        if self.times is None:
            return (hazard @ member.is_event_time_)[:, None]
        return step_values(self.knots, survival, self.times, start=1)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        if self.node_values is not None:
            leaves = self.fitted.apply(X if self.n_trees > 1 else as_float32(X))
            pairs = zip(self.node_values, leaves.reshape(X.shape[0], -1).T, strict=True)
            return self.from_margin(sum((values[leaf] for values, leaf in pairs), np.zeros(1)))
        if self.baseline is not None:
            return self.from_margin(self.fitted.predict(X)[:, None])
        if self.times is None:
            return super().predict_prepared(X, offset)
        batch_size = max(1, MAX_SURVIVAL_VALUES // len(self.knots))
        batches = []
        for start in range(0, X.shape[0], batch_size):
            curves = self.fitted.predict_survival_function(X[start : start + batch_size])
            survival = [curve.y for curve in curves]
            batches.append(step_values(self.knots, survival, self.times, start=1))
        return np.concatenate(batches)

    def trees(self) -> Ensemble:
        if not self.n_trees:
            return super().trees()
        if self.node_values is not None:
            trees = list(map(read_tree, self.members, self.node_values))
            return Ensemble(trees, np.zeros(len(self.outputs)), as_float32)
        rate = self.fitted.learning_rate
        members = self.fitted.estimators_[:, 0]
        trees = [read_tree(member, rate * member.tree_.value[:, 0]) for member in members]
        return Ensemble(trees, [0], as_float32)

    def from_margin(self, margin: Array) -> Array:
        if self.node_values is not None:
            return margin / self.n_trees
        return margin if self.baseline is None else proportional_survival(margin, self.baseline)


class Wrapper(ScikitSurvival):
    """A scorer or a stack. It may hold any estimator, so its batches are checked."""

    is_rowwise = False


def _is_scorer(estimator: Fitted) -> bool:
    """Whether it only changes another estimator's score, as `as_cumulative_dynamic_auc_scorer`."""
    return type(estimator).__module__ == "sksurv.metrics"


def _final_estimator(estimator: Fitted) -> Fitted:
    """Return the estimator whose predictions are passed on by any pipelines, scorers and stacks."""
    last = flatten(estimator)[-1]
    if _is_scorer(last):
        return _final_estimator(last.estimator_)
    if type(last) is meta.Stacking and not isinstance(last.final_estimator_, meta.MeanEstimator):
        return _final_estimator(last.final_estimator_)
    return last


def _quantity_of(estimator: Fitted) -> Quantity:
    """Return what an estimator's `predict` gives, going by its class and its parameters."""
    final = _final_estimator(estimator)
    if isinstance(final, linear_model.IPCRidge | meta.EnsembleSelectionRegressor):
        return TIME
    if isinstance(final, meta.Stacking):
        if not isinstance(final.final_estimator_, meta.MeanEstimator):  # a subclass
            return _quantity_of(final.final_estimator_)
        quantities = set(map(_quantity_of, final.estimators_))
        return quantities.pop() if len(quantities) == 1 else SCORE
    if isinstance(final, COX_MODELS):
        return LOG_RELATIVE_HAZARD
    if isinstance(final, BOOSTERS):
        return LOG_RELATIVE_HAZARD if final.loss == "coxph" else TIME
    if getattr(final, "rank_ratio", 1) < 1:  # a support vector machine that also regresses
        return TIME
    return RISK_SCORE if isinstance(final, SurvivalAnalysisMixin) else SCORE


def _matches(actual: Array, expected: Array) -> bool:
    return np.allclose(actual, expected, rtol=1e-9, atol=1e-12)
