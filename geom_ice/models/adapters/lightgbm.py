"""The adapter for LightGBM's scikit-learn estimators, its `Booster` and its `CVBooster`."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice, product

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats, kind_of, with_levels
from geom_ice._utils.messages import as_list, listing
from geom_ice.models import errors
from geom_ice.models.adapters.boosters import Booster, Objective, shifts_all_rows
from geom_ice.models.inputs import RecordedInputs
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.outputs import PREDICTION, SCORE, TYPICAL, quantity_of_loss
from geom_ice.models.predictions import add_offset, as_array
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Ensemble, NoShortcut, Tree, set_bits

LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "identity"),
    **dict.fromkeys(["mape", "lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}
MAX_PAIRINGS = 10_000
# The objectives whose initial margin is the link of the target's mean.
STARTS_FROM_MEAN = {"regression", "poisson", "gamma", "tweedie", "binary", "cross_entropy"}
# A split's `decision_type` holds two flags, and above them the kind of value that is missing.
CATEGORICAL_FLAG = 1
DEFAULT_LEFT_FLAG = 2
NONE_MISSING = 0
ZERO_MISSING = 1


@register_model("lightgbm")
class LightGBM(Booster):
    """Feeds the booster numbers in training order, because LightGBM checks no names."""

    OFFSET_NAME = "init_score"
    sparse_fill_value = 0.0

    @classmethod
    def split_fits(cls, fitted: Fitted) -> list[Fitted]:
        return list(fitted.boosters) if isinstance(fitted, lightgbm.CVBooster) else [fitted]

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        booster = fitted.booster_ if hasattr(fitted, "fit") else fitted
        stored = booster.feature_name()
        # Fitted on an array, it makes up the names Column_0, Column_1, ...
        if stored == [f"Column_{i}" for i in range(len(stored))] and stored[0] not in data:
            return RecordedInputs(None, len(stored))
        labels_by_name = defaultdict(list)
        for label in data.columns:  # LightGBM stores spaces as underscores
            labels_by_name[str(label).replace(" ", "_")].append(label)
        names = []
        for name in stored:
            labels = labels_by_name.get(name, [name])
            if len(labels) > 1:
                raise ValueError(
                    f"LightGBM cannot tell {listing(labels)} apart. Drop the one it was not "
                    "fitted on."
                )
            names.append(labels[0])
        return RecordedInputs(names, len(names))

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        is_estimator = hasattr(fitted, "fit")
        if is_estimator and not fitted.__sklearn_is_fitted__():
            raise errors.not_fitted(self.name)
        self.booster = booster = fitted.booster_ if is_estimator else fitted
        # The estimator passes its parameters on to predict(), where these change the result.
        parameters = fitted.get_params() if is_estimator else {}
        self.predict_options = {
            name: value for name, value in parameters.items() if name.startswith("pred_early_stop")
        }
        self.first_round = booster.model_to_string(num_iteration=1)
        self.n_trees = booster.num_trees()
        self.n_averaged = 1
        if "\naverage_output\n" in self.first_round:  # a random forest
            has_stopped = booster.best_iteration > 0
            self.n_averaged = booster.best_iteration if has_stopped else booster.current_iteration()
        header = read_header(self.first_round)
        self._describe_inputs(data, header["feature_infos"].split())
        self._describe_objective(header.get("objective", "custom"))

    def _describe_inputs(self, data: pd.DataFrame, feature_infos: list[str]) -> None:
        """`feature_infos` has "[min:max]" for a number, "0:2:1" for a category, or "none"."""
        columns = self.settings.columns
        candidates = data if columns is None else data.filter(as_list(columns))
        recorded = self.recorded_inputs(self.fitted, candidates)
        self.is_named = recorded.names is not None
        self.inputs = self.pick_inputs(data, *recorded)
        infos = dict(zip(self.inputs, feature_infos, strict=True))
        self.levels = self._training_levels(data, infos)
        declared = {name for name, info in infos.items() if info != "none" and info[0] != "["}
        self.categorical = declared | set(self.levels)

    def _describe_objective(self, description: str) -> None:
        """`description` is the objective's name and its options, as in "binary sigmoid:1"."""
        name, *options = description.split()
        self.objective = name
        sigmoid = re.search(r"sigmoid:(\S+)", description)
        self.margin_scale = float(sigmoid[1]) if sigmoid else 1.0
        self.n_margins = self.booster.num_model_per_iteration()
        classes = None
        if name.startswith(("binary", "multiclass")):
            classes = getattr(self.fitted, "classes_", range(max(self.n_margins, 2)))
        alphas = re.findall(r"\[alpha: (.*)\]", self.first_round) if name == "quantile" else []
        is_score = name in ("custom", "lambdarank", "rank_xendcg")
        quantity = SCORE if is_score else quantity_of_loss(name)
        if "sqrt" in options and quantity == PREDICTION:  # the square of a mean of roots
            quantity = TYPICAL
        objective = Objective(
            link=None if "sqrt" in options else LINKS.get(name),
            n_margins=self.n_margins,
            classes=classes,
            quantity=quantity,
            quantiles=[float(alpha) for alpha in alphas],
        )
        self.describe_outputs(objective)

    def detect_offset(self) -> bool:
        n_rounds = self.booster.current_iteration()
        return was_fitted_with_init_score(self.first_round, self.objective, n_rounds)

    def _training_levels(
        self, data: pd.DataFrame, infos: dict[Hashable, str]
    ) -> dict[Hashable, list[Hashable]]:
        """Pair the stored lists of levels, which are in column order but unnamed, with inputs."""
        stored = self.booster.pandas_categorical
        if not stored:
            return {}

        def could_have(name: Hashable, levels: list[Hashable]) -> bool:
            return _could_have_levels(data[name], infos[name], levels)

        # Usually the inputs that are not numeric are just those that were categories.
        non_numeric = [name for name in self.inputs if data[name].dtype.kind not in "biuf"]
        in_order = dict(zip(non_numeric, stored, strict=False))
        if len(non_numeric) == len(stored) and all(map(could_have, non_numeric, stored)):
            return in_order

        # Otherwise, look for a single pairing that keeps the order and covers every text input.
        candidates = [
            [name for name in self.inputs if could_have(name, levels)] for levels in stored
        ]
        text_inputs = {name for name in non_numeric if not _holds_numbers(data[name])}
        pairings = [
            names
            for names in islice(product(*candidates), MAX_PAIRINGS)
            if text_inputs <= set(names) and (np.diff([*map(self.inputs.index, names)]) > 0).all()
        ]
        if len(pairings) == 1 and math.prod(map(len, candidates)) <= MAX_PAIRINGS:
            return dict(zip(pairings[0], stored, strict=True))
        if len(text_inputs) == len(non_numeric) == len(stored):  # a column has only unseen levels
            return in_order
        raise ValueError(
            f"{self.name} was fitted on {len(stored)} category columns, but does not say which. "
            'Give the columns the dtypes they had in training, as with astype("category").'
        )

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        was_array = not self.is_named and not self.levels
        if was_array and all(dtype.kind in "biuf" for dtype in frame.dtypes[self.inputs]):
            return as_array(frame[self.inputs])
        X = np.empty((len(frame), len(self.inputs)), order="F")
        for position, name in enumerate(self.inputs):
            if name in self.levels:
                codes = with_levels(frame[name], self.levels[name]).codes
                X[:, position] = np.where(codes < 0, np.nan, codes)
            else:
                X[:, position] = floats(frame[name])
        return X

    def predict_mean(self, X: ModelInput) -> ArrayLike:
        return self.booster.predict(X, **self.predict_options)

    def predict_margin(self, X: ModelInput, offset: Array | None) -> Array:
        sums = self.booster.predict(X, raw_score=True, **self.predict_options)
        return add_offset(sums / self.n_averaged, offset) * self.margin_scale

    def trees(self) -> Ensemble:
        if self.link is None:
            raise NoShortcut("the link of this objective is not known")
        if self.predict_options.get("pred_early_stop"):
            raise NoShortcut("pred_early_stop leaves out trees")
        weight = self.margin_scale / self.n_averaged
        trees = read_trees(self.booster.model_to_string(), weight, self.n_margins)
        return Ensemble(trees, np.zeros(self.n_margins), _encode)


