"""XGBoost, as a scikit-learn estimator or a `Booster`."""

import json
import re
import sys
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats, with_known_levels
from geom_ice.models.adapters.boosters import MarginModel, with_offset
from geom_ice.models.adapters.xgboost.trees import read_xgboost_tree, starts_from_base_margin
from geom_ice.models.model import Fed, Fitted, NoShortcut, RecordedInputs
from geom_ice.models.outputs import CLASS_SHARE, EXPECTILE, PREDICTION, RELATIVE_HAZARD, SCORE, TIME
from geom_ice.models.predictions import inverse_link
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, Structure
from geom_ice.models.trees import Ensemble

LINKS = {
    "binary:logistic": "logit",
    "binary:logitraw": "logit",
    "reg:logistic": "logit",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "count:poisson": "log",
    "reg:gamma": "log",
    "reg:tweedie": "log",
    "survival:aft": "log",
    "survival:cox": "log",
    **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:absoluteerror"], "identity"),
    **dict.fromkeys(
        ["reg:pseudohubererror", "reg:quantileerror", "reg:expectileerror"], "identity"
    ),
    **dict.fromkeys(["rank:ndcg", "rank:map", "rank:pairwise"], "identity"),
}
QUANTITIES = {
    "survival:cox": RELATIVE_HAZARD,
    "survival:aft": TIME,
    "reg:expectileerror": EXPECTILE,
    **dict.fromkeys(["rank:ndcg", "rank:map", "rank:pairwise"], SCORE),
}
# By the number that a model's JSON gives the type of a column's integer levels.
INTEGER_TYPES = {9: "int8", 10: "uint8", 11: "int16", 12: "uint16", 13: "int32", 14: "uint32"}


