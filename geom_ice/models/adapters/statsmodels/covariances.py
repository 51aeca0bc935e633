"""Reads the covariance of a statsmodels result, and differentiates its predictions."""

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.sensitivity import STEP, Sensitivity


def is_penalized(result: Fitted) -> bool:
    """Whether a penalty shrank or selected the coefficients, other than a GAM's for smoothness.

    A GAM's covariance is the Bayesian one, which allows for the bias of smoothing.
    """
    model = result.model
    if isinstance(model, MixedLM):
        return not hasattr(result, "reml")  # which fit() records, and fit_regularized() does not
    if hasattr(model, "pen_weight"):
        return not hasattr(model, "smoother")
    is_penalized_kind = type(result).__name__.startswith(("L1", "Regularized", "Theil"))
    return is_penalized_kind or hasattr(result, "regularized")


def read_covariance(result: Fitted, size: int) -> Array:
    """Return the covariance of a result's first parameters, or NaN if it has none."""
    try:
        return np.asarray(result.cov_params())[:size, :size]
    except (AttributeError, ValueError, NotImplementedError):  # as when the Hessian is singular
        return np.full((1, 1), np.nan)


class FiniteDifferences(Sensitivity):
    """The gradients of a result with several margins, or with parameters outside its margin."""

    fitted: Fitted  # a `Statsmodels`

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        changes = [
            self.fitted.respond_with(self.coefficients + step, X, offset)
            - self.fitted.respond_with(self.coefficients - step, X, offset)
            for step in self.steps
        ]
        return np.hstack(changes) / (2 * STEP)
