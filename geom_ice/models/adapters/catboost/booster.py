"""CatBoost: its classifier, regressor and ranker, and their base class."""

import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats
from geom_ice.models.adapters.boosters import MarginModel, with_offset
from geom_ice.models.adapters.catboost.ctr import Tangles, read_tangles, tangled_codes
from geom_ice.models.model import Fed, Fitted, NoShortcut, RecordedInputs
from geom_ice.models.outputs import EXPECTILE, LOG_RELATIVE_HAZARD, PREDICTION, SCORE, Quantity
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Structure, Tables

LINKS = {
    **dict.fromkeys(["Logloss", "CrossEntropy", "Focal"], "logit"),
    **dict.fromkeys(["MultiLogloss", "MultiCrossEntropy"], "logit"),
    **dict.fromkeys(["Poisson", "Tweedie"], "log"),
    **dict.fromkeys(["RMSE", "MAE", "MAPE", "Huber", "Lq", "LogCosh"], "identity"),
    **dict.fromkeys(["MultiRMSE", "MultiRMSEWithMissingValues"], "identity"),
    **dict.fromkeys(["Quantile", "MultiQuantile", "Expectile", "Cox", "SurvivalAft"], "identity"),
    "MultiClass": "softmax",
}
QUANTITIES = {
    "Cox": LOG_RELATIVE_HAZARD,
    "SurvivalAft": Quantity("log of predicted time", scale="link"),
    "Expectile": EXPECTILE,
    "RMSEWithUncertainty": PREDICTION,
}


@register_model("catboost")
class CatBoost(MarginModel):
    """Always names the prediction type, because its default differs between the classes."""

    OFFSET_NAME = "a baseline"

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        stored = fitted.feature_names_
        as_text: dict[str, Hashable] = {str(name): name for name in data.columns}
        unnamed = stored == [str(i) for i in range(len(stored))] and not set(stored) <= set(as_text)
        return None if unnamed else [as_text.get(name, name) for name in stored], len(stored)

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not fitted.is_fitted():
            raise self.not_fitted()
        self.inputs = self.pick_inputs(data, *self.recorded_inputs(fitted, data))
        self.categorical = {self.inputs[i] for i in fitted.get_cat_feature_indices()}

        self.params: dict[str, Any] = {}
        with suppress(sys.modules["catboost"].CatBoostError):  # a sum of models has none
            self.params = fitted.get_all_params()
        self.loss, _, options = self.params.get("loss_function", "").partition(":")
        link, classes = LINKS.get(self.loss), None
        if link in ("logit", "softmax") or (link is None and len(fitted.classes_)):
            classes = fitted.classes_ if len(fitted.classes_) else [0, 1]
        if link is None and not hasattr(fitted, "predict_proba") and "OneVsAll" not in self.loss:
            classes = None  # nothing says how its scores become probabilities
        self.kind = "Exponent" if link == "log" else "RawFormulaVal"
        if classes is not None:
            self.kind = "Probability"
        elif self.loss == "RMSEWithUncertainty":  # its second output is a variance
            self.kind = self.loss
        if link == "logit" and hasattr(fitted, "get_probability_threshold"):
            self.threshold = fitted.get_probability_threshold()
        width = with_offset(self.margin(self.feed(self.trial_rows(data, 1)), None), None).shape[1]
        quantity = QUANTITIES.get(self.loss, SCORE if link is None else PREDICTION)
        self.describe_outputs(link, classes, width, quantity, self._quantiles(options))

    def _quantiles(self, options: str) -> list[float]:
        if self.loss not in ("Quantile", "MultiQuantile"):
            return []
        given = dict(option.split("=") for option in options.split(";") if option)
        return [float(alpha) for alpha in given.get("alpha", "0.5").split(",")]

    def shows_offset(self) -> bool:
        """A baseline turns off starting from the average. So does going on from another model."""
        turned_off = self.params.get("boost_from_average") is False
        by_user = "boost_from_average" in self.fitted.get_params()
        is_default_on = self.loss in ("RMSE", "MAE", "Quantile")
        return (
            is_default_on and turned_off and not by_user and not self.fitted.get_scale_and_bias()[1]
        )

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

    def _predict(self, fed: Fed, kind: str) -> ArrayLike:
        # The base class's method, because the ranker's takes no prediction type.
        return sys.modules["catboost"].CatBoost.predict(self.fitted, fed, prediction_type=kind)

    def native(self, fed: Fed) -> ArrayLike:
        return self._predict(fed, self.kind)

    def margin(self, fed: Fed, offset: Array | None) -> ArrayLike:
        return with_offset(self._predict(fed, "RawFormulaVal"), offset)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.link is None:
            raise NoShortcut("the link of this loss is not known")
        moved = [i for i, name in enumerate(self.inputs) if swept is None or name in swept]
        counts = self.fitted.get_tree_leaf_counts().astype(int)
        scale, bias = self.fitted.get_scale_and_bias()
        values = scale * self.fitted.get_leaf_values().reshape(counts.sum(), -1)
        tangled = partial(tangled_codes, self._tangles, moved)
        return Tables(self._leaves, counts.cumsum() - counts, values, np.ravel(bias), tangled)

    @cached_property
    def _tangles(self) -> Tangles:
        if self.params.get("grow_policy") != "SymmetricTree":
            raise NoShortcut("only symmetric trees are read")
        if self.fitted.get_text_feature_indices() or self.fitted.get_embedding_feature_indices():
            raise NoShortcut("text and embedding features are not read")
        return read_tangles(self.fitted) if self.categorical else {}

    def _leaves(self, fed: Fed) -> Array:
        return self.fitted.calc_leaf_indexes(fed)
