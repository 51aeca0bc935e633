"""The adapter for XGBoost's scikit-learn estimators and its `Booster`."""

import json
import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats, with_known_levels
from geom_ice.models import errors
from geom_ice.models.adapters.boosters import Booster, Objective
from geom_ice.models.adapters.xgboost.trees import FirstTree, forest_of, read_learner, read_trees
from geom_ice.models.inputs import RecordedInputs, match_columns
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.outputs import CLASS_SHARE, RELATIVE_HAZARD, SCORE, TIME, quantity_of_loss
from geom_ice.models.predictions import add_offset, inverse_link
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, Ensemble, NoShortcut, Splits, Structure

RANKING = ["rank:ndcg", "rank:map", "rank:pairwise"]
LINKS = {
    **dict.fromkeys(["binary:logistic", "binary:logitraw", "reg:logistic"], "logit"),
    **dict.fromkeys(["multi:softmax", "multi:softprob"], "softmax"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], "log"),
    **dict.fromkeys(["survival:aft", "survival:cox"], "log"),
    **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:absoluteerror"], "identity"),
    **dict.fromkeys(["reg:quantileerror", "reg:expectileerror"], "identity"),
    **dict.fromkeys(["reg:pseudohubererror", *RANKING], "identity"),
}
QUANTITIES = {
    "survival:cox": RELATIVE_HAZARD,
    "survival:aft": TIME,
    **dict.fromkeys(RANKING, SCORE),
}
# The dtypes of integer levels, by their code in a model's JSON.
INTEGER_DTYPES = {9: "int8", 10: "uint8", 11: "int16", 12: "uint16", 13: "int32", 14: "uint32"}


