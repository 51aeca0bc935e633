"""scikit-survival. Its own survival functions hold every time for every row, so few are asked."""

from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.estimator import Estimator
from geom_ice.models.adapters.sklearn.trees import as_float32, read_tree
from geom_ice.models.adapters.survival import (
    baseline_hazards,
    describe_times,
    predict_in_pieces,
    proportional_survival,
)
from geom_ice.models.model import Fed, Fitted, RecordedInputs
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, RISK_SCORE, TIME, Quantity
from geom_ice.models.registry import register_model
from geom_ice.models.trees import Ensemble


@register_model("sksurv")
class ScikitSurvival(Estimator):
    """Without times, it gives `predict`: mostly a risk, which falls as the time rises."""

    takes_times = True
    is_rowwise = True

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        names = getattr(fitted, "feature_names_in_", None)
        return None if names is None else list(names), getattr(fitted, "n_features_in_", None)

    def describe(self, data: pd.DataFrame) -> None:
        from sklearn.utils.validation import check_is_fitted
        from sksurv.ensemble import ExtraSurvivalTrees, RandomSurvivalForest
        from sksurv.tree import SurvivalTree

        check_is_fitted(self.fitted, msg=str(self.not_fitted()))
        super().describe(data)
        self.baseline: Array | None = None
        if self.settings.times is not None:
            self._describe_survival()
        # A subclass may predict otherwise, and a tree of low memory has only its risk.
        kinds = (RandomSurvivalForest, ExtraSurvivalTrees, SurvivalTree)
        if type(self.fitted) in kinds and not self.fitted.low_memory:
            self.members = getattr(self.fitted, "estimators_", [self.fitted])
            self.leaves = [self._leaves_of(member) for member in self.members]
            self.n_trees, self.reading = len(self.members), self._from_leaves
        elif type(self.fitted).__name__ == "GradientBoostingSurvivalAnalysis":
            self.n_trees = len(self.fitted.estimators_) * (self.own_quantity() != TIME)

    def own_quantity(self) -> Quantity:
        from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

        fitted = self.fitted
        is_cox = isinstance(fitted, CoxPHSurvivalAnalysis | CoxnetSurvivalAnalysis)
        if is_cox or getattr(fitted, "loss", None) == "coxph":
            return LOG_RELATIVE_HAZARD
        # Its own concordance index reads this flag, to know which way predictions run.
        return RISK_SCORE if getattr(fitted, "_predict_risk_score", True) else TIME

    def _describe_survival(self) -> None:
        fitted, trial = self.fitted, self._fed_trial()
        if not hasattr(fitted, "predict_survival_function"):
            raise ValueError(f"{self.name} has no survival function. Leave out times=.")
        (curve,) = self.tried(fitted.predict_survival_function, trial[:1])
        times = describe_times(self, curve.x[-1])
        # The steps that its curves are on at those times; the first also holds before it starts.
        self.at = (np.searchsorted(curve.x, times, side="right") - 1).clip(0)
        self.reading = partial(predict_in_pieces, self._from_curves, n_times=len(curve.x))
        is_own = type(fitted).__module__.startswith("sksurv.")
        if is_own and self.own_quantity() == LOG_RELATIVE_HAZARD:
            self.baseline = baseline_hazards(fitted.predict(trial), self._from_curves(trial))
            self.reading = self._from_risks

    def _from_curves(self, fed: Fed) -> Array:
        return np.array([curve.y[self.at] for curve in self.fitted.predict_survival_function(fed)])

    def _from_risks(self, fed: Fed) -> Array:
        return self.from_margin(self.fitted.predict(fed))

    def _leaves_of(self, member: Fitted) -> Array:
        """Each node's part of the prediction. Trees hold (nodes, times, hazard and survival)."""
        held = member.tree_.value
        if self.settings.times is None:
            return (held[:, :, 0] @ member.is_event_time_)[:, None] / len(self.members)
        return held[:, self.at, 1] / len(self.members)

    def _from_leaves(self, fed: Fed) -> Array:
        found = self.fitted.apply(fed if len(self.members) > 1 else as_float32(fed))
        found = found.reshape(fed.shape[0], -1)
        total = np.zeros((len(found), len(self.outputs)))
        for leaves, reached in zip(self.leaves, found.T, strict=True):
            total += leaves[reached]
        return total

    def trees(self) -> Ensemble:
        if self.reading == self._from_leaves:
            trees = [read_tree(*pair) for pair in zip(self.members, self.leaves, strict=True)]
            return Ensemble(trees, np.zeros(len(self.outputs)), as_float32)
        if not self.n_trees:
            return super().trees()
        rate, members = self.fitted.learning_rate, self.fitted.estimators_[:, 0]
        trees = [read_tree(own, rate * own.tree_.value[:, 0]) for own in members]
        return Ensemble(trees, [0], as_float32)

    def from_margin(self, margin: Array) -> Array:
        return margin if self.baseline is None else proportional_survival(margin, self.baseline)
