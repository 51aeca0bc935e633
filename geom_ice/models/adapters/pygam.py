"""The adapter for pygam's generalized additive models."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models import errors
from geom_ice.models.adapters.formulas import is_interaction
from geom_ice.models.adapters.sklearn.estimator import ScikitLearn
from geom_ice.models.inputs import RecordedInputs
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.outputs import COUNT, PREDICTION, Quantity
from geom_ice.models.predictions import add_offset
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, Structure

RATE = replace(COUNT, wordings=["predicted rate of {target}", "predicted rate"])


@register_model("pygam")
class Pygam(ScikitLearn):
    """Follows scikit-learn's conventions, but records only the number of its inputs."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        return RecordedInputs(None, fitted.statistics_["m_features"])

    def describe(self, data: pd.DataFrame) -> None:
        from pygam import PoissonGAM

        if not hasattr(self.fitted, "coef_"):
            raise errors.not_fitted(self.name)
        self.takes_offset = isinstance(self.fitted, PoissonGAM)
        super().describe(data)
        self.is_rowwise = True
        self.categorical = {
            self.inputs[term.feature]
            for term in self.fitted.terms
            if getattr(term, "dtype", None) == "categorical"
        }

    def regression_quantity(self) -> Quantity:
        # A PoissonGAM predicts at an exposure of 1, and does not record whether it had others.
        is_rate = self.takes_offset and not self.settings.has_offset
        return RATE if is_rate and self.settings.per is None else PREDICTION

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        predicted = super().predict_prepared(X, None)
        if offset is None or self.response == "link":
            return add_offset(predicted, offset)
        return predicted * np.exp(offset)[:, None]

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        terms = self.fitted.terms
        interactions = [term for term in terms if is_interaction(self._inputs_of(term), swept)]

        def designs(frame: pd.DataFrame) -> list[Array]:
            X = np.asarray(self.to_model_input(frame), dtype=float)
            return [term.build_columns(X).toarray() for term in interactions]

        return Additive(self._margins, designs if interactions else None)

    def _inputs_of(self, term: Fitted) -> set[Hashable]:
        positions = [*np.ravel(term.feature), getattr(term, "by", None)]
        return {self.inputs[position] for position in positions if position is not None}

    def _margins(self, X: ModelInput, offset: Array | None) -> Array:
        return add_offset(self.fitted._linear_predictor(X), offset)

    def from_margin(self, margin: Array) -> Array:
        if self.outputs[0].link is None:  # a link that only pygam knows, such as the inverse
            return self.fitted.link.mu(margin, self.fitted.distribution)
        return self.apply_inverse_link(margin)
