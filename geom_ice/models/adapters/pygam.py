"""pygam, which follows scikit-learn's conventions but for how it records its inputs."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.estimator import Estimator, from_link_scale
from geom_ice.models.model import Fed, Fitted, NoShortcut, RecordedInputs
from geom_ice.models.registry import register_model
from geom_ice.models.structures import Additive, Structure


@register_model("pygam")
class Pygam(Estimator):
    """It keeps no names, only how many columns it was fitted on."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        return None, fitted.statistics_["m_features"]

    def describe(self, data: pd.DataFrame) -> None:
        if not hasattr(self.fitted, "coef_"):
            raise self.not_fitted()
        super().describe(data)
        self.is_rowwise = True
        factors = [
            term.feature
            for term in self.fitted.terms
            if getattr(term, "dtype", None) == "categorical"
        ]
        self.categorical = {self.inputs[position] for position in factors}

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        moved = {
            position for position, name in enumerate(self.inputs) if name in (swept or self.inputs)
        }
        crossed = []
        for term in self.fitted.terms:
            reads = {*np.ravel(term.feature), getattr(term, "by", None)} - {None}
            if swept is None and len(reads) > 1:
                raise NoShortcut("the model has an interaction, and follows other steps")
            if reads & moved and reads - moved:
                crossed.append(term)

        def designs(frame: pd.DataFrame) -> list[Array]:
            fed = np.asarray(self.feed(frame), dtype=float)
            return [term.build_columns(fed).toarray() for term in crossed]

        return Additive(self._margins, designs if crossed else None)

    def _margins(self, fed: Fed, offset: Array | None) -> Array:
        return self.fitted._linear_predictor(fed)[:, None]

    def from_margin(self, margin: Array) -> Array:
        if self.outputs[0].link is None:  # such as the inverse
            return self.fitted.link.mu(margin, self.fitted.distribution)
        return from_link_scale(self, margin)
