"""CatBoost: its classifier, its regressor and their base class."""

from typing import Any

import pandas as pd

from ..base.columns import Array, floats
from .booster import Booster, with_offset
from .model import Fed
from .registry import register_model

LINKS = {
    **dict.fromkeys(["Logloss", "CrossEntropy", "MultiLogloss", "MultiCrossEntropy"], "logit"),
    **dict.fromkeys(["Poisson", "Tweedie"], "log"),
    "MultiClass": "softmax",
    "MultiClassOneVsAll": None,
}


@register_model("catboost")
class CatBoost(Booster):
    """Always names the prediction type, because its default differs between the classes."""

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not fitted.is_fitted():
            raise self.not_fitted()
        stored = fitted.feature_names_
        as_text = {str(name): name for name in data.columns}
        unnamed = stored == [str(i) for i in range(len(stored))] and not set(stored) <= set(as_text)
        names = None if unnamed else [as_text.get(name, name) for name in stored]
        self.inputs = self.pick_inputs(data, names, len(stored))
        self.categorical = {self.inputs[i] for i in fitted.get_cat_feature_indices()}

        loss = fitted.get_all_params()["loss_function"].split(":")[0]
        link = LINKS.get(loss, "identity")
        classes = None
        if link not in ("identity", "log"):
            classes = fitted.classes_ if len(fitted.classes_) else [0, 1]
        self.kind = {"identity": "RawFormulaVal", "log": "Exponent"}.get(link or "", "Probability")
        if loss == "RMSEWithUncertainty":  # its second output is a variance
            self.kind, link = loss, None
        if loss in ("Logloss", "CrossEntropy") and hasattr(fitted, "get_probability_threshold"):
            self.threshold = fitted.get_probability_threshold()
        width = self.margin(self.feed(data.head(1)), None).shape[1]
        self.describe_outputs(link, classes, width)

    def feed(self, frame: pd.DataFrame) -> Fed:
        pairs = zip(self.fitted.feature_names_, self.inputs, strict=True)
        return pd.DataFrame({label: self._column(frame[name]) for label, name in pairs}, copy=False)

    def _column(self, column: pd.Series) -> Any:
        if column.name not in self.categorical:
            return floats(column) if column.dtype.kind in "biuf" else column.array
        if column.isna().any():
            raise ValueError(
                f"CatBoost takes no missing values in the category {column.name!r}. Fill them "
                "as in training."
            )
        # Levels are matched as text, in which neither 1.0 nor True is 1.
        codes, levels = pd.factorize(column)
        text = [
            str(int(v) if isinstance(v, float | bool) and v % 1 == 0 else v)
            for v in levels.tolist()
        ]
        return pd.Categorical(text).take(codes)

    def native(self, fed: Fed) -> Any:
        return self.fitted.predict(fed, prediction_type=self.kind)

    def margin(self, fed: Fed, offset: Array | None) -> Any:
        return with_offset(self.fitted.predict(fed, prediction_type="RawFormulaVal"), offset)
