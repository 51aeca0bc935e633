"""What every fitted model is reduced to: named inputs and a (rows, outputs) prediction."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .frames import Array, floats, to_polars
from .names import as_list, hint, listing, require
from .trees import Ensemble


class NoShortcut(Exception):
    """A faster way to predict does not apply. The message goes into the diagnostics."""


@dataclass(frozen=True)
class Request:
    """The settings that decide what a model is given and what it returns."""

    columns: Sequence[Hashable] | None = None
    output: Any = None
    response: str | None = None
    offset: Any = None
    exposure: Any = None
    schema: Any = None  # set when the user's frame is polars


@dataclass(frozen=True)
class Output:
    """One column of predictions."""

    name: Any  # what `output=` calls it
    target: str | None = None  # the variable predicted, where the model recorded it
    level: Any = None  # the class, for classifiers


class Model:
    """A fitted model behind one interface. Each library subclasses it."""

    takes_offset = False
    absent = 0.0  # how the model reads an entry that a sparse matrix leaves out
    n_trees = 0
    is_difference = False
    takes_any_column = False  # then the target may well be among its inputs

    def __init__(self, fitted: Any, request: Request) -> None:
        self.fitted, self.request = fitted, request
        self.name: str = getattr(fitted, "__name__", type(fitted).__name__)
        self.inputs: list[Hashable] = []
        self.categorical: set[Hashable] = set()
        self.ignored: set[Hashable] = set()  # inputs that the model is fed and drops
        self.outputs = [Output("prediction")]
        self.scale = "prediction"

    def predict(self, frame: pd.DataFrame) -> Array:
        """Predictions for a frame that has the `needs` columns, as (rows, outputs)."""
        return self.respond(self.feed(frame), self.offset(frame))

    def feed(self, frame: pd.DataFrame) -> Any:
        """The frame in the form that the library takes."""
        given = frame if list(frame.columns) == self.inputs else frame[self.inputs]
        return given if self.request.schema is None else to_polars(given, self.request.schema)

    def respond(self, fed: Any, offset: Array | None) -> Array:
        """Predictions for what `feed` returned."""
        raise NotImplementedError

    @property
    def needs(self) -> list[Hashable]:
        """Every column that a prediction reads."""
        extra = [self.request.offset, self.request.exposure]
        return list(dict.fromkeys(self.inputs + [name for name in extra if isinstance(name, str)]))

    def offset(self, frame: pd.DataFrame) -> Array | None:
        """What `offset` and `exposure` add to each row's linear predictor."""
        offset, exposure = self.request.offset, self.request.exposure
        if offset is None and exposure is None:
            return None

        def read(setting: Any) -> Array:
            named = isinstance(setting, str)
            return floats(frame[setting]) if named else np.full(len(frame), float(setting))

        total = read(0 if offset is None else offset)
        if exposure is None:
            return total
        if (read(exposure) <= 0).any():
            raise ValueError(f"exposure={exposure!r} must be positive. Drop the other rows.")
        return total + np.log(read(exposure))

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Any], "Model"]:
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
        self, data: pd.DataFrame, names: Sequence[Hashable] | None, count: int | None
    ) -> list[Hashable]:
        """Choose the input columns, given the `names` or the `count` that the model recorded."""
        if self.request.columns is not None:
            chosen = as_list(self.request.columns)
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

    def set_classes(self, classes: Sequence[Any], target: str | None = None) -> None:
        """Declare one output for each class."""
        self.outputs = [Output(level, target, level) for level in pd.Index(classes).tolist()]

    def set_numbered(self, count: int, level: Any = None) -> None:
        """Declare outputs that the model knows only by position."""
        self.outputs = [Output(i, f"output {i}", level) for i in range(count)]

    def set_scale(self, offered: dict[str, str]) -> None:
        """Name the scale of the response asked for. The first one offered is the default."""
        response = self.request.response or next(iter(offered))
        if response not in offered:
            others = [name for name in offered if name != "prediction"]
            way_out = f"Choose from {listing(others)}, or leave" if others else "Leave"
            raise ValueError(f"{self.name} has no response={response!r}. {way_out} it unset.")
        self.response, self.scale = response, offered[response]

    def default_outputs(self) -> list[Any]:
        """Of two classes, the second or the greater number; otherwise every output."""
        names = [output.name for output in self.outputs]
        if len(names) == 2 and all(output.name == output.level for output in self.outputs):
            return [max(names) if all(isinstance(name, Real) for name in names) else names[1]]
        return names

    def check_offsets(self, data: pd.DataFrame) -> None:
        """Refuse an offset or exposure that the model would ignore or cannot find."""
        for role in ("offset", "exposure"):
            if (setting := getattr(self.request, role)) is None:
                continue
            if not self.takes_offset:
                raise ValueError(
                    f"{self.name} cannot take {role}=. Leave it out, or pass a function that "
                    "applies it as the model."
                )
            if isinstance(setting, str):
                require(setting, data.columns, role)
            elif not isinstance(setting, Real):
                raise TypeError(f"{role}= takes a column name or one number.")


def as_columns(predicted: Any, rows: int) -> Array:
    """Whatever a model returned, as a (rows, outputs) array of floats."""
    if isinstance(predicted, pd.Series | pd.DataFrame):
        predicted = predicted.to_numpy(dtype=float, na_value=np.nan)
    values = np.asarray(predicted, dtype=float)
    if rows != 1 and values.shape[:1] != (rows,):
        raise ValueError(
            f"The model returned shape {values.shape} for {rows} rows. It must return one "
            "prediction a row, with NaN where it has none."
        )
    return values.reshape(rows, -1)


def indicators(labels: Any, classes: Sequence[Any]) -> Array:
    """One column a class: 1 where it was predicted, NaN where nothing was."""
    codes, found = pd.factorize(np.asarray(labels).ravel())
    table = [[label == level for level in classes] for label in found] + [[np.nan] * len(classes)]
    return np.array(table, dtype=float)[codes]


def winners(scores: Array) -> Array:
    """1 for each row's highest score and 0 for the others."""
    chosen = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    return np.where(np.isnan(scores), np.nan, chosen)


def both_classes(second: Array, total: float = 1.0) -> Array:
    """Complete a two-class prediction. Probabilities total 1, and margins 0."""
    return np.hstack([total - second, second]) if second.shape[1] == 1 else second


def inverse_link(link: str, margin: Array) -> Array:
    """Predictions from margins."""
    from scipy.special import expit, softmax

    if link == "softmax":
        return softmax(margin, axis=1)
    return {"identity": np.asarray, "log": np.exp, "logit": expit}[link](margin)
