"""How a parametric model's predictions move with its parameters, for the delta method."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fed, Model
from geom_ice.models.structures import Additive, Structure

STEP = 1e-4  # of a standard error


class Sensitivity(Model):
    """Slopes of predictions along independent directions of parameter error.

    Any linear summary of these slopes has the summary's standard error as its length.
    Columns run through the outputs once for each direction.
    """

    is_rowwise = True  # or the model itself has been refused
    fitted: Model

    def __init__(
        self,
        model: Model,
        params: Array,
        covariance: Array,
        respond_with: Callable[[Fed, Array | None, Array], Array],
    ) -> None:
        if covariance.shape != (params.size, params.size) or not np.isfinite(covariance).all():
            raise ValueError(
                f"{model.name} has no standard errors. Pass refits of it as model=, or leave out "
                "se=True."
            )
        # Decomposing correlations keeps precision when parameters differ greatly in size.
        errors = np.sqrt(np.diag(covariance))
        units = np.where(errors > 0, errors, 1)
        variances, axes = np.linalg.eigh(covariance / np.outer(units, units))
        directions = (units[:, None] * axes * np.sqrt(variances.clip(0))).T
        self.steps = [STEP * own.reshape(params.shape, order="F") for own in directions]
        self.params, self.respond_with = params, respond_with
        super().__init__(model, pd.DataFrame(), model.settings)

    def describe(self, data: pd.DataFrame) -> None:
        model = self.fitted
        self.name, self.inputs, self.can_be_pickled = model.name, model.inputs, model.can_be_pickled
        self.outputs = model.outputs * len(self.steps)

    def feed(self, frame: pd.DataFrame) -> Fed:
        return self.fitted.feed(frame)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        changes = [
            self.respond_with(fed, offset, self.params + step)
            - self.respond_with(fed, offset, self.params - step)
            for step in self.steps
        ]
        return np.hstack(changes) / (2 * STEP)


class LinearSensitivity(Sensitivity):
    """Of a model whose first margin is its design times its parameters, by the chain rule.

    Its margins are that one's slopes, and then the model's own.
    """

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        structure = self.fitted.structure(swept)
        assert isinstance(structure, Additive)
        return replace(structure, margins=self._margins, tolerance=1e-5)  # of a difference

    def _margins(self, design: Array, offset: Array | None) -> Array:
        width = len(self.params)
        sums = design[:, :width] @ np.transpose([*self.steps, self.params])
        sums[:, -1] += 0 if offset is None else offset
        return np.hstack([sums, design[:, width:]])

    def from_margin(self, margin: Array) -> Array:
        moves, own = np.hsplit(margin, [len(self.steps)])
        nudge = np.zeros_like(own)
        nudge[:, 0] = np.sqrt(np.einsum("ij,ij->i", moves, moves))
        rise = self.fitted.from_margin(own + nudge) - self.fitted.from_margin(own - nudge)
        slope = rise / (2 * STEP * np.where(nudge[:, :1] > 0, nudge[:, :1], 1))
        return (moves[:, :, None] * slope[:, None]).reshape(len(margin), -1)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        return self.from_margin(self._margins(fed, offset))
