"""LightGBM, as a scikit-learn estimator or a `Booster`."""

import math
import re
import sys
from collections.abc import Hashable
from itertools import islice, product, starmap

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats, kind_of, with_levels
from geom_ice._utils.messages import as_list, listing
from geom_ice.models.adapters.boosters import MarginModel, with_offset
from geom_ice.models.adapters.lightgbm.trees import (
    read_fields,
    read_lightgbm_tree,
    starts_from_init_score,
)
from geom_ice.models.model import Fed, Fitted, NoShortcut, RecordedInputs
from geom_ice.models.outputs import PREDICTION, SCORE
from geom_ice.models.predictions import as_array
from geom_ice.models.registry import register_model
from geom_ice.models.trees import Ensemble

LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "identity"),
    **dict.fromkeys(["mape", "lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}
MOST_PAIRINGS = 10_000


@register_model("lightgbm")
class LightGBM(MarginModel):
    """Feeds the booster numbers in training order, since LightGBM checks neither."""

    OFFSET_NAME = "init_score"
    absent = 0.0

    @classmethod
    def fits_of(cls, fitted: Fitted) -> list[Fitted]:
        is_folds = isinstance(fitted, sys.modules["lightgbm"].CVBooster)
        return list(fitted.boosters) if is_folds else [fitted]

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        stored = (fitted.booster_ if hasattr(fitted, "fit") else fitted).feature_name()
        if stored == [f"Column_{i}" for i in range(len(stored))] and stored[0] not in data:
            return None, len(stored)
        spelt: dict[str, list[Hashable]] = {}
        for own in data.columns:  # LightGBM stores spaces as underscores
            spelt.setdefault(str(own).replace(" ", "_"), []).append(own)
        for name in stored:
            if len(spelt.get(name, [])) > 1:
                raise ValueError(
                    f"LightGBM cannot tell {listing(spelt[name])} apart. Drop the one it was not "
                    "fitted on."
                )
        return [spelt.get(name, [name])[0] for name in stored], len(stored)

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        wrapped = hasattr(fitted, "fit")
        if wrapped and not fitted.__sklearn_is_fitted__():
            raise self.not_fitted()
        self.booster = booster = fitted.booster_ if wrapped else fitted
        self.first_round = booster.model_to_string(num_iteration=1)
        header = read_fields(self.first_round.split("\nTree=")[0])
        # The wrapper hands its parameters on to predict, where these change the answer.
        params = fitted.get_params() if wrapped else {}
        self.options = {k: v for k, v in params.items() if k.startswith("pred_early_stop")}

        chosen = self.settings.columns
        names, count = self.recorded_inputs(
            fitted, data if chosen is None else data.filter(as_list(chosen))
        )
        self.inputs, self.is_named = self.pick_inputs(data, names, count), names is not None
        ranges = dict(zip(self.inputs, header["feature_infos"].split(), strict=True))
        self.levels = self._training_levels(data, ranges)
        declared = {name for name, own in ranges.items() if own != "none" and own[0] != "["}
        self.categorical = declared | set(self.levels)

        self.objective, *options = header.get("objective", "custom").split()
        self.slope = next((float(o[8:]) for o in options if o.startswith("sigmoid:")), 1.0)
        link = None if "sqrt" in options else LINKS.get(self.objective)
        width = booster.num_model_per_iteration()
        classes = None
        if self.objective.startswith(("binary", "multiclass")):
            classes = getattr(fitted, "classes_", range(max(width, 2)))
        self.n_trees, self.n_averaged = booster.num_trees(), 1
        if "\naverage_output\n" in self.first_round:
            stopped = booster.best_iteration > 0
            self.n_averaged = booster.best_iteration if stopped else booster.current_iteration()
        quantiles = []
        if self.objective == "quantile":
            quantiles = [float(alpha) for alpha in re.findall(r"\[alpha: (.*)\]", self.first_round)]
        is_score = self.objective in ("custom", "lambdarank", "rank_xendcg")
        self.describe_outputs(link, classes, width, SCORE if is_score else PREDICTION, quantiles)

    def shows_offset(self) -> bool:
        return starts_from_init_score(self.first_round, self.objective)

    def _training_levels(
        self, data: pd.DataFrame, ranges: dict[Hashable, str]
    ) -> dict[Hashable, list[Hashable]]:
        """Pair the stored category lists, which are in order but have no names, with columns."""
        stored = self.booster.pandas_categorical or []
        not_numbers = [name for name in self.inputs if data[name].dtype.kind not in "biuf"]
        if not stored:
            return {}

        def fits(name: Hashable, levels: list[Hashable]) -> bool:
            """Whether the model saw the column as codes of the levels, and the data has them."""
            seen = np.array(re.findall(r"[^][:]+", ranges[name].replace("none", "0")), dtype=float)
            if not np.isin(seen, np.arange(-1, len(levels))).all():
                return False
            found = data[name].dropna().iloc[:10_000]
            return found.empty or bool(found.isin(levels).any())

        in_order = dict(zip(not_numbers, stored, strict=False))
        if len(not_numbers) == len(stored) and all(starmap(fits, in_order.items())):
            return in_order
        choices = [[name for name in self.inputs if fits(name, levels)] for levels in stored]
        texts = {name for name in not_numbers if not _holds_numbers(data[name])}
        pairings = [
            names
            for names in islice(product(*choices), MOST_PAIRINGS)
            if texts <= set(names) and (np.diff([*map(self.inputs.index, names)]) > 0).all()
        ]
        if len(pairings) == 1 and math.prod(map(len, choices)) <= MOST_PAIRINGS:
            return dict(zip(pairings[0], stored, strict=True))
        if len(texts) == len(not_numbers) == len(stored):  # some column has only unseen levels
            return in_order
        raise ValueError(
            f"{self.name} was fitted on {len(stored)} category columns, but does not say which. "
            'Give the columns the dtypes they had in training, as with astype("category").'
        )

    def feed(self, frame: pd.DataFrame) -> Fed:
        if (
            not self.is_named
            and not self.levels
            and all(kind.kind in "biuf" for kind in frame.dtypes[self.inputs])
        ):
            return as_array(frame[self.inputs])
        fed = np.empty((len(frame), len(self.inputs)), order="F")
        for position, name in enumerate(self.inputs):
            if name in self.levels:
                codes = with_levels(frame[name], self.levels[name]).codes
                fed[:, position] = np.where(codes < 0, np.nan, codes)
            else:
                fed[:, position] = floats(frame[name])
        return fed

    def native(self, fed: Fed) -> ArrayLike:
        return self.booster.predict(fed, **self.options)

    def margin(self, fed: Fed, offset: Array | None) -> ArrayLike:
        sums = self.booster.predict(fed, raw_score=True, **self.options) / self.n_averaged
        return with_offset(sums, offset) * self.slope

    def trees(self) -> Ensemble:
        if self.link is None:
            raise NoShortcut("the link of this objective is not known")
        if self.options.get("pred_early_stop"):
            raise NoShortcut("pred_early_stop leaves out trees")
        blocks = self.booster.model_to_string().split("end of trees")[0].split("\nTree=")[1:]
        width = self.booster.num_model_per_iteration()
        weight = self.slope / self.n_averaged
        trees = [
            read_lightgbm_tree(read_fields(block), weight, i % width)
            for i, block in enumerate(blocks)
        ]
        return Ensemble(trees, np.zeros(width), _as_compared)


def _holds_numbers(column: pd.Series) -> bool:
    """Whether a column that is no number by its dtype, such as a category, has numbers in it."""
    return kind_of(pd.Series(column.dropna().iloc[:100].tolist())) == "number"


def _as_compared(fed: Array) -> Array:
    """LightGBM reads an array of anything but floats as float32."""
    return np.asarray(fed if fed.dtype.kind == "f" else fed.astype(np.float32), dtype=float)
