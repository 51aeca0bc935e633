"""pygam, which follows scikit-learn's conventions but for how it records its inputs."""

import pandas as pd

from .model import Fitted, RecordedInputs
from .registry import register_model
from .sklearn import Estimator


@register_model("pygam")
class Pygam(Estimator):
    """It keeps no names, only how many columns it was fitted on."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        return None, fitted.statistics_["m_features"]

    def describe(self, data: pd.DataFrame) -> None:
        if not hasattr(self.fitted, "coef_"):
            raise self.not_fitted()
        super().describe(data)
        self.is_rowwise = True
        factors = [
            term.feature
            for term in self.fitted.terms
            if getattr(term, "dtype", None) == "categorical"
        ]
        self.categorical = {self.inputs[position] for position in factors}
