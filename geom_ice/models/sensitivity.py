"""The gradients of a model's predictions with respect to its coefficients, for the delta method."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.wrapper import Wrapper

STEP = 1e-4  # the size of a finite difference, in standard errors


class Sensitivity(Wrapper):
    """Predicts a model's gradients along uncorrelated directions of error in its coefficients.

    Each direction is one standard error long. So the norm of a linear summary of the gradients,
    such as their mean over the rows, is the standard error of that summary of the predictions.
    The columns repeat the model's outputs once for each direction.

    A subclass writes `predict_prepared`, which differentiates along `steps`.
    """

    is_rowwise = True  # otherwise the model itself has already been refused

    def __init__(self, model: Model, coefficients: Array, covariance: Array) -> None:
        covariance = np.asarray(covariance, dtype=float)
        is_square = covariance.shape == (coefficients.size, coefficients.size)
        if not is_square or not np.isfinite(covariance).all():
            raise ValueError(
                f"{model.name} has no standard errors. Pass refits of it as model=, or leave out "
                "se=True."
            )
        self.coefficients = coefficients
        self.steps = [
            STEP * direction.reshape(coefficients.shape, order="F")
            for direction in _error_directions(covariance)
        ]
        super().__init__(model, pd.DataFrame(), model.settings)

    def describe(self, data: pd.DataFrame) -> None:
        self.inner = self.fitted
        self.outputs = self.inner.outputs * len(self.steps)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        return self.inner.to_model_input(frame)


def _error_directions(covariance: Array) -> Array:
    """Return a matrix `d`, with a direction in each row, such that `d.T @ d` is the covariance."""
    # Decomposing the correlations keeps precision when coefficients differ greatly in size.
    standard_errors = np.sqrt(np.diag(covariance))
    scales = np.where(standard_errors > 0, standard_errors, 1)
    variances, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
    return (scales[:, None] * axes * np.sqrt(variances.clip(0))).T
