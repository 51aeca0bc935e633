"""What every fitted model is reduced to: named inputs and a (rows, outputs) prediction."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.frames import FrameKind, UserFrame, spread_rows
from geom_ice._utils.messages import as_list, hint, listing, require
from geom_ice.models.advice import function_for
from geom_ice.models.outputs import PREDICTION, Output, Quantity, shown_by_default
from geom_ice.models.predictions import as_columns
from geom_ice.models.structures import Structure
from geom_ice.models.trees import Ensemble


class NoShortcut(Exception):
    """A faster way to predict does not apply. The message goes into the diagnostics."""


VAST = float(np.finfo(np.float32).max)  # more is infinite to a library that works in float32


class ForgottenOffset(ValueError):
    """A model was fitted with an offset or an exposure, and is given none."""


# A user's fitted model, and what its library takes as input. Neither has a type of ours.
Fitted: TypeAlias = Annotated[Any, "model"]
Fed: TypeAlias = Any
# The names of a model's inputs and their number, as far as it kept them.
RecordedInputs = tuple[Sequence[Hashable] | None, int | None]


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
    label: str | None = None
    per: Hashable = None
    frame_kind: FrameKind | None = None
    labels_met: tuple[Hashable, ...] = ()  # classes that a function was seen to give on the grid

    @property
    def has_offset(self) -> bool:
        """Whether anything is added to the linear predictor."""
        return self.offset is not None or self.exposure is not None


class Model:
    """The base of a kind of model: named inputs in, and described outputs out.

    A subclass writes `describe` and `predict`, and is announced with `register_model`.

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
    >>> class Root:
    ...     pass
    >>> @register_model(Root)
    ... class RootModel(Model):
    ...     def describe(self, data):
    ...         self.inputs = self.pick_inputs(data, ["fare"])
    ...     def predict(self, frame):
    ...         return frame["fare"] ** 0.5
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Root(), feature="fare")).show()
    """

    takes_offset = False  # whether `respond` applies `offset=` and `exposure=`
    takes_times = False  # whether it has an output for each of `times=`
    applies_links = False  # whether it honours `linked=` itself
    takes_any_column = False  # then the target may well be among its inputs
    is_rowwise = False  # whether it is known that a row's prediction depends on no other row
    can_be_pickled = True  # if not, workers are threads
    may_give_other_labels = False  # whether its classes are only those that it was seen to give
    absent: float | None = None  # how it reads an entry that a sparse matrix leaves out, if known
    n_trees = 0

    def __init__(self, fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> None:
        self.fitted, self.settings = fitted, settings
        self.name: str = getattr(fitted, "__name__", type(fitted).__name__)
        self.inputs: list[Hashable] = []
        self.outputs = [Output()]
        self.categorical: set[Hashable] = set()
        self.ignored: set[Hashable] = set()  # inputs that the model is fed and drops
        self.response: str | None = None
        self.describe(data)

    @classmethod
    def suited_to(cls, fitted: Fitted) -> type["Model"]:
        """The adapter for one fitted model, if its class alone does not decide that."""
        return cls

    @classmethod
    def fits_of(cls, fitted: Fitted) -> list[Fitted]:
        """The separate fits that an object holds, such as the folds of a cross-validation."""
        return [fitted]

    @classmethod
    def held_by(cls, fitted: Fitted) -> Fitted:
        """The model, or the list of fits, that an object only wraps; None if it wraps nothing."""
        return None

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        """What a model kept of its inputs, spelt as the data spells them. Wrappers ask this."""
        return None, None

    def describe(self, data: pd.DataFrame) -> None:
        """Set `inputs`, and whichever other attributes differ from their defaults."""
        self.inputs = self.pick_inputs(data)

    def predict(self, frame: pd.DataFrame) -> Array:
        """Predictions for a pandas frame of the inputs: a number, or a row of them, for each row.

        Our own adapters write `feed` and `respond` instead, which shortcuts can run apart.
        """
        return self.respond(self.feed(frame), self.offset(frame))

    def checked_predict(self, frame: pd.DataFrame) -> Array:
        """`predict`, as an array of (rows, outputs)."""
        needs = self.needs
        given = frame if len(frame.columns) == len(needs) else frame[needs]
        predicted = as_columns(self.predict(given), len(frame))
        if predicted.shape[1] != len(self.outputs):
            raise ValueError(
                f"{self.name} returned {predicted.shape[1]} numbers a row, but has "
                f"{len(self.outputs)} outputs. It must return the same outputs for any rows."
            )
        return predicted

    def feed(self, frame: pd.DataFrame) -> Fed:
        """The frame in the form that the library takes."""
        return self.as_given(frame if list(frame.columns) == self.inputs else frame[self.inputs])

    def as_given(self, frame: pd.DataFrame) -> UserFrame:
        """A frame of the kind that the user passed."""
        kind = self.settings.frame_kind
        return frame if kind is None else kind.restore(frame)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        """Predictions for what `feed` returned."""
        raise NotImplementedError(f"{type(self).__name__} must define predict(frame).")

    @property
    def needs(self) -> list[Hashable]:
        """Every column that a prediction reads."""
        extra = [self.settings.offset, self.settings.exposure]
        return list(dict.fromkeys(self.inputs + [name for name in extra if isinstance(name, str)]))

    def offset(self, frame: pd.DataFrame) -> Array | None:
        """What `offset` and `exposure` add to each row's linear predictor."""
        offset, exposure = self.settings.offset, self.settings.exposure
        if not self.settings.has_offset:
            return None

        def read(setting: str | float) -> Array:
            named = isinstance(setting, str)
            return floats(frame[setting]) if named else np.full(len(frame), float(setting))

        total = read(0 if offset is None else offset)
        if exposure is None:
            return total
        if (read(exposure) <= 0).any():
            raise ValueError(f"exposure={exposure!r} must be positive. Drop the other rows.")
        return total + np.log(read(exposure))

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Fed], "Model"]:
        """A column-by-column preparation of frames, and the model that takes its result."""
        return self.feed, self

    def trees(self) -> Ensemble:
        """The model as trees, whose sums `from_margin` turns into predictions."""
        raise NoShortcut(f"{self.name} is not a tree model that can be read")

    @cached_property
    def ensemble(self) -> Ensemble:
        """`trees`, read once."""
        return self.trees()

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        """What can be used of a model without trees, as some inputs move; None means any."""
        raise NoShortcut(f"{self.name} has no structure that can be used")

    def from_margin(self, margin: Array) -> Array:
        """Predictions from the (rows, sums) of its trees or its structure."""
        return margin

    def sensitivity(self) -> tuple["Model", float]:
        """A model of how predictions move with each parameter, and the degrees of freedom."""
        raise ValueError(
            f"se=True needs to know how {self.name} varies from sample to sample. Pass refits, "
            "model=bootstrap(model, X, y) or bootstrap(fit, data). For the spread of the "
            "curves rather than their uncertainty, use geom_ice_ribbon()."
        )

    def pick_inputs(
        self, data: pd.DataFrame, names: Sequence[Hashable] | None = None, count: int | None = None
    ) -> list[Hashable]:
        """Choose the input columns, given the `names` or the `count` that the model recorded."""
        count = count if names is None else len(names)
        if self.settings.columns is not None:
            chosen = as_list(self.settings.columns)
            if names is not None and set(chosen) == set(names):
                chosen = list(names)
            elif names is not None and set(names) <= {*chosen, *data.columns}:
                raise ValueError(f"{self.name} takes {listing(names)}. Leave out columns=.")
            elif count is not None and len(chosen) != count:
                raise ValueError(f"{self.name} takes {count} inputs; columns= has {len(chosen)}.")
        elif names is not None:
            chosen = list(names)
        else:
            chosen = list(data.columns) if count is None else self._by_position(data, count)
        for name in chosen:
            if name not in data.columns:
                raise ValueError(
                    f"{self.name} takes {listing([name])}, which is not a column of the data. "
                    f"Add or rename it. {hint(name, data.columns)}"
                )
        return chosen

    def _by_position(self, data: pd.DataFrame, count: int) -> list[Hashable]:
        numbered: list[Any] = [name for name in data.columns if isinstance(name, int)]
        chosen = numbered if len(numbered) == count else list(data.columns)
        shuffled = chosen == numbered and numbered != sorted(numbered)
        if len(chosen) != count or shuffled:
            raise ValueError(
                f"{self.name} recorded no column names, only that it takes {count} inputs, and "
                f"the data has {listing(data.columns)}. List the inputs in training order with "
                "columns=[...]."
            )
        return chosen

    def positions_of(self, names: Sequence[Hashable]) -> list[int]:
        """Where the outputs of these names are among the columns that `predict` returns."""
        known = [output.name for output in self.outputs]
        for name in names:
            require(name, known, "output", f"an output of {self.name}")
        return [known.index(name) for name in names]

    def choose_response(self, offered: Mapping[str, Quantity], link: str | None = None) -> None:
        """Give the outputs the quantity that `response=` asks for. The first is the default."""
        self.response = self.settings.response or next(iter(offered))
        if self.response not in offered:
            raise self._no_such_response([name for name in offered if name != "prediction"])
        quantity = offered[self.response]
        self.outputs = [replace(output, quantity=quantity, link=link) for output in self.outputs]

    def _no_such_response(self, others: Sequence[str]) -> ValueError:
        way_out = f"Choose from {listing(others)}, or leave" if others else "Leave"
        asked = self.settings.response
        return ValueError(f"{self.name} has no response={asked!r}. {way_out} it unset.")

    def shown(self) -> list[Hashable]:
        """The names of the outputs asked for, or of those shown by default."""
        asked = self.settings.output
        return (
            shown_by_default(self.outputs) if asked is None else list(dict.fromkeys(as_list(asked)))
        )

    def own_quantity(self) -> Quantity:
        """What `predict` gives, if the model is a regressor."""
        return PREDICTION

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        """What a formula's left side, such as `I(y / e)`, is for these rows; None if not known."""
        return None

    def trial_rows(self, data: pd.DataFrame, count: int) -> pd.DataFrame:
        """A few rows to try the model on, with as few missing or infinite inputs as can be had."""
        rows = spread_rows(data, 64)
        inputs = rows.loc[:, rows.columns.isin(self.inputs)]
        numbers = inputs.select_dtypes("floating").to_numpy(dtype=float, na_value=np.nan)
        gaps = inputs.isna().to_numpy().sum(axis=1) + (np.abs(numbers) > VAST).sum(axis=1)
        return spread_rows(rows[gaps == gaps.min()], count)

    def tried(self, call: Callable[[Fed], Any], fed: Fed) -> Any:
        """Call the model for the first time, adding to its errors what it was given."""
        try:
            return call(fed)
        except Exception as error:
            way_out = "\nTo send it only its inputs, list them with columns=."
            raise ValueError(
                f"{self.name} failed on rows with the columns {listing(self.inputs)}: {error}"
                + (function_for(self.fitted) or (way_out if self.takes_any_column else ""))
            ) from error

    def not_fitted(self) -> ValueError:
        """The error for a model that has learnt nothing yet."""
        return ValueError(f"This {self.name} is not fitted. Call its fit(X, y) first.")

    def forgotten_offset(self, called: str) -> ForgottenOffset:
        """The error for a model that was fitted with an offset, and is given none."""
        return ForgottenOffset(
            f"{self.name} was fitted with {called}, which its predictions leave out. Pass offset= "
            "or exposure=, as a column name or a number (offset=0 leaves it out), or per= for "
            "rates."
        )

    def cannot_predict(self) -> TypeError:
        """The error for an object that is no model at all."""
        return TypeError(
            f"model= got a {type(self.fitted).__name__}, which cannot predict. Pass a fitted "
            "model, or a function from a frame to predictions." + function_for(self.fitted)
        )

    def check_settings(self, data: pd.DataFrame) -> None:
        """Refuse a response, times, an offset or an exposure that the model would ignore."""
        if self.settings.times is not None and not self.takes_times:
            raise ValueError(
                "times= needs a survival model of scikit-survival, lifelines or statsmodels, not "
                f"{self.name}. Leave it out, or give it to one model with "
                "as_model(model, times=...)."
            )
        if self.settings.response not in (None, self.response):
            raise self._no_such_response([])
        if self.settings.fitted_with_offset and not self.settings.has_offset:
            raise self.forgotten_offset("an offset")
        for role in ("offset", "exposure"):
            if (setting := getattr(self.settings, role)) is None:
                continue
            if not self.takes_offset:
                raise ValueError(
                    f"{self.name} cannot take {role}=. Leave it out, or pass a function that "
                    "applies it as the model."
                )
            if isinstance(setting, str):
                require(setting, data.columns, role)
