"""interpret's explainable boosting machines."""

from collections.abc import Hashable, Sequence
from copy import copy

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.estimator import Estimator, from_link_scale
from geom_ice.models.model import Fitted, Model, RecordedInputs
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Structure, Tables


@register_model("interpret")
class Explainable(Estimator):
    """It may treat numbers as levels, and makes up names for the columns of an array."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        names = getattr(fitted, "feature_names_in_", None)
        if names is None or list(names) == [f"feature_{i:04}" for i in range(len(names))]:
            return None, getattr(fitted, "n_features_in_", None)
        as_text = {str(name): name for name in data.columns}
        return [as_text.get(name, name) for name in names], len(names)

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        kinds = zip(self.inputs, getattr(self.fitted, "feature_types_in_", ()), strict=False)
        self.categorical = {name for name, kind in kinds if kind in ("nominal", "ordinal")}

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        fitted, base = self.fitted, np.ravel(self.fitted.intercept_)
        if fitted.link_ not in ("identity", "log", "logit", "mlogit"):
            return Model.structure(self, swept)
        tables = [scores.reshape(-1, len(base)) for scores in fitted.term_scores_]
        # A copy whose scores are their own line numbers does the binning.
        numbered = copy(fitted)
        numbered.intercept_ = 0.0
        numbered.term_scores_ = [
            np.arange(len(table), dtype=float).reshape(scores.shape[: len(features)])
            for table, scores, features in zip(
                tables, fitted.term_scores_, fitted.term_features_, strict=True
            )
        ]
        starts = np.cumsum([0, *map(len, tables)])
        return Tables(
            lambda fed: numbered.eval_terms(fed).astype(int), starts, np.vstack(tables), base
        )

    def from_margin(self, margin: Array) -> Array:
        return from_link_scale(self, margin)
