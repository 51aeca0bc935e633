"""The adapter for LightGBM's scikit-learn estimators, its `Booster` and its `CVBooster`."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable
from itertools import islice, product

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats, kind_of, with_levels
from geom_ice._utils.messages import as_list, listing
from geom_ice.models import errors
from geom_ice.models.adapters.boosters import Booster, Objective
from geom_ice.models.adapters.lightgbm.trees import (
    read_header,
    read_trees,
    was_fitted_with_init_score,
)
from geom_ice.models.adapters.losses import quantity_of_loss
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.inputs import RecordedInputs
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.outputs import PREDICTION, SCORE, TYPICAL
from geom_ice.models.predictions import add_offset, as_array
from geom_ice.models.registry import register_model
from geom_ice.models.trees import Ensemble

LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "identity"),
    **dict.fromkeys(["mape", "lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}
MAX_PAIRINGS = 10_000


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
