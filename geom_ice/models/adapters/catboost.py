"""The adapter for CatBoost's classifier, regressor and ranker, and their base class."""

import json
import re
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import catboost
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats
from geom_ice.models import errors, outputs
from geom_ice.models.adapters.boosters import Booster, Objective
from geom_ice.models.inputs import RecordedInputs, match_columns, trial_rows
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.predictions import add_offset
from geom_ice.models.registry import register_model
from geom_ice.models.structures import NoShortcut, Splits, Structure, Tables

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
    "Cox": outputs.LOG_RELATIVE_HAZARD,
    "SurvivalAft": outputs.Quantity(
        "log of predicted time", scale="link", ratio=outputs.ratio_of("time")
    ),
    "RMSEWithUncertainty": outputs.PREDICTION,
}


class Condition(NamedTuple):
    """One element of a CTR: the level of a column, or the side of a border that it lies on.

    A CTR is a statistic of the target among the training rows that share some levels and lie on the
    same side of some borders. A split on one depends on several inputs together.
    """

    column: int
    border: float | None = None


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
        quantity = outputs.SCORE if link is None else outputs.quantity_of_loss(self.loss)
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


def read_ctr_conditions(fitted: Fitted) -> dict[int, set[Condition]]:
    """Return the conditions in each tree's CTRs, by the position of the tree."""
    with TemporaryDirectory() as folder:  # CatBoost writes its JSON only to a file
        path = Path(folder, "model.json")
        fitted.save_model(str(path), format="json")
        model = json.loads(path.read_bytes())
    info = model["features_info"]
    numeric = info.get("float_features", [])
    categorical = info["categorical_features"]

    def read_condition(element: dict[str, int]) -> Condition:
        if "border" in element:
            feature = numeric[element["float_feature_index"]]
            return Condition(feature["flat_feature_index"], element["border"])
        return Condition(categorical[element["cat_feature_index"]]["flat_feature_index"])

    # Splits are numbered through the numeric borders, the one-hot levels, and then CTR borders.
    first_ctr_split = sum(
        len(feature.get("borders") or feature.get("values") or ())
        for feature in numeric + categorical
    )
    conditions_by_split = []
    for ctr in info.get("ctrs", []):
        conditions_by_split += [set(map(read_condition, ctr["elements"]))] * len(ctr["borders"])

    conditions_by_tree: dict[int, set[Condition]] = {}
    for position, tree in enumerate(model["oblivious_trees"]):
        indices = [split["split_index"] - first_ctr_split for split in tree["splits"] or ()]
        ctrs = [conditions_by_split[index] for index in indices if index >= 0]
        conditions_by_tree[position] = set().union(*ctrs)
    return conditions_by_tree


def group_points(
    conditions_by_tree: dict[int, set[Condition]], swept: Sequence[int], points: ModelInput
) -> dict[int, Array]:
    """For each tree whose CTRs read a swept column, group the points that they treat alike."""
    table = pd.DataFrame(points)
    outcomes = {
        condition: _evaluate(condition, table.iloc[:, condition.column])
        for condition in set().union(*conditions_by_tree.values())
        if condition.column in swept
    }
    groups = {}
    for tree, conditions in conditions_by_tree.items():
        keys = [outcomes[condition] for condition in conditions if condition in outcomes]
        if keys:
            groups[tree] = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    return groups


def _evaluate(condition: Condition, column: pd.Series) -> Array:
    """Return a code for each value: its level, or its side of the border, with 2 for missing."""
    if condition.border is None:
        return pd.factorize(column)[0]
    numbers = column.to_numpy(np.float32)
    return np.where(np.isnan(numbers), 2, numbers > np.float32(condition.border))