def _could_have_levels(column: pd.Series, info: str, levels: list[Hashable]) -> bool:
    """Whether the model saw only codes of these levels in a column, and the data has any."""
    seen = np.array(re.findall(r"[^][:]+", info.replace("none", "0")), dtype=float)
    if not np.isin(seen, np.arange(-1, len(levels))).all():
        return False
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.tolist() == levels:
        return True
    sample = column.dropna().iloc[:10_000]
    return sample.empty or bool(sample.isin(levels).any())


def _holds_numbers(column: pd.Series) -> bool:
    """Whether a column whose dtype is not numeric, such as a category, holds numbers."""
    return kind_of(pd.Series(column.dropna().iloc[:100].tolist())) == "number"


def _encode(X: Array) -> Array:
    """Return the numbers that the splits compare. LightGBM reads integer arrays as float32."""
    return np.asarray(X if X.dtype.kind == "f" else X.astype(np.float32), dtype=float)


def read_header(text: str) -> dict[str, str]:
    """Read the fields that come before the first tree."""
    return _read_fields(text.split("\nTree=")[0])


def read_trees(text: str, weight: float, n_margins: int) -> list[Tree]:
    """Read every tree, with its values multiplied by `weight`."""
    blocks = text.split("end of trees")[0].split("\nTree=")[1:]
    return [
        _read_tree(_read_fields(block), weight, position % n_margins)
        for position, block in enumerate(blocks)
    ]