@register_model("xgboost")
class XGBoost(MarginModel):
    """Goes through the wrapper where there is one: only it knows `missing=` and the best round."""

    OFFSET_NAME = "base_margin"
    absent = np.nan

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        booster = fitted.get_booster() if hasattr(fitted, "get_booster") else fitted
        as_text = {str(name): name for name in data.columns}
        names = booster.feature_names and [as_text.get(n, n) for n in booster.feature_names]
        return names, booster.num_features()

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        self.wrapped = hasattr(fitted, "get_booster")
        if self.wrapped and not fitted.__sklearn_is_fitted__():
            raise self.not_fitted()
        self.booster = booster = fitted.get_booster() if self.wrapped else fitted
        config = json.loads(booster.save_config())["learner"]
        self.objective = config["objective"]["name"]
        self.has_trees = config["gradient_booster"]["name"] != "gblinear"
        stopped = booster.attr("best_iteration") if self.wrapped else None
        self.rounds = booster.num_boosted_rounds() if stopped is None else int(stopped) + 1
        self.missing = getattr(fitted, "missing", np.nan)

        self.inputs = self.pick_inputs(data, *self.recorded_inputs(fitted, data))
        types = zip(self.inputs, booster.feature_types or [], strict=False)
        self.categorical = {name for name, kind in types if kind == "c"}
        self.levels = self._training_levels(data) if self.categorical else {}

        sizes = config["learner_model_param"]
        self.width = width = max(int(sizes["num_class"]), int(sizes["num_target"]))
        classes = range(max(width, 2)) if self.objective.startswith(("binary", "multi")) else None
        self.n_trees = self.rounds * width if self.has_trees else 0
        self.native_is_response = self.objective not in ("binary:logitraw", "multi:softmax")
        if self.objective == "binary:logitraw" and self.wrapped:  # it holds margins against 0.5
            self.threshold = float(inverse_link("logit", np.array(0.5)))
        link = LINKS.get(self.objective)
        alphas = config["objective"].get("quantile_loss_param", {}).get("quantile_alpha", "")
        quantiles = [float(alpha) for alpha in re.findall(r"[^][(), ]+", alphas)]
        quantity = QUANTITIES.get(self.objective, SCORE if link is None else PREDICTION)
        self.describe_outputs(link, classes, width, quantity, quantiles)
        if self.objective == "binary:hinge":
            self.choose_response({"class": CLASS_SHARE})
        self.offset_is_start = (
            self.takes_offset and self.settings.has_offset and self._had_base_margin()
        )

    def _trace_of_base_margin(self, may_be_calibrated: bool) -> bool | None:
        if not self.n_trees:
            return None
        first_round = json.loads(self.booster[:1].save_raw("json"))["learner"]
        return starts_from_base_margin(first_round, may_be_calibrated)

    def shows_offset(self) -> bool:
        return self._trace_of_base_margin(may_be_calibrated=False) is True

    def _had_base_margin(self) -> bool:
        """`base_margin` replaces the intercept, which is right only if it did in training."""
        had, given = (
            self.settings.fitted_with_offset,
            (self.settings.offset, self.settings.exposure),
        )
        if had is None:
            had = self._trace_of_base_margin(any(isinstance(own, str) for own in given))
        if had is None and self._intercept().any():
            raise ValueError(
                f"{self.name} does not show whether it was fitted with base_margin, which decides "
                "whether an offset replaces its intercept. Say so with as_model(model, "
                "fitted_with_offset=True), or False."
            )
        return bool(had)

    def _intercept(self) -> Array:
        sizes = json.loads(self.booster.save_config())["learner"]["learner_model_param"]
        start = np.zeros(self.width) + json.loads(sizes["base_score"])
        if self.link == "log":
            return np.log(start)
        if self.link == "logit" and self.objective != "binary:logitraw":
            return np.log(start / (1 - start))
        return start

    @cached_property
    def _dump(self) -> dict[str, Any]:
        return json.loads(self.booster.save_raw("json"))["learner"]

    @property
    def _forest(self) -> dict[str, Any]:
        booster = self._dump["gradient_booster"]
        return booster.get("gbtree", booster)["model"]

    def _training_levels(self, data: pd.DataFrame) -> dict[Hashable, pd.Index | None]:
        """The levels of each category column; None where XGBoost did not keep them whole."""
        levels: dict[Hashable, pd.Index | None] = {}
        stored = self._forest.get("cats", {}).get("enc", [])
        for name, column in zip(self.inputs, stored, strict=False):
            if not column["values"]:
                continue
            if "offsets" not in column:
                levels[name] = pd.Index(column["values"], dtype=INTEGER_TYPES.get(column["type"]))
                continue
            text = bytes(byte % 256 for byte in column["values"])  # the strings, end to end
            pieces = [text[start:stop] for start, stop in pairwise(column["offsets"])]
            # XGBoost measures non-ASCII names in characters and so cuts them short.
            levels[name] = (
                pd.Index([piece.decode() for piece in pieces]) if text.isascii() else None
            )
        takes_codes = not self.booster.feature_names or getattr(self.fitted, "feature_types", None)
        for name in self.categorical:
            # Other libraries' frames do not keep the order of their categories.
            is_category = (
                isinstance(data[name].dtype, pd.CategoricalDtype) and not self.settings.frame_kind
            )
            if levels.get(name) is None and not is_category and not takes_codes:
                raise ValueError(
                    f"{self.name} knows the levels of {name!r} only by their position. Give the "
                    "column the pandas category dtype that it had in training."
                )
        return levels

    def feed(self, frame: pd.DataFrame) -> Fed:
        columns: dict[Hashable, object] = {}
        for name, label in zip(self.inputs, self.booster.feature_names or self.inputs, strict=True):
            column = frame[name]
            if (levels := self.levels.get(name)) is not None:
                columns[label] = with_known_levels(column, levels)
            elif name in self.categorical and isinstance(column.dtype, pd.CategoricalDtype):
                columns[label] = column.array
            else:
                columns[label] = floats(column)
        fed = pd.DataFrame(columns, copy=False)
        return fed if self.booster.feature_names else self._encode(fed, masked=False)

    def _predict(self, fed: Fed, offset: Array | None, **options: Any) -> ArrayLike:
        if offset is not None and self.width > 1:
            offset = np.repeat(offset[:, None], self.width, axis=1)
        if self.wrapped:  # the regressor's method, because the classifier's returns labels
            predict = sys.modules["xgboost"].XGBModel.predict
            return predict(self.fitted, fed, base_margin=offset, **options)
        matrix = sys.modules["xgboost"].DMatrix(fed, base_margin=offset, enable_categorical=True)
        return self.booster.predict(matrix, **options)

    def native(self, fed: Fed) -> ArrayLike:
        return self._predict(fed, None)

    def margin(self, fed: Fed, offset: Array | None) -> ArrayLike:
        if self.offset_is_start:
            return self._predict(fed, offset, output_margin=True)
        return with_offset(self._predict(fed, None, output_margin=True), offset)

    def _encode(self, fed: Fed, masked: bool = True) -> Array:
        if isinstance(fed, pd.DataFrame):
            fed = np.column_stack([_codes_or_values(column) for _, column in fed.items()])
        numbers = np.asarray(fed, dtype=np.float32)
        return np.where(numbers == np.float32(self.missing), np.nan, numbers) if masked else numbers

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        """Without trees, it is the linear booster."""
        return Additive(lambda fed, offset: with_offset(self.margin(fed, offset), None))

    def trees(self) -> Ensemble:
        if any(levels is None for levels in self.levels.values()):
            raise NoShortcut("XGBoost does not keep level names beyond ASCII")
        forest = self._forest
        stored = forest["trees"][: forest["iteration_indptr"][self.rounds]]
        if int(stored[0]["tree_param"]["size_leaf_vector"]) > 1:
            raise NoShortcut("trees with vector leaves are not read")
        weights = self._dump["gradient_booster"].get("weight_drop", [1.0] * len(stored))
        parts = zip(stored, weights, forest["tree_info"], strict=False)
        trees = [read_xgboost_tree(*part) for part in parts]
        base = np.zeros(self.width) if self.offset_is_start else self._intercept()
        return Ensemble(trees, base, self._encode, tolerance=2e-5)  # XGBoost sums in float32


def _codes_or_values(column: pd.Series) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy()
