"""The interface that every fitted model is adapted to."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.frames import FrameKind, UserFrame
from geom_ice._utils.messages import as_list, listing, require
from geom_ice.models import errors
from geom_ice.models.inputs import RecordedInputs, choose_inputs
from geom_ice.models.outputs import Output, Quantity, shown_by_default
from geom_ice.models.predictions import as_columns, as_dense, inverse_link
from geom_ice.models.structures import ShortcutHooks

# A user's fitted model.
Fitted: TypeAlias = Annotated[Any, "model"]
# Rows in the form that a model's library takes: a frame, an array or a sparse matrix.
ModelInput: TypeAlias = Any


@dataclass(frozen=True)
class ModelSettings:
    """The settings that decide what a model is given and what it returns."""

    columns: Sequence[Hashable] | None = None
    output: Hashable | Sequence[Hashable] = None
    response: str | None = None
    times: float | Sequence[float] | None = None
    offset: str | float | None = None
    exposure: str | float | None = None
    linked: Mapping[Hashable, Callable[[UserFrame], object]] | None = None
    fitted_with_offset: bool | None = None
    groups: Hashable = None
    label: str | None = None
    per: Hashable = None
    ratio: bool = False  # then a `contrast` predicts the log of the ratio of its sides
    frame_kind: FrameKind | None = None
    extra_classes: tuple[Hashable, ...] = ()  # classes that a function returned on the grid
    is_refit: bool = False  # whether it is one of `bootstrap`'s refits, and not the original fit

    @property
    def has_offset(self) -> bool:
        """Whether an offset or an exposure is added to the margin."""
        return self.offset is not None or self.exposure is not None


class Model(ShortcutHooks):
    """The base of a kind of model: named inputs in, and described outputs out.

    A subclass writes `describe` and `predict`, and is announced with `register_model`. For a model
    with coefficients and a link, subclass `LinearModel` instead.

    Attributes
    ----------
    fitted
        The user's model, which must not be changed.
    name
        What legends and messages call it. By default the name of its class.
    inputs
        The columns that it takes, in order. `pick_inputs` finds and checks them.
    outputs
        An `Output` for each column that `predict` returns. By default one plain prediction.
    categorical
        The numeric inputs that it treats as levels.

    Examples
    --------
    >>> from plotnine import *
    >>> from geom_ice import *
    >>> from geom_ice.data import titanic
    >>> class Tariff:
    ...     rate = 0.2
    >>> @register_model(Tariff)
    ... class TariffModel(Model):
    ...     def describe(self, data):
    ...         self.inputs = self.pick_inputs(data, ["fare"])
    ...         self.outputs = [Output(quantity=Quantity("tax"))]
    ...     def predict(self, frame):
    ...         return self.fitted.rate * frame["fare"] ** 0.5
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Tariff(), feature="fare")).show()
    """

    takes_offset = False  # it applies `offset=` and `exposure=`
    takes_times = False  # it has an output for each of `times=`
    takes_groups = False  # it adds the random effects of `groups=`
    takes_linked = False  # it applies `linked=` itself
    takes_any_column = False  # its inputs are all the columns, which may include the target
    is_rowwise = False  # a row's prediction is known not to depend on the other rows
    can_be_pickled = True  # if not, parallel workers are threads
    may_have_more_classes = False  # its classes are only those that it has returned so far

    def __init__(self, fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> None:
        self.fitted = fitted
        self.settings = settings
        self.name: str = getattr(fitted, "__name__", type(fitted).__name__)
        self.inputs: list[Hashable] = []
        self.outputs = [Output()]
        self.categorical: set[Hashable] = set()
        self.ignored: set[Hashable] = set()  # inputs that the model is given but does not use
        self.response: str | None = None
        self.describe(data)

    # Questions about a fitted model that are asked before it is adapted.

    @classmethod
    def specialize(cls, fitted: Fitted) -> type["Model"]:
        """Return the adapter for a fitted model whose class alone does not decide it."""
        return cls

    @classmethod
    def split_fits(cls, fitted: Fitted) -> list[Fitted]:
        """Return the separate fits in an object, such as the folds of a cross-validation."""
        return [fitted]

    @classmethod
    def unwrap(cls, fitted: Fitted) -> Fitted:
        """Return the model or list of fits that an object wraps, or None if it wraps nothing."""
        return None

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        """Return what a model recorded about its inputs, with names spelled as in the data."""
        return RecordedInputs()

    # Describing the inputs and outputs.

    def describe(self, data: pd.DataFrame) -> None:
        """Set `inputs`, and whichever other attributes differ from their defaults."""
        self.inputs = self.pick_inputs(data)

    def pick_inputs(
        self, data: pd.DataFrame, names: Sequence[Hashable] | None = None, count: int | None = None
    ) -> list[Hashable]:
        """Choose the input columns, given the `names` or the `count` that the model recorded."""
        return choose_inputs(self.name, data, RecordedInputs(names, count), self.settings.columns)

    def choose_response(self, offered: Mapping[str, Quantity], link: str | None = None) -> None:
        """Give the outputs the quantity that `response=` asks for, by default the first offered."""
        self.response = self.settings.response or next(iter(offered))
        if self.response not in offered:
            choices = [response for response in offered if response != "prediction"]
            raise errors.no_such_response(self.name, self.response, choices)
        quantity = offered[self.response]
        self.outputs = [replace(output, quantity=quantity, link=link) for output in self.outputs]

    def check_settings(self, data: pd.DataFrame) -> None:
        """Refuse a response, times, an offset or an exposure that the model would ignore."""
        settings = self.settings
        if settings.times is not None and not self.takes_times:
            raise ValueError(
                "times= needs a survival model of scikit-survival, lifelines or statsmodels, not "
                f"{self.name}. Leave it out, or give it to one model with "
                "as_model(model, times=...)."
            )
        if settings.groups is not None and not self.takes_groups:
            raise ValueError(f"groups= needs a MixedLM of statsmodels, not {self.name}.")
        if settings.response not in (None, self.response):
            hint = self._linear_model_hint() if settings.response == "link" else ""
            raise errors.no_such_response(self.name, settings.response, [], hint)
        if settings.fitted_with_offset and not settings.has_offset:
            raise errors.forgotten_offset(self.name, "an offset")
        for role, value in (("offset", settings.offset), ("exposure", settings.exposure)):
            if value is not None and not self.takes_offset:
                raise ValueError(
                    f"{self.name} cannot take {role}=. Leave it out, or pass a function that "
                    f"applies it as the model.{self._linear_model_hint()}"
                )
            if isinstance(value, str):
                require(value, data.columns, role)

    def check_reference(self, reference: pd.DataFrame) -> None:
        """Refuse reference data that conflicts with what the model kept of its training data."""

    def _linear_model_hint(self) -> str:
        """Point to `LinearModel`, but only if this adapter is the user's to change."""
        is_built_in = type(self).__module__.startswith("geom_ice.")
        return "" if is_built_in else errors.LINEAR_MODEL_HINT

    @property
    def required_columns(self) -> list[Hashable]:
        """Every column that a prediction reads: the inputs, the offset and the exposure."""
        values = (self.settings.offset, self.settings.exposure)
        offset_columns = [value for value in values if isinstance(value, str)]
        return list(dict.fromkeys([*self.inputs, *offset_columns]))

    @property
    def width(self) -> int:
        """Roughly how many values it holds for each row that it predicts, which limits a batch."""
        return len(self.required_columns) + len(self.outputs)

    @property
    def linkable_columns(self) -> list[Hashable]:
        """The columns that `linked=` can recompute."""
        return self.required_columns

    def selected_outputs(self) -> list[Hashable]:
        """Return the names of the outputs in `output=`, or else of those shown by default."""
        if self.settings.output is None:
            return shown_by_default(self.outputs)
        return list(dict.fromkeys(as_list(self.settings.output)))

    def positions_of(self, names: Sequence[Hashable]) -> list[int]:
        """Return the positions of the named outputs among the columns that `predict` returns."""
        output_names = [output.name for output in self.outputs]
        for name in names:
            require(name, output_names, "output", f"an output of {self.name}")
        return [output_names.index(name) for name in names]

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        """Evaluate a formula's left side, such as `I(y / e)`, or return None if it is unknown."""
        return None

    # Built-in adapters write `to_model_input` and `predict_prepared`, which shortcuts run apart.

    def predict(self, frame: pd.DataFrame) -> Array:
        """Predict from a pandas frame of the inputs: a number, or a row of them, for each row."""
        return self.predict_prepared(self.to_model_input(frame), self.offset(frame))

    def predict_outputs(self, frame: pd.DataFrame) -> Array:
        """Call `predict`, and validate its result as an array of (rows, outputs)."""
        needs = self.required_columns
        if len(frame.columns) != len(needs):
            frame = frame[needs]
        predicted = as_columns(self.predict(frame), len(frame))
        if predicted.shape[1] != len(self.outputs):
            raise ValueError(
                f"{self.name} returned {predicted.shape[1]} numbers a row, but has "
                f"{len(self.outputs)} outputs. It must return the same outputs for any rows."
            )
        return predicted

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        """Convert a frame to the form that the library takes."""
        if list(frame.columns) != self.inputs:
            frame = frame[self.inputs]
        return self.to_user_frame(frame)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        """Predict from the result of `to_model_input`."""
        if type(self).predict is Model.predict:
            raise NotImplementedError(f"{type(self).__name__} must define predict(frame).")
        frame = self.as_frame(X)
        return as_columns(self.predict(frame), len(frame))

    def as_frame(self, X: ModelInput) -> pd.DataFrame:
        """Return the inputs as a frame, since the earlier steps of a pipeline may give an array."""
        return X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_dense(X))[self.inputs]

    def to_user_frame(self, frame: pd.DataFrame) -> UserFrame:
        """Convert a pandas frame to the kind of frame that the user passed."""
        kind = self.settings.frame_kind
        return frame if kind is None else kind.restore(frame)

    def offset(self, frame: pd.DataFrame) -> Array | None:
        """Compute what `offset=` and `exposure=` add to each row's margin."""
        settings = self.settings
        if not settings.has_offset:
            return None
        offset = _column_or_constant(frame, 0 if settings.offset is None else settings.offset)
        if settings.exposure is None:
            return offset
        exposure = _column_or_constant(frame, settings.exposure)
        if (exposure <= 0).any():
            raise ValueError(
                f"exposure={settings.exposure!r} must be positive. Drop the other rows."
            )
        return offset + np.log(exposure)

    def mean_and_slope(self, margin: Array) -> tuple[Array, Array]:
        """Return the inverse link of some margins, and its derivative."""
        link = self.outputs[0].link
        if link not in ("log", "logit"):
            raise ValueError(f"The link of {self.name} has no residuals. Leave out response=.")
        mean = inverse_link(link, margin)
        return mean, mean if link == "log" else mean * (1 - mean)

    def try_call(self, method: Callable[[ModelInput], Any], X: ModelInput) -> Any:
        """Call the fitted model for the first time. If it fails, say what it was given."""
        try:
            return method(X)
        except Exception as error:
            way_out = errors.wrapper_hint(self.fitted)
            if not way_out and self.takes_any_column:
                way_out = "\nTo send it only its inputs, list them with columns=."
            raise ValueError(
                f"{self.name} failed on rows with the columns {listing(self.inputs)}: "
                f"{error}{way_out}"
            ) from error

    # The models that shortcuts and the delta method derive from this one.

    def stages(
        self, swept: Sequence[Hashable]
    ) -> tuple[Callable[[pd.DataFrame], ModelInput], "Model"]:
        """Split the model into column-by-column preprocessing and the model that follows it."""
        return self.to_model_input, self

    def sensitivity(self) -> tuple["Model", float]:
        """Return a model of the gradients for the delta method, and the degrees of freedom."""
        raise errors.no_standard_errors(self.name, self._linear_model_hint())


def _column_or_constant(frame: pd.DataFrame, value: str | float) -> Array:
    if isinstance(value, str):
        return floats(frame[value])
    return np.full(len(frame), float(value))
