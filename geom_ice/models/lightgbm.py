"""LightGBM, as a scikit-learn estimator or a `Booster`."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..base.columns import Array, floats, with_levels
from ..base.messages import listing
from .booster import Booster, with_offset
from .model import Fed, NoShortcut
from .registry import register_model
from .trees import Ensemble, Tree, set_bits

LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "identity"),
    **dict.fromkeys(["mape", "lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}


@register_model("lightgbm")
class LightGBM(Booster):
    """Feeds the booster numbers in training order, since LightGBM checks neither."""

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        wrapped = hasattr(fitted, "fit")
        if wrapped and not fitted.__sklearn_is_fitted__():
            raise self.not_fitted()
        self.booster = booster = fitted.booster_ if wrapped else fitted
        text = booster.model_to_string(num_iteration=1)
        header, first_tree = (_fields(part) for part in text.split("\nTree=")[:2])

        self.inputs = self.pick_inputs(data, self._names(data), booster.num_feature())
        infos = zip(self.inputs, header["feature_infos"].split(), strict=True)
        self.categorical = {name for name, info in infos if info != "none" and info[0] != "["}
        self.levels = self._training_levels(data)

        objective, *options = header.get("objective", "custom").split()
        self.slope = next((float(o[8:]) for o in options if o.startswith("sigmoid:")), 1.0)
        link = None if "sqrt" in options else LINKS.get(objective)
        width = booster.num_model_per_iteration()
        classes = None
        if objective.startswith(("binary", "multiclass")):
            classes = getattr(fitted, "classes_", range(max(width, 2)))
        self.n_trees = booster.num_trees()
        self.n_averaged = 1
        if "\naverage_output\n" in text:
            self.n_averaged = booster.best_iteration or booster.current_iteration()
        self.describe_outputs(link, classes, width)

        # Without init_score, the first tree carries the log of the mean and is not shrunk.
        from_average = "[boost_from_average: 1]" in text and "[boosting: gbdt]" in text
        started_elsewhere = link == "log" and from_average and first_tree["shrinkage"] != "1"
        if started_elsewhere and not self.settings.has_offset:
            raise ValueError(
                f"{self.name} was fitted with init_score, which its predictions leave out. Pass "
                "offset= or exposure=, as a column name or a number (exposure=1 gives the rate)."
            )

    def _names(self, data: pd.DataFrame) -> list[Hashable] | None:
        stored = self.booster.feature_name()
        if stored == [f"Column_{i}" for i in range(len(stored))] and stored[0] not in data:
            return None
        names = []
        spelt: dict[str, list[Hashable]] = {}
        for own in data.columns:  # LightGBM stores spaces as underscores
            spelt.setdefault(str(own).replace(" ", "_"), []).append(own)
        for name in stored:
            matches = spelt.get(name, [])
            if len(matches) > 1 and self.settings.columns is None:
                raise ValueError(
                    f"LightGBM cannot tell {listing(matches)} apart. Drop the one it was not "
                    "fitted on."
                )
            names.append(matches[0] if matches else name)
        return names

    def _training_levels(self, data: pd.DataFrame) -> dict[Hashable, list[Hashable]]:
        """Pair the stored category lists, which have no names, with their columns."""
        stored = self.booster.pandas_categorical or []
        not_numbers = [name for name in self.inputs if data[name].dtype.kind not in "biuf"]
        flagged = [name for name in self.inputs if name in self.categorical or name in not_numbers]
        for candidates in (not_numbers, flagged):
            if len(candidates) == len(stored):
                return dict(zip(candidates, stored, strict=True))
        if stored:
            raise ValueError(
                f"{self.name} was fitted on {len(stored)} category columns, but the data suggests "
                f"{listing(flagged)}. Give the columns the dtypes they had in training."
            )
        return {}

    def feed(self, frame: pd.DataFrame) -> Fed:
        fed = np.empty((len(frame), len(self.inputs)), order="F")
        for position, name in enumerate(self.inputs):
            if name in self.levels:
                codes = with_levels(frame[name], self.levels[name]).codes
                fed[:, position] = np.where(codes < 0, np.nan, codes)
            else:
                fed[:, position] = floats(frame[name])
        return fed

    def native(self, fed: Fed) -> Any:
        return self.booster.predict(fed)

    def margin(self, fed: Fed, offset: Array | None) -> Any:
        sums = self.booster.predict(fed, raw_score=True) / self.n_averaged
        return with_offset(sums, offset) * self.slope

    def trees(self) -> Ensemble:
        if self.link is None:
            raise NoShortcut("the link of this objective is not known")
        blocks = self.booster.model_to_string().split("end of trees")[0].split("\nTree=")[1:]
        width = self.booster.num_model_per_iteration()
        weight = self.slope / self.n_averaged
        trees = [_read_tree(_fields(block), weight, i % width) for i, block in enumerate(blocks)]
        return Ensemble(trees, np.zeros(width), partial(np.asarray, dtype=float))


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def _read_tree(fields: dict[str, str], weight: float, first_sum: int) -> Tree:
    def numbers(name: str, kind: type = int) -> Array:
        return np.array(fields.get(name, "").split(), dtype=kind)

    decision, threshold = numbers("decision_type"), numbers("threshold", float)
    is_categorical, missing_type = decision & 1 == 1, decision >> 2
    if fields.get("is_linear") == "1" or (missing_type == 1).any():
        raise NoShortcut("linear trees and zero_as_missing are not read")
    # A split that met no missing value in training reads one as zero.
    missing_left = np.where(missing_type == 0, threshold >= 0, decision & 2 == 2) & ~is_categorical
    bounds, words = numbers("cat_boundaries"), numbers("cat_threshold").tolist()
    sets = {node: int(threshold[node]) for node in np.flatnonzero(is_categorical).tolist()}
    leaves = numbers("leaf_value", float)

    def with_leaves(splits: Array, fill: int = 0) -> Array:
        return np.concatenate([splits, np.full(len(leaves), fill)])

    # Leaves are numbered apart, as ~0, ~1, ...; here they follow the splits.
    left, right = (
        with_leaves(np.where(child < 0, len(decision) + ~child, child), -1)
        for child in (numbers("left_child"), numbers("right_child"))
    )
    return Tree(
        left,
        right,
        with_leaves(numbers("split_feature")),
        with_leaves(threshold),
        with_leaves(missing_left),
        np.concatenate([np.zeros(len(decision)), leaves * weight])[:, None],
        first_sum,
        {node: set_bits(words[bounds[i] : bounds[i + 1]]) for node, i in sets.items()},
    )
