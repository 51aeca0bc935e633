"""Models made from other models."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .base import Model, NoShortcut, Request
from .frames import Array, as_frame, polars_schema, to_polars
from .names import listing, require
from .registry import adapt


@dataclass(frozen=True, eq=False)
class Contrast:
    """What `difference` returns."""

    a: Any
    b: Any

    def predict(self, data: Any) -> Array:
        """The first model's predictions minus the second's, for the default outputs."""
        frame = as_frame(data).reset_index(drop=True).copy()
        model = Difference(self, frame, Request(schema=polars_schema(data)))
        names = [output.name for output in model.outputs]
        predicted = model.predict(frame)[:, [names.index(n) for n in model.default_outputs()]]
        return predicted[:, 0] if predicted.shape[1] == 1 else predicted


def difference(a: Any, b: Any) -> Contrast:
    """A model that predicts `a` minus `b`, row by row.

    Its curves show where two models disagree, or a treatment effect when `a` and `b` were fitted
    on the treated and the untreated. Settings such as `response` apply to both models.

    Parameters
    ----------
    a, b
        Fitted models or functions with the same outputs. Classes are matched by label.
    """
    return Contrast(a, b)


class Difference(Model):
    """Subtracts matching outputs of two models."""

    def __init__(self, fitted: Contrast, data: pd.DataFrame, request: Request) -> None:
        super().__init__(fitted, request)
        self.a, self.b = a, b = adapt(fitted.a, data, request), adapt(fitted.b, data, request)
        self.name, self.takes_offset = f"{a.name} - {b.name}", True
        self.inputs = list(dict.fromkeys(a.inputs + b.inputs))
        self.takes_any_column = a.takes_any_column or b.takes_any_column
        self.categorical = a.categorical | b.categorical
        first, second = ([output.name for output in model.outputs] for model in (a, b))
        if set(first) == set(second) and a.scale == b.scale:
            names = first, first
        elif "prediction" in (a.scale, b.scale):  # a function may well return probabilities
            names = a.default_outputs(), b.default_outputs()
        else:
            names = [], []
        if not names[0] or (names[0] != names[1] and len(names[0] + names[1]) != 2):
            raise ValueError(
                f"difference() needs like outputs, but {a.name} gives {a.scale} for "
                f"{listing(first)} and {b.name} gives {b.scale} for {listing(second)}. Set "
                "response=, or wrap one model in a function."
            )
        self.picks = [first.index(n) for n in names[0]], [second.index(n) for n in names[1]]
        known, picks = (b, self.picks[1]) if a.scale == "prediction" else (a, self.picks[0])
        self.outputs, self.scale = [known.outputs[i] for i in picks], known.scale
        self.is_difference = True

    def predict(self, frame: pd.DataFrame) -> Array:
        first = self.a.predict(frame.copy())  # a model may write into its input
        return first[:, self.picks[0]] - self.b.predict(frame)[:, self.picks[1]]


class Linked(Model):
    """Recomputes derived columns before each prediction."""

    def __init__(
        self, model: Model, data: pd.DataFrame, linked: Mapping[Hashable, Callable[[Any], Any]]
    ) -> None:
        super().__init__(model.fitted, replace(model.request, offset=None, exposure=None))
        for name, function in linked.items():
            require(name, model.needs, "linked column", f"an input of {model.name}")
            if not callable(function):
                raise TypeError(f"linked[{name!r}] must be a function from a frame to a column.")
        self.model, self.linked, self.name = model, linked, model.name
        self.outputs, self.inputs = model.outputs, list(data.columns)

    def predict(self, frame: pd.DataFrame) -> Array:
        schema = self.request.schema
        for name, function in self.linked.items():
            values = function(frame if schema is None else to_polars(frame, schema))
            frame[name] = values if isinstance(values, pd.Series) else np.asarray(values)
        return self.model.predict(frame)

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Any], Model]:
        raise NoShortcut("linked columns may depend on both the row and the grid")
