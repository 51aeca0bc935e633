"""What every fitted model is reduced to: named inputs and a (rows, outputs) prediction."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..base.columns import Array, floats
from ..base.frames import FrameKind, UserFrame
from ..base.messages import as_list, hint, listing, require
from .outputs import Output, Quantity
from .predictions import as_columns
from .trees import Ensemble


class NoShortcut(Exception):
    """A faster way to predict does not apply. The message goes into the diagnostics."""


# A user's fitted model, and what its library takes as input. Neither has a type of ours.
Fitted: TypeAlias = Any
Fed: TypeAlias = Any


@dataclass(frozen=True)
class ModelSettings:
    """The settings that decide what a model is given and what it returns."""

    columns: Sequence[Hashable] | None = None
    output: Hashable | Sequence[Hashable] = None
    response: str | None = None
    offset: str | float | None = None
    exposure: str | float | None = None
    linked: Mapping[Hashable, Callable[[UserFrame], object]] | None = None
    frame_kind: FrameKind | None = None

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
    """

    takes_offset = False  # whether `respond` applies `offset=` and `exposure=`
    takes_any_column = False  # then the target may well be among its inputs
    absent = 0.0  # how the model reads an entry that a sparse matrix leaves out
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
        predicted = as_columns(self.predict(frame), len(frame))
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

    def from_margin(self, margin: Array) -> Array:
        """Predictions from (rows, sums) of trees."""
        return margin

    def sensitivity(self) -> tuple["Model", float]:
        """A model of how predictions move with each parameter, and the degrees of freedom."""
        raise ValueError(
            f"se=True needs to know how {self.name} varies from sample to sample. Pass refits, "
            "model=bootstrap(model, X, y), or a statsmodels result. For the spread of the "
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

    def cannot_predict(self) -> TypeError:
        """The error for an object that is no model at all."""
        return TypeError(
            f"model= got a {type(self.fitted).__name__}, which cannot predict. Pass a fitted "
            "model, or a function from a frame to predictions."
        )

    def check_settings(self, data: pd.DataFrame) -> None:
        """Refuse a response, an offset or an exposure that the model would ignore."""
        if self.settings.response not in (None, self.response):
            raise self._no_such_response([])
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
