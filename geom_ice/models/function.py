"""Any function from a frame to predictions, and objects that offer nothing but `predict`."""

from typing import Any

import numpy as np
import pandas as pd

from .base import Model, Output, Request, as_columns, indicators
from .frames import Array
from .names import as_list, listing

ROWS_TO_FIND_LABELS = 10_000


class Function(Model):
    """Its outputs are found by calling it: numbers, columns of numbers, or class labels."""

    def __init__(self, fitted: Any, data: pd.DataFrame, request: Request) -> None:
        super().__init__(fitted, request)
        self.name = "function" if self.name == "<lambda>" else self.name
        self.call = getattr(fitted, "predict", fitted)
        self.inputs = self.pick_inputs(data, None, None)
        self.takes_any_column = request.columns is None
        try:
            trial = self.call(self.feed(spread_rows(data, 2)))
        except Exception as error:
            raise ValueError(
                f"{self.name} failed on rows with the columns {listing(self.inputs)}: {error}\n"
                "To send it only its inputs, list them with columns=."
            ) from error
        if is_text(trial):
            labels = np.asarray(
                self.call(self.feed(spread_rows(data, ROWS_TO_FIND_LABELS)))
            ).ravel()
            asked = [] if request.output is None else as_list(request.output)
            self.set_classes(sorted({*labels[pd.notna(labels)], *asked}, key=str))
            self.set_scale({"class": "class"})
            return
        width = as_columns(trial, min(len(data), 2)).shape[1]
        if hasattr(trial, "columns"):
            self.outputs = [Output(name, str(name)) for name in trial.columns]
        elif width > 1:
            self.set_numbered(width)
        self.set_scale({"prediction": "prediction"})

    def respond(self, fed: Any, offset: Array | None) -> Array:
        if self.scale == "class":
            return indicators(self.call(fed), [output.level for output in self.outputs])
        return as_columns(self.call(fed), len(fed))


def spread_rows(data: pd.DataFrame, most: int) -> pd.DataFrame:
    """A copy of up to `most` evenly spaced rows, which a model is free to write into."""
    positions = np.linspace(0, len(data) - 1, min(most, len(data))).astype(int)
    return data.iloc[positions].reset_index(drop=True).copy()


def is_text(predicted: Any) -> bool:
    """Whether predictions are labels rather than numbers."""
    return any(isinstance(value, str) for value in np.asarray(predicted, dtype=object).ravel())
