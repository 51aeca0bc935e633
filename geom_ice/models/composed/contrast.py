"""A model that predicts the effect of changing one input in each row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils import columns
from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import hint, listing, require
from geom_ice.models.composed.difference import as_differences, predict_default_outputs
from geom_ice.models.inputs import trial_rows
from geom_ice.models.linked import columns_read, compute_column
from geom_ice.models.model import Fitted, Model
from geom_ice.models.outputs import as_ratio, log_scale_of, ratio_of_means
from geom_ice.models.registry import adapt, fits_in, register_model
from geom_ice.models.structures import NoShortcut, Part, Parts, Structure
from geom_ice.models.wrapper import Wrapper, ask_inner


@dataclass(frozen=True, eq=False)
class Change:
    """What `contrast` returns."""

    model: Fitted
    feature: Hashable
    a: object
    b: object

    def predict(self, data: UserFrame) -> Array:
        """Return each row's prediction at `a` minus that at `b`, for the default outputs."""
        return predict_default_outputs(self, data)


@with_setup
def contrast(model: Fitted, feature: Hashable, a: object, b: object) -> Change:
    """A model that predicts each row with `feature` set to `a`, less the same row at `b`.

    Its curves show how the effect of that change depends on other features. `se=True` works if it
    does for the model. With `ratio=True`, each row's `a` is divided by its `b`.

    Parameters
    ----------
    model : model
        A fitted model, a function, or a list of refits.
    feature : Hashable
        One of its inputs.
    a, b : object
        Two values of that input. Either may be a function of the frame that gives a value for each
        row, such as `lambda d: d.price * 1.1`.

    Examples
    --------
    {diamonds}
    >>> heavier = contrast(model, "carat", lambda d: d.carat * 1.1, lambda d: d.carat)
    >>> (
    ...     ggplot(gems, aes(y="price"))
    ...     + geom_pdp(model=heavier, feature="clarity")
    ...     + labs(y="Price of 10% more weight")
    ... ).show()
    """
    if isinstance(model, dict):
        raise TypeError("contrast() takes one model. Call it on each model of the dict.")
    are_valid = all(callable(v) or (pd.api.types.is_scalar(v) and pd.notna(v)) for v in (a, b))
    if not are_valid or a == b:
        raise ValueError(
            "contrast() takes two different values or functions, and no missing value."
        )
    return Change(model, feature, a, b)


