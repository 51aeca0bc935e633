"""The adapter for interpret's explainable boosting machines."""

from collections.abc import Hashable, Sequence
from copy import copy

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.estimator import ScikitLearn
from geom_ice.models.inputs import RecordedInputs, match_columns
from geom_ice.models.model import Fitted, Model
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Structure, Tables


@register_model("interpret")
class ExplainableBoosting(ScikitLearn):
    """Follows scikit-learn's conventions, and offers its terms as look-up tables."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        names = getattr(fitted, "feature_names_in_", None)
        # Fitted on an array, it makes up the names feature_0000, feature_0001, ...
        if names is None or list(names) == [f"feature_{i:04}" for i in range(len(names))]:
            return RecordedInputs(None, getattr(fitted, "n_features_in_", None))
        return RecordedInputs(match_columns(names, data), len(names))

    def describe(self, data: pd.DataFrame) -> None:
        super().describe(data)
        types = zip(self.inputs, getattr(self.fitted, "feature_types_in_", ()), strict=False)
        self.categorical = {name for name, kind in types if kind in ("nominal", "ordinal")}

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        fitted = self.fitted
        if fitted.link_ not in ("identity", "log", "logit", "mlogit"):
            return Model.structure(self, swept)
        base = np.ravel(fitted.intercept_)
        tables = [scores.reshape(-1, len(base)) for scores in fitted.term_scores_]

        # A copy whose scores are their own line numbers leaves the binning to interpret.
        indexer = copy(fitted)
        indexer.intercept_ = 0.0
        indexer.term_scores_ = []
        for scores, features in zip(fitted.term_scores_, fitted.term_features_, strict=True):
            bins = scores.shape[: len(features)]
            indexer.term_scores_.append(np.arange(np.prod(bins), dtype=float).reshape(bins))
        return Tables(
            lines=lambda X: indexer.eval_terms(X).astype(int),
            starts=np.cumsum([0, *map(len, tables)]),
            values=np.vstack(tables),
            base=base,
        )

    def from_margin(self, margin: Array) -> Array:
        return self.apply_inverse_link(margin)