@register_model("xgboost")
class XGBoost(Booster):
    """Predicts through the estimator if there is one, which knows `missing=` and the best round."""

    OFFSET_NAME = "base_margin"
    sparse_fill_value = np.nan

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        booster = fitted.get_booster() if hasattr(fitted, "get_booster") else fitted
        names = booster.feature_names and match_columns(booster.feature_names, data)
        return RecordedInputs(names, booster.num_features())

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        self.is_estimator = hasattr(fitted, "get_booster")
        if self.is_estimator and not fitted.__sklearn_is_fitted__():
            raise errors.not_fitted(self.name)
        self.booster = booster = fitted.get_booster() if self.is_estimator else fitted
        self.config = json.loads(booster.save_config())["learner"]

        self.inputs = self.pick_inputs(data, *self.recorded_inputs(fitted, data))
        types = zip(self.inputs, booster.feature_types or [], strict=False)
        self.categorical = {name for name, kind in types if kind == "c"}
        self.levels = self._training_levels(data) if self.categorical else {}

        sizes = self.config["learner_model_param"]
        self.n_margins = max(int(sizes["num_class"]), int(sizes["num_target"]))
        self.n_rounds = booster.num_boosted_rounds()
        if self.is_estimator and booster.attr("best_iteration") is not None:
            self.n_rounds = int(booster.attr("best_iteration")) + 1
        if self.config["gradient_booster"]["name"] != "gblinear":
            self.n_trees = self.n_rounds * self.n_margins

        self._describe_objective()
        applies_offset = self.takes_offset and self.settings.has_offset
        self.offset_replaces_intercept = applies_offset and self._had_base_margin()

    def _describe_objective(self) -> None:
        config = self.config["objective"]
        self.objective = name = config["name"]
        self.can_predict_mean = name not in ("binary:logitraw", "multi:softmax")
        if name == "binary:logitraw" and self.is_estimator:  # it compares the margin with 0.5
            self.threshold = float(inverse_link("logit", np.array(0.5)))
        is_classifier = name.startswith(("binary", "multi"))
        alphas = config.get("quantile_loss_param", {}).get("quantile_alpha", "")
        objective = Objective(
            link=LINKS.get(name),
            n_margins=self.n_margins,
            classes=range(max(self.n_margins, 2)) if is_classifier else None,
            quantity=QUANTITIES.get(name, quantity_of_loss(name) if name in LINKS else SCORE),
            quantiles=[float(alpha) for alpha in re.findall(r"[^][(), ]+", alphas)],
        )
        self.describe_outputs(objective)
        if name == "binary:hinge":
            self.choose_response({"class": CLASS_SHARE})

    def detect_offset(self) -> bool:
        if not self.n_trees or not self._first_tree.is_shifted():
            return False
        if self._first_tree_saw_all_rows():
            return True
        if self.settings.per is not None and self.link == "log":  # its rates depend on the answer
            raise self._unclear_base_margin()
        return False

    def _had_base_margin(self) -> bool:
        """Whether it was trained with `base_margin`, which then takes the intercept's place."""
        settings = self.settings
        if settings.fitted_with_offset is not None:
            return settings.fitted_with_offset
        if self.n_trees:
            tree = self._first_tree
            is_column = isinstance(settings.offset, str) or isinstance(settings.exposure, str)
            if tree.weighs_rows_at_mean() or (tree.is_centered() and not is_column):
                return False
            if tree.is_shifted() and self._first_tree_saw_all_rows():
                return True
        if self._intercept().any():
            raise self._unclear_base_margin()
        return False

    @cached_property
    def _first_tree(self) -> FirstTree:
        return FirstTree(read_learner(self.booster[:1]))

    def _first_tree_saw_all_rows(self) -> bool:
        """Whether this version of XGBoost is known to have grown it, without sampling rows."""
        # A file keeps neither fact. Only training sets the metrics, so a loaded model has none.
        if not self.config["metrics"]:
            return False
        if self.is_estimator and self.n_rounds > self.fitted.get_num_boosting_rounds():
            return False  # it continues another model
        booster = self.config["gradient_booster"]
        return float(booster.get("gbtree", booster)["tree_train_param"]["subsample"]) == 1

    def _unclear_base_margin(self) -> ValueError:
        return ValueError(
            f"{self.name} does not show whether it was fitted with base_margin, which decides "
            "whether its intercept counts. Say so with as_model(model, fitted_with_offset=True), "
            "or False."
        )

    def _intercept(self) -> Array:
        """Return the initial value of each margin. XGBoost stores it as a mean."""
        base_score = json.loads(self.config["learner_model_param"]["base_score"])
        mean = np.zeros(self.n_margins) + base_score
        if self.link == "log":
            return np.log(mean)
        if self.link == "logit" and self.objective != "binary:logitraw":
            return np.log(mean / (1 - mean))
        return mean

    @cached_property
    def _learner(self) -> dict[str, Any]:
        return read_learner(self.booster)

    def _training_levels(self, data: pd.DataFrame) -> dict[Hashable, pd.Index | None]:
        """Return the levels of each categorical input, or None where they were stored damaged."""
        encodings = forest_of(self._learner).get("cats", {}).get("enc", [])
        levels = {
            name: _decode_levels(encoding)
            for name, encoding in zip(self.inputs, encodings, strict=False)
            if encoding["values"]
        }
        if not self.booster.feature_names or getattr(self.fitted, "feature_types", None):
            return levels  # it was trained on codes
        for name in self.categorical:
            # Only a pandas frame keeps the order of its categories.
            is_pandas = self.settings.frame_kind is None
            has_codes = is_pandas and isinstance(data[name].dtype, pd.CategoricalDtype)
            if levels.get(name) is None and not has_codes:
                raise ValueError(
                    f"{self.name} knows the levels of {name!r} only by their position. Give the "
                    "column the pandas category dtype that it had in training."
                )
        return levels

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        training_names = self.booster.feature_names or self.inputs
        pairs = zip(training_names, self.inputs, strict=True)
        columns = {label: self._feed_column(frame[name]) for label, name in pairs}
        X = pd.DataFrame(columns, copy=False)
        return X if self.booster.feature_names else _as_float32(X)

    def _feed_column(self, column: pd.Series) -> Any:
        levels = self.levels.get(column.name)
        if levels is not None:
            return with_known_levels(column, levels)
        if column.name in self.categorical and isinstance(column.dtype, pd.CategoricalDtype):
            return column.array
        return floats(column)

    def _predict(self, X: ModelInput, base_margin: Array | None = None, **options: Any) -> Array:
        if base_margin is not None and self.n_margins > 1:
            base_margin = np.repeat(base_margin[:, None], self.n_margins, axis=1)
        if self.is_estimator:  # the base class's method, because the classifier's returns labels
            return xgboost.XGBModel.predict(self.fitted, X, base_margin=base_margin, **options)
        matrix = xgboost.DMatrix(X, base_margin=base_margin, enable_categorical=True)
        return self.booster.predict(matrix, **options)

    def predict_mean(self, X: ModelInput) -> ArrayLike:
        return self._predict(X)

    def predict_margin(self, X: ModelInput, offset: Array | None) -> Array:
        if self.offset_replaces_intercept:
            return self._predict(X, offset, output_margin=True).reshape(-1, self.n_margins)
        return add_offset(self._predict(X, output_margin=True), offset)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        return Additive(self.predict_margin)  # only the linear booster has no trees

    def splits(self) -> Splits:
        """The number that `missing=` names is a stretch by itself, wherever the trees split."""
        splits, missing = super().splits(), np.float32(getattr(self.fitted, "missing", np.nan))
        if np.isnan(missing):
            return splits
        edges = [np.nextafter(missing, -np.inf), missing]
        return Splits(
            lambda X: np.nan_to_num(splits.encode(X), nan=float(missing)),
            lambda column: np.union1d(splits.thresholds(column), edges),
        )

    def trees(self) -> Ensemble:
        if any(levels is None for levels in self.levels.values()):
            raise NoShortcut("XGBoost does not keep level names beyond ASCII")
        trees = read_trees(self._learner, self.n_rounds)
        base = np.zeros(self.n_margins) if self.offset_replaces_intercept else self._intercept()
        return Ensemble(trees, base, self._encode, tolerance=2e-5)  # XGBoost sums in float32

    def _encode(self, X: ModelInput) -> Array:
        numbers = _as_float32(X)
        missing = np.float32(getattr(self.fitted, "missing", np.nan))
        return np.where(numbers == missing, np.nan, numbers)


def _decode_levels(encoding: dict[str, Any]) -> pd.Index | None:
    """Read one column's levels from a model's JSON."""
    if "offsets" not in encoding:
        return pd.Index(encoding["values"], dtype=INTEGER_DTYPES.get(encoding["type"]))
    text = bytes(byte % 256 for byte in encoding["values"])  # the names, concatenated
    if not text.isascii():  # XGBoost measures such names in characters, and so truncates them
        return None
    return pd.Index([text[start:stop].decode() for start, stop in pairwise(encoding["offsets"])])


def _as_float32(X: ModelInput) -> Array:
    """Convert prepared rows to an array, with categories as their codes."""
    if isinstance(X, pd.DataFrame):
        X = np.column_stack([_codes_or_values(column) for _, column in X.items()])
    return np.asarray(X, dtype=np.float32)


def _codes_or_values(column: pd.Series) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy()