@register_model(Change)
class Contrast(Wrapper):
    """Takes the inner model's inputs, less the one that it sets, plus any that it reads."""

    takes_linked = True  # through the inner model
    fitted: Change

    @classmethod
    def split_fits(cls, fitted: Change) -> list[Fitted]:
        fits = fits_in(fitted.model)
        return [fitted] if len(fits) == 1 else [replace(fitted, model=fit) for fit in fits]

    @classmethod
    def unwrap(cls, fitted: Change) -> Fitted:
        return fitted.model

    def describe(self, data: pd.DataFrame) -> None:
        change = self.fitted
        (fit,) = fits_in(change.model)
        self.inner = model = adapt(fit, data, replace(self.settings, label=None, ratio=False))
        used = [name for name in model.inputs if name not in model.ignored]
        require(change.feature, used, "The feature of contrast()", f"an input of {model.name}")
        column, self.sides = data[change.feature], [change.a, change.b]
        functions = [side for side in self.sides if callable(side)]
        values = [side for side in self.sides if not callable(side)]
        if change.feature not in model.categorical:
            column = columns.widened(column, values)
        self.values = _cast_like(values, column)
        self.read = columns_read(functions, trial_rows(data, model.inputs, 2), self)

        self.is_rowwise = model.is_rowwise and not functions
        others = [name for name in model.inputs if name != change.feature]
        self.inputs = list(dict.fromkeys(others + self.read))
        self.ignored = model.ignored - set(self.read)
        if functions:
            sides = f" (from changing {change.feature})"
        else:
            name = "" if columns.kind_of(self.values) == "level" else f"{change.feature} at "
            versus = "against" if self.settings.ratio else "less"
            sides = f" ({name}{change.a} {versus} {change.b})"
        self.outputs = as_differences(model.outputs, sides)
        self.takes_logs, self.log_of_base = False, 1.0
        if self.settings.ratio:
            self._describe_ratios(sides)

    def _describe_ratios(self, sides: str) -> None:
        """Predict the log of each row's ratio, which on a log scale is the difference itself."""
        first = self.inner.outputs[0]
        scale = log_scale_of(first)
        self.takes_logs = scale is None
        self.log_of_base = 1 if scale is None else np.log(scale.base)
        ratio = (ratio_of_means(first.quantity) if scale is None else scale.ratio).reworded(
            "", sides
        )
        quantity = ratio.reworded("log of ", scale="difference", ratio=ratio)
        self.outputs = [as_ratio(output, quantity) for output in self.inner.outputs]

    @property
    def required_columns(self) -> list[Hashable]:
        others = [name for name in self.inner.required_columns if name != self.fitted.feature]
        return list(dict.fromkeys(others + self.read))

    def predict(self, frame: pd.DataFrame) -> Array:
        return self._compare(*self.predict_sides(self.inner, frame))

    def predict_sides(self, model: Model, frame: pd.DataFrame) -> list[Array]:
        """Predict the rows at `a` and at `b`, by the inner model or by that of its gradients."""
        return [model.predict_outputs(self._set_feature(side, frame)) for side in (0, 1)]

    def _compare(self, at_a: Array, at_b: Array) -> Array:
        if not self.takes_logs:
            return self.log_of_base * (at_a - at_b)
        if (at_a <= 0).any() or (at_b <= 0).any():
            raise ValueError("A row's ratio needs predictions above 0. Leave out ratio=.")
        return np.log(at_a / at_b)

    def sensitivity(self) -> tuple[Model, float]:
        if not self.takes_logs:
            return super().sensitivity()
        gradients = LogRatioGradients(self, pd.DataFrame(), self.settings)
        return gradients, gradients.degrees_of_freedom

    def _set_feature(self, side: int, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with the feature set to `a` (side 0) or to `b` (side 1)."""
        frame = frame.copy()  # a model may write into its input
        frame.index = pd.RangeIndex(len(frame))
        function = self.sides[side]
        if callable(function):
            values = pd.Series(compute_column(function, frame, self), frame.index)
            if isinstance(self.values.dtype, pd.CategoricalDtype):  # a model may read its codes
                values = columns.with_known_levels(values, self.values.dtype.categories)
        else:
            values = self.values.array.take([min(side, len(self.values) - 1)]).repeat(len(frame))
        frame[self.fitted.feature] = values
        return frame[self.inner.required_columns]

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.read and (swept is None or not set(swept).isdisjoint(self.read)):
            raise NoShortcut("the change depends on the feature")
        parts = [Part(self.inner, partial(self._set_feature, side)) for side in (0, 1)]
        return Parts(parts, self._compare)


class LogRatioGradients(Wrapper):
    """The gradients of a contrast that takes logs: those of each side, over its predictions."""

    inner: Contrast
    required_columns = ask_inner()

    def describe(self, data: pd.DataFrame) -> None:
        self.inner = self.fitted
        self.gradients, self.degrees_of_freedom = self.inner.inner.sensitivity()
        self.outputs = self.gradients.outputs

    def predict(self, frame: pd.DataFrame) -> Array:
        slopes = self.inner.predict_sides(self.gradients, frame)
        predicted = self.inner.predict_sides(self.inner.inner, frame)
        at_a, at_b = np.divide(
            slopes, np.tile(predicted, len(self.outputs) // len(self.inner.outputs))
        )
        return at_a - at_b


def _cast_like(values: list[object], column: pd.Series) -> pd.Series:
    """Cast values to a column's dtype, refusing those that it cannot hold."""
    if columns.kind_of(column) == "level" and column.dtype.kind != "b":
        _check_levels(values, column)
    series = pd.Series(values, dtype=None if values else column.dtype)
    try:
        cast = series.astype(column.dtype)
        is_exact = column.dtype.kind not in "biu" or (cast == series).all()
    except (TypeError, ValueError):
        is_exact = False
    if not is_exact:
        raise ValueError(
            f"The {column.dtype} column {column.name!r} cannot hold {listing(values)}. Choose "
            "values that it can, or convert it."
        )
    return cast


def _check_levels(values: list[object], column: pd.Series) -> None:
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    levels = list(column.cat.categories if is_declared else columns.sorted_levels(column))
    for value in values:
        if columns.with_levels(pd.Series([value], dtype=object), levels).isna().all():
            raise ValueError(
                f"contrast() got {listing([value])}, which is not a level of {column.name!r} "
                f"in the data. {hint(value, levels)}"
            )
