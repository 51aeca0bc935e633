"""The adapter for CatBoost's classifier, regressor and ranker, and their base class."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import catboost
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats
from geom_ice.models import errors
from geom_ice.models.adapters.boosters import Booster, Objective
from geom_ice.models.adapters.catboost.ctr import Condition, group_points, read_ctr_conditions
from geom_ice.models.adapters.losses import quantity_of_loss
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.inputs import RecordedInputs, match_columns, trial_rows
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, PREDICTION, SCORE, Quantity, ratio_of
from geom_ice.models.predictions import add_offset
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Structure, Tables
from geom_ice.models.trees import Splits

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
    "SurvivalAft": Quantity("log of predicted time", scale="link", ratio=ratio_of("time")),
    "RMSEWithUncertainty": PREDICTION,
}


@register_model("catboost")
class CatBoost(Booster):
    """Always passes a prediction type, because the default differs between CatBoost's classes."""

    OFFSET_NAME = "a baseline"

    has_trees = True  # though not such as the tree sweep walks

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        stored = fitted.feature_names_
        names = match_columns(stored, data)
        # Fitted on an array, it makes up the names "0", "1", ...
        is_numbered = stored == [str(i) for i in range(len(stored))]
        if is_numbered and not all(name in data for name in names):
            return RecordedInputs(None, len(stored))
        return RecordedInputs(names, len(stored))

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not fitted.is_fitted():
            raise errors.not_fitted(self.name)
        self.inputs = self.pick_inputs(data, *self.recorded_inputs(fitted, data))
        self.categorical = {self.inputs[i] for i in fitted.get_cat_feature_indices()}
        try:
            self.parameters = fitted.get_all_params()
        except catboost.CatBoostError:  # a sum of models has none
            self.parameters = {}
        self.loss, _, loss_options = self.parameters.get("loss_function", "").partition(":")

        link = LINKS.get(self.loss)
        if link == "logit" and hasattr(fitted, "get_probability_threshold"):
            self.threshold = fitted.get_probability_threshold()
        trial = self.to_model_input(trial_rows(data, self.inputs, 1))
        quantity = SCORE if link is None else quantity_of_loss(self.loss)
        objective = Objective(
            link=link,
            n_margins=self.predict_margin(trial, None).shape[1],
            classes=self._classes(link),
            quantity=QUANTITIES.get(self.loss, quantity),
            quantiles=self._quantiles(loss_options),
        )
        self.is_classifier = objective.classes is not None
        self.describe_outputs(objective)

    def _classes(self, link: str | None) -> Sequence[Hashable] | None:
        classes = self.fitted.classes_
        if link in ("logit", "softmax"):
            return classes if len(classes) else [0, 1]
        has_probabilities = hasattr(self.fitted, "predict_proba") or "OneVsAll" in self.loss
        if link is None and len(classes) and has_probabilities:
            return classes
        return None

    def _quantiles(self, loss_options: str) -> list[float]:
        if self.loss not in ("Quantile", "MultiQuantile"):
            return []
        options = dict(option.split("=") for option in loss_options.split(";") if option)
        return [float(alpha) for alpha in options.get("alpha", "0.5").split(",")]

    def detect_offset(self) -> bool:
        # A baseline turns off `boost_from_average`, which these losses have on by default.
        is_off = self.parameters.get("boost_from_average") is False
        if not is_off or self.loss not in ("RMSE", "MAE", "Quantile"):
            return False
        # So do the user, continuing from another model, and `catboost.cv`.
        fitted = self.fitted
        is_set_by_user = "boost_from_average" in fitted.get_params()
        _, bias = fitted.get_scale_and_bias()
        is_continued = bias or fitted.tree_count_ > self.parameters["iterations"]
        is_fold = re.search(r'fold-\d+"', fitted.get_metadata().get("output_options", ""))
        return not (is_set_by_user or is_continued or is_fold)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        pairs = zip(self.fitted.feature_names_, self.inputs, strict=True)
        columns = {label: self._feed_column(frame[name]) for label, name in pairs}
        return pd.DataFrame(columns, copy=False)

    def _feed_column(self, column: pd.Series) -> Any:
        if column.name not in self.categorical:
            return floats(column) if column.dtype.kind in "biuf" else column.array
        if column.isna().any():
            raise ValueError(
                f"CatBoost takes no missing values in the category {column.name!r}. Fill them "
                "as in training."
            )
        codes, levels = pd.factorize(column)
        return pd.Categorical([_level_text(level) for level in levels.tolist()]).take(codes)

    def _predict(self, X: ModelInput, prediction_type: str) -> ArrayLike:
        # The base class's method, because the ranker's takes no prediction type.
        return catboost.CatBoost.predict(self.fitted, X, prediction_type=prediction_type)

    def predict_mean(self, X: ModelInput) -> ArrayLike:
        if self.is_classifier:
            return self._predict(X, "Probability")
        if self.loss == "RMSEWithUncertainty":  # its second output is a variance
            return self._predict(X, self.loss)
        return self._predict(X, "Exponent" if self.link == "log" else "RawFormulaVal")

    def predict_margin(self, X: ModelInput, offset: Array | None) -> Array:
        return add_offset(self._predict(X, "RawFormulaVal"), offset)

    def splits(self) -> Splits:
        borders = self.fitted.get_borders()  # by position among the inputs, for those of numbers

        def thresholds(column: int) -> Array:
            if column not in borders:
                raise NoShortcut("it does not take the feature as a number")
            return np.array(borders[column], dtype=float)

        return Splits(_encode, thresholds)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.link is None:
            raise NoShortcut("the link of this loss is not known")
        positions = [i for i, name in enumerate(self.inputs) if swept is None or name in swept]
        leaf_counts = self.fitted.get_tree_leaf_counts().astype(int)
        scale, bias = self.fitted.get_scale_and_bias()
        return Tables(
            lines=self.fitted.calc_leaf_indexes,
            starts=leaf_counts.cumsum() - leaf_counts,
            values=scale * self.fitted.get_leaf_values().reshape(leaf_counts.sum(), -1),
            base=np.ravel(bias),
            point_groups=partial(group_points, self._ctr_conditions, positions),
        )

    @cached_property
    def _ctr_conditions(self) -> dict[int, set[Condition]]:
        if self.parameters.get("grow_policy") != "SymmetricTree":
            raise NoShortcut("only symmetric trees are read")
        if self.fitted.get_text_feature_indices() or self.fitted.get_embedding_feature_indices():
            raise NoShortcut("text and embedding features are not read")
        return read_ctr_conditions(self.fitted) if self.categorical else {}


def _encode(X: ModelInput) -> Array:
    """Return numbers in float32, as the splits compare them, and a code for any other value."""
    columns = [column for _, column in pd.DataFrame(X).infer_objects().items()]
    numbers = [c if c.dtype.kind in "biuf" else pd.factorize(c)[0] for c in columns]
    return np.column_stack(numbers).astype(np.float32).astype(float)


def _level_text(level: object) -> str:
    """Return the text by which CatBoost matches a level. Both 1.0 and True must become "1"."""
    if isinstance(level, float | bool) and level % 1 == 0:
        return str(int(level))
    return str(level)
