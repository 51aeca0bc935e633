"""interpret's explainable boosting machines."""

import pandas as pd

from .model import Fitted, RecordedInputs
from .registry import register_model
from .sklearn import Estimator


@register_model("interpret")
class Explainable(Estimator):
    """It may treat numbers as levels, and makes up names for the columns of an array."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        names = getattr(fitted, "feature_names_in_", None)
        if names is None or list(names) == [f"feature_{i:04}" for i in range(len(names))]:
            return None, getattr(fitted, "n_features_in_", None)
        as_text = {str(name): name for name in data.columns}
        return [as_text.get(name, name) for name in names], len(names)

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        kinds = zip(self.inputs, getattr(self.fitted, "feature_types_in_", ()), strict=False)
        self.categorical = {name for name, kind in kinds if kind in ("nominal", "ordinal")}
