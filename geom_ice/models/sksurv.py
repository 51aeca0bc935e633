"""scikit-survival, whose `predict` is mostly a risk, and so falls as the time rises."""

import pandas as pd

from .model import Fitted, RecordedInputs
from .outputs import LOG_RELATIVE_HAZARD, RISK_SCORE, TIME, Quantity
from .registry import register_model
from .sklearn import Estimator


@register_model("sksurv")
class ScikitSurvival(Estimator):
    """Names the risk for what it is."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        names = getattr(fitted, "feature_names_in_", None)
        return None if names is None else list(names), getattr(fitted, "n_features_in_", None)

    def own_quantity(self) -> Quantity:
        from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

        fitted = self.fitted
        is_cox = isinstance(fitted, CoxPHSurvivalAnalysis | CoxnetSurvivalAnalysis)
        if is_cox or getattr(fitted, "loss", None) == "coxph":
            return LOG_RELATIVE_HAZARD
        # Its own concordance index reads this flag, to know which way predictions run.
        return RISK_SCORE if getattr(fitted, "_predict_risk_score", True) else TIME