def _read_fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def _numbers(fields: dict[str, str], name: str, dtype: type = float) -> Array:
    return np.array(fields.get(name, "").split(), dtype=dtype)


def _read_tree(fields: dict[str, str], weight: float, margin_position: int) -> Tree:
    decision = _numbers(fields, "decision_type", int)
    missing_type = decision >> 2
    if fields.get("is_linear") == "1" or (missing_type == ZERO_MISSING).any():
        raise NoShortcut("linear trees and zero_as_missing are not read")
    is_categorical = (decision & CATEGORICAL_FLAG) > 0
    default_left = (decision & DEFAULT_LEFT_FLAG) > 0
    threshold = _numbers(fields, "threshold")
    # A split that saw no missing value in training treats one as zero.
    missing_left = np.where(missing_type == NONE_MISSING, threshold >= 0, default_left)

    # The threshold of a categorical split is the index of its bit set.
    bounds = _numbers(fields, "cat_boundaries", int)
    words = _numbers(fields, "cat_threshold", int).tolist()
    left_levels: dict[int, Iterable[int]] = {}
    for node in np.flatnonzero(is_categorical).tolist():
        index = int(threshold[node])
        left_levels[node] = set_bits(words[bounds[index] : bounds[index + 1]])

    # LightGBM numbers its leaves separately, as ~0, ~1, ... Here they follow the splits.
    n_splits = len(decision)
    leaf_values = _numbers(fields, "leaf_value")

    def pad(splits: Array, fill: int = 0) -> Array:
        return np.concatenate([splits, np.full(len(leaf_values), fill)])

    def children(name: str) -> Array:
        child = _numbers(fields, name, int)
        return pad(np.where(child < 0, n_splits + ~child, child), fill=-1)

    return Tree(
        left=children("left_child"),
        right=children("right_child"),
        column=pad(_numbers(fields, "split_feature", int)),
        threshold=pad(threshold),
        missing_left=pad(missing_left & ~is_categorical),
        value=np.concatenate([np.zeros(n_splits), leaf_values * weight])[:, None],
        first_margin=margin_position,
        left_levels=left_levels,
    )


def was_fitted_with_init_score(text: str, objective: str, n_rounds: int) -> bool:
    """Infer from the text of the first of a model's `n_rounds` whether it had `init_score`.

    Without one, the first tree includes the link of the target's mean, and is marked as not shrunk
    unless that is 0, as it is for balanced classes.
    """
    tree = _read_fields(text.split("\nTree=")[1])
    parameters = dict(re.findall(r"\[(\w+): (.*)\]", text))
    shrinkage = float(tree["shrinkage"])
    if parameters.get("boost_from_average") != "1" or parameters["boosting"] != "gbdt":
        return False
    # The parameters of a continued model do not describe its first tree.
    is_continued = n_rounds > int(parameters["num_iterations"])
    if shrinkage == 1 or is_continued or int(tree["num_leaves"]) < 2:
        return False
    if objective == "multiclass":  # no class has a log share of 0
        return True

    # A mean whose link is 0 leaves the rows in place, unless they are sampled or reweighted.
    factors = ["scale_pos_weight"]
    if int(parameters["bagging_freq"]):
        factors += ["bagging_fraction", "pos_bagging_fraction", "neg_bagging_fraction"]
    is_reweighted = any(float(parameters[name]) != 1 for name in factors)
    if objective not in STARTS_FROM_MEAN or is_reweighted or parameters["is_unbalance"] == "1":
        return False
    weights = _numbers(tree, "leaf_weight")
    root_value = np.average(_numbers(tree, "leaf_value"), weights=weights) / shrinkage
    return shifts_all_rows(root_value, weights.sum(), _numbers(tree, "split_gain"))
