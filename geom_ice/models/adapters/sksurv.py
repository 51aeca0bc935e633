"""The adapter for scikit-survival.

Its survival functions hold every training time for every row. To save memory, they are bypassed
for Cox models and forests, and are otherwise requested in small batches.
"""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models import errors
from geom_ice.models.adapters.sklearn.estimator import Estimator
from geom_ice.models.adapters.sklearn.trees import as_float32, read_tree
from geom_ice.models.adapters.survival import describe_times, proportional_survival
from geom_ice.models.inputs import RecordedInputs
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, RISK_SCORE, TIME, Quantity
from geom_ice.models.registry import register_model
from geom_ice.models.trees import Ensemble

MAX_SURVIVAL_VALUES = 1_000_000  # rows x training times in one batch


@register_model("sksurv")
class ScikitSurvival(Estimator):
    """Predicts survival at `times=`, or else the estimator's `predict`, which is mostly a risk."""

    takes_times = True
    is_rowwise = True

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        names = getattr(fitted, "feature_names_in_", None)
        n_inputs = getattr(fitted, "n_features_in_", None)
        return RecordedInputs(None if names is None else list(names), n_inputs)

    def describe(self, data: pd.DataFrame) -> None:
        from sklearn.utils.validation import check_is_fitted
        from sksurv.ensemble import ExtraSurvivalTrees, RandomSurvivalForest
        from sksurv.tree import SurvivalTree

        fitted = self.fitted
        check_is_fitted(fitted, msg=str(errors.not_fitted(self.name)))
        super().describe(data)
        self.baseline: Array | None = None
        if self.settings.times is not None:
            self._describe_survival()

        # A subclass may predict differently, and a low-memory tree stores only its risk.
        forests = (RandomSurvivalForest, ExtraSurvivalTrees, SurvivalTree)
        self.is_forest = type(fitted) in forests and not fitted.low_memory
        is_boosting = type(fitted).__name__ == "GradientBoostingSurvivalAnalysis"
        if self.is_forest:
            self.members = getattr(fitted, "estimators_", [fitted])
            self.node_values = [self._node_values(member) for member in self.members]
            self.n_trees = len(self.members)
        elif is_boosting and self.regression_quantity() != TIME:
            self.n_trees = len(fitted.estimators_)

    def regression_quantity(self) -> Quantity:
        from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

        fitted = self.fitted
        is_cox = isinstance(fitted, CoxPHSurvivalAnalysis | CoxnetSurvivalAnalysis)
        if is_cox or getattr(fitted, "loss", None) == "coxph":
            return LOG_RELATIVE_HAZARD
        # The library's concordance index reads this flag to tell a risk from a time.
        return RISK_SCORE if getattr(fitted, "_predict_risk_score", True) else TIME

    def _describe_survival(self) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "predict_survival_function"):
            raise errors.no_survival_function(self.name)
        trial = self.fed_trial()
        (curve,) = self.try_call(fitted.predict_survival_function, trial[:1])
        times = describe_times(self, follow_up=curve.x[-1])
        # The step that a curve is on at each time. The first step also holds before it starts.
        self.time_positions = (np.searchsorted(curve.x, times, side="right") - 1).clip(0)
        self.batch_size = max(1, MAX_SURVIVAL_VALUES // len(curve.x))
        is_subclass = not type(fitted).__module__.startswith("sksurv.")
        if self.regression_quantity() == LOG_RELATIVE_HAZARD and not is_subclass:
            self.baseline = _recover_baseline(fitted.predict(trial), self._from_curves(trial))

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        if self.is_forest:
            return self._from_leaves(X)
        if self.baseline is not None:
            return self.from_margin(self.fitted.predict(X))
        if self.settings.times is not None:
            return self._from_curves(X)
        return super().predict_prepared(X, offset)

    def _from_curves(self, X: ModelInput) -> Array:
        survival = []
        for start in range(0, X.shape[0], self.batch_size):
            curves = self.fitted.predict_survival_function(X[start : start + self.batch_size])
            survival += [curve.y[self.time_positions] for curve in curves]
        return np.array(survival)

    def _node_values(self, member: Fitted) -> Array:
        """Return what each node of a tree adds to the forest's (nodes, outputs) prediction."""
        hazard, survival = np.moveaxis(member.tree_.value, 2, 0)  # each is (nodes, times)
        if self.settings.times is None:
            return (hazard @ member.is_event_time_)[:, None] / len(self.members)
        return survival[:, self.time_positions] / len(self.members)

    def _from_leaves(self, X: ModelInput) -> Array:
        leaves = self.fitted.apply(X if len(self.members) > 1 else as_float32(X))
        leaves = leaves.reshape(X.shape[0], -1)
        total = np.zeros((len(leaves), len(self.outputs)))
        for values, leaf in zip(self.node_values, leaves.T, strict=True):
            total += values[leaf]
        return total

    def trees(self) -> Ensemble:
        if not self.n_trees:
            return super().trees()
        if self.is_forest:
            trees = list(map(read_tree, self.members, self.node_values))
            return Ensemble(trees, np.zeros(len(self.outputs)), as_float32)
        rate = self.fitted.learning_rate
        members = self.fitted.estimators_[:, 0]
        trees = [read_tree(member, rate * member.tree_.value[:, 0]) for member in members]
        return Ensemble(trees, [0], as_float32)

    def from_margin(self, margin: Array) -> Array:
        return margin if self.baseline is None else proportional_survival(margin, self.baseline)


def _recover_baseline(log_risks: Array, survival: Array) -> Array:
    """Recover the cumulative baseline hazard at each time from a few rows' predictions.

    Each time is read from the row whose survival is nearest a half, which loses the fewest digits.
    """
    rows = np.abs(survival - 0.5).argmin(axis=0)
    with np.errstate(divide="ignore"):
        return -np.log(survival[rows, np.arange(len(rows))]) * np.exp(-log_risks[rows])
