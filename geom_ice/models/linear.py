"""The base of models whose margin is a design matrix times coefficients."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import listing
from geom_ice.models import errors
from geom_ice.models.model import Fitted, Model, ModelInput, ModelSettings
from geom_ice.models.outputs import on_link_scale
from geom_ice.models.predictions import add_offset, as_dense, inverse_link
from geom_ice.models.structures import Additive, Structure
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


class LinearModel(Model):
    """The base of a kind of model that predicts `inverse link(design @ coefficients)`.

    A subclass writes `describe` and `design`, and is announced with `register_model`. It then
    takes `response="link"`, `offset=` and `exposure=`, and `se=True` by the delta method. Features
    that are in no interaction take the additive shortcut.

    Attributes
    ----------
    coefficients
        One for each column of the design. `describe` must set it, along with `inputs`.
    link
        "identity", which is the default, "log" or "logit".
    covariance
        The covariance matrix of the coefficients. Without it, `se=True` needs refits.
    degrees_of_freedom
        For intervals from Student's t. By default they are normal.
    outputs
        Optionally one `Output`, to name the target or the quantity.

    Examples
    --------
    >>> import numpy as np
    >>> from plotnine import *
    >>> from geom_ice import *
    >>> from geom_ice.data import titanic
    >>> class Counts:
    ...     beta = [0.6, -0.05]
    ...     vcov = [[0.0049, -0.00016], [-0.00016, 0.000008]]
    >>> @register_model(Counts)
    ... class CountsModel(LinearModel):
    ...     link = "log"
    ...     def describe(self, data):
    ...         self.inputs = self.pick_inputs(data, ["age"])
    ...         self.coefficients = self.fitted.beta
    ...         self.covariance = self.fitted.vcov
    ...     def design(self, frame):
    ...         return np.column_stack([np.ones(len(frame)), frame["age"]])
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Counts(), feature="age", se=True)).show()
    """

    LINKS: tuple[str, ...] = ("identity", "log", "logit")  # those that `from_margin` can invert

    takes_offset = True
    coefficients: Array
    link: str | None = "identity"
    covariance: Array | None = None
    degrees_of_freedom: float = np.inf

    def __init__(self, fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> None:
        super().__init__(fitted, data, settings)
        self.describe_response(data)
        if settings.exposure is not None and not self.takes_exposure:
            raise errors.no_log_link(self.name, takes_offset=self.takes_offset)

    def design(self, frame: pd.DataFrame) -> ArrayLike:
        """Build the (rows, coefficients) design matrix from a pandas frame of the inputs.

        It includes the intercept's column of ones, if the model has one.
        """
        raise NotImplementedError(f"{type(self).__name__} must define design(frame).")

    def describe_response(self, data: pd.DataFrame) -> None:
        """Validate what `describe` set, and put the output on the scale of `response=`."""
        adapter = type(self).__name__
        if type(self).predict is not Model.predict:
            raise TypeError(
                f"{adapter} defines predict(), which response= and se=True would not follow. "
                "Define only design(), or derive it from Model."
            )
        if self.link is None or self.link not in self.LINKS:
            raise ValueError(
                f"{adapter} has link={self.link!r}. Choose from {listing(self.LINKS)}, or derive "
                "it from Model and apply the link in predict()."
            )
        if not hasattr(self, "coefficients") or np.ndim(self.coefficients) != 1:
            raise ValueError(
                f"{adapter}.describe() must set self.coefficients, with one number for each "
                "column of the design."
            )
        self.coefficients = np.asarray(self.coefficients, dtype=float)
        mean = self.outputs[0].quantity
        offered = {"prediction": mean, "link": on_link_scale(mean, self.link)}
        self.choose_response(offered, self.link)

    @property
    def takes_exposure(self) -> bool:
        """Whether adding a log exposure to the margin multiplies the prediction."""
        return self.link == "log"

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        return frame[self.inputs]

    def multiply(self, X: ModelInput, coefficients: Array) -> Array:
        """Multiply the design of the rows by each column of a matrix of coefficients."""
        design = as_dense(self.design(self.as_frame(X)))
        expected = (X.shape[0], len(coefficients))
        if design.shape != expected:
            raise ValueError(
                f"{type(self).__name__}.design() returned shape {design.shape}, not {expected}. "
                "It must give a column for each coefficient, whichever rows it is given."
            )
        return design @ coefficients

    def margin(self, X: ModelInput, offset: Array | None) -> Array:
        """Compute the linear predictor, with the offset, as a column."""
        return add_offset(self.multiply(X, self.coefficients[:, None]), offset)

    def from_margin(self, margin: Array) -> Array:
        return margin if self.response == "link" else inverse_link(self.link, margin)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        return self.from_margin(self.margin(X, offset))

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        # With an interaction this does not match the model, so the engine's check rejects it.
        return Additive(self.margin)

    def sensitivity(self) -> tuple[Model, float]:
        if self.covariance is None:
            hint = f" Or set self.covariance in {type(self).__name__}.describe()."
            raise errors.no_standard_errors(self.name, hint)
        gradients = LinearSensitivity(self, self.coefficients, self.covariance)
        return gradients, self.degrees_of_freedom


class LinearSensitivity(Sensitivity):
    """The gradients of a `LinearModel` by the chain rule, which lets them take its shortcut.

    Its margins are the change in the model's margin for each step, and last that margin itself.
    """

    fitted: LinearModel

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        structure = self.fitted.structure(swept)
        assert isinstance(structure, Additive)
        # The gradients are finite differences, and so are less precise than predictions.
        return replace(structure, margins=self._margins, tolerance=1e-5)

    def _margins(self, X: ModelInput, offset: Array | None) -> Array:
        margins = self.fitted.multiply(X, np.column_stack([*self.steps, self.coefficients]))
        if offset is not None:
            margins[:, -1] += offset
        return margins

    def from_margin(self, margin: Array) -> Array:
        changes, center = np.hsplit(margin, [len(self.steps)])
        # Differentiate the inverse link over a distance like that of the changes.
        delta = np.sqrt(np.einsum("ij,ij->i", changes, changes))[:, None]
        rise = self.fitted.from_margin(center + delta) - self.fitted.from_margin(center - delta)
        slope = rise / (2 * STEP * np.where(delta > 0, delta, 1))
        return (changes[:, :, None] * slope[:, None]).reshape(len(margin), -1)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        return self.from_margin(self._margins(X, offset))
