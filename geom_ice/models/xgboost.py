"""XGBoost, as a scikit-learn estimator or a `Booster`."""

import json
import sys
from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..base.columns import Array, floats, with_known_levels
from .booster import Booster
from .model import Fed, NoShortcut
from .outputs import CLASS_SHARE
from .registry import register_model
from .trees import Ensemble, Tree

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
}


@register_model("xgboost")
class XGBoost(Booster):
    """Goes through the wrapper where there is one: only it knows `missing=`."""

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        self.wrapped = hasattr(fitted, "get_booster")
        if self.wrapped and not fitted.__sklearn_is_fitted__():
            raise self.not_fitted()
        self.booster = booster = fitted.get_booster() if self.wrapped else fitted
        config = json.loads(booster.save_config())["learner"]
        self.objective = config["objective"]["name"]
        self.kind = config["gradient_booster"]["name"]
        stopped = booster.attr("best_iteration")
        self.rounds = booster.num_boosted_rounds() if stopped is None else int(stopped) + 1
        self.missing = getattr(fitted, "missing", np.nan)
        self.absent = np.nan

        as_text = {str(name): name for name in data.columns}
        names = booster.feature_names and [as_text.get(n, n) for n in booster.feature_names]
        self.inputs = self.pick_inputs(data, names, booster.num_features())
        types = zip(self.inputs, booster.feature_types or [], strict=False)
        self.categorical = {name for name, kind in types if kind == "c"}
        self.levels = self._training_levels() if self.categorical else {}

        sizes = config["learner_model_param"]
        width = max(int(sizes["num_class"]), int(sizes["num_target"]))
        classes = range(max(width, 2)) if self.objective.startswith(("binary", "multi")) else None
        self.n_trees = self.rounds * width if self.kind != "gblinear" else 0
        self.native_is_response = self.objective not in ("binary:logitraw", "multi:softmax")
        if self.objective == "binary:hinge":
            self.describe_outputs(None, classes, width)
            self.choose_response({"class": CLASS_SHARE})
        else:
            self.describe_outputs(LINKS.get(self.objective, "identity"), classes, width)

    @cached_property
    def _dump(self) -> dict[str, Any]:
        return json.loads(self.booster.save_raw("json"))["learner"]

    @property
    def _forest(self) -> dict[str, Any]:
        booster = self._dump["gradient_booster"]
        return booster.get("gbtree", booster)["model"]

    def _training_levels(self) -> dict[Hashable, list[Hashable]]:
        levels: dict[Hashable, list[Hashable]] = {}
        stored = self._forest.get("cats", {}).get("enc", [])
        for name, column in zip(self.inputs, stored, strict=False):
            if "offsets" in column:  # strings, as bytes end to end
                text = bytes(byte % 256 for byte in column["values"])
                pieces = [text[start:stop] for start, stop in pairwise(column["offsets"])]
                # XGBoost measures non-ASCII names in characters and so cuts them short.
                levels[name] = [piece.decode() for piece in pieces] if text.isascii() else []
            else:
                levels[name] = column["values"]
        return {name: found for name, found in levels.items() if found}

    def feed(self, frame: pd.DataFrame) -> Fed:
        columns: dict[Any, Any] = {}
        for name, label in zip(self.inputs, self.booster.feature_names or self.inputs, strict=True):
            column = frame[name]
            if name in self.levels:
                columns[label] = with_known_levels(column, self.levels[name])
            elif name in self.categorical and isinstance(column.dtype, pd.CategoricalDtype):
                columns[label] = column.array
            else:
                columns[label] = floats(column)
        fed = pd.DataFrame(columns, copy=False)
        return fed if self.booster.feature_names else self._encode(fed, masked=False)

    def _predict(self, fed: Fed, offset: Array | None, **options: Any) -> Any:
        if offset is not None and len(self.outputs) > 2:
            offset = np.repeat(offset[:, None], len(self.outputs), axis=1)
        if self.wrapped:  # the regressor's method, because the classifier's returns labels
            predict = sys.modules["xgboost"].XGBModel.predict
            return predict(self.fitted, fed, base_margin=offset, **options)
        matrix = sys.modules["xgboost"].DMatrix(fed, base_margin=offset, enable_categorical=True)
        rounds = (0, 0 if self.kind == "gblinear" else self.rounds)
        return self.booster.predict(matrix, iteration_range=rounds, **options)

    def native(self, fed: Fed) -> Any:
        return self._predict(fed, None)

    def margin(self, fed: Fed, offset: Array | None) -> Any:
        return self._predict(fed, offset, output_margin=True)

    def _encode(self, fed: Fed, masked: bool = True) -> Array:
        if isinstance(fed, pd.DataFrame):
            fed = np.column_stack([_codes_or_values(column) for _, column in fed.items()])
        numbers = np.asarray(fed, dtype=np.float32)
        return np.where(numbers == np.float32(self.missing), np.nan, numbers) if masked else numbers

    def trees(self) -> Ensemble:
        forest = self._forest
        stored = forest["trees"][: forest["iteration_indptr"][self.rounds]]
        if int(stored[0]["tree_param"]["size_leaf_vector"]) > 1:
            raise NoShortcut("trees with vector leaves are not read")
        weights = self._dump["gradient_booster"].get("weight_drop", [1.0] * len(stored))
        parts = zip(stored, weights, forest["tree_info"], strict=False)
        trees = [_read_tree(*part) for part in parts]
        base = np.zeros(max(forest["tree_info"]) + 1)
        if not self.settings.has_offset:  # an offset replaces it
            base += json.loads(self._dump["learner_model_param"]["base_score"])
            if self.link == "log":
                base = np.log(base)
            elif self.link == "logit" and self.objective != "binary:logitraw":
                base = np.log(base / (1 - base))
        return Ensemble(trees, base, self._encode, tolerance=2e-5)  # XGBoost sums in float32


def _codes_or_values(column: pd.Series) -> Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy()


def _read_tree(stored: dict[str, Any], weight: float, first_sum: int) -> Tree:
    left, right = np.array(stored["left_children"]), np.array(stored["right_children"])
    missing_left = np.array(stored["default_left"], dtype=bool)
    conditions = np.array(stored["split_conditions"], dtype=np.float32).astype(float)
    # XGBoost lists the levels that go right, so those nodes change sides.
    nodes = stored["categories_nodes"]
    left[nodes], right[nodes], missing_left[nodes] = right[nodes], left[nodes], ~missing_left[nodes]
    spans = zip(nodes, stored["categories_segments"], stored["categories_sizes"], strict=True)
    return Tree(
        left,
        right,
        stored["split_indices"],
        np.nextafter(conditions, -np.inf),  # its test is "less than"
        missing_left,
        conditions[:, None] * weight,
        first_sum,
        {node: stored["categories"][start : start + size] for node, start, size in spans},
    )
