"""Any function from a frame to predictions, and objects that offer nothing but `predict`."""

import numpy as np
import pandas as pd

from ..base.columns import Array, indicators
from ..base.frames import spread_rows
from ..base.messages import as_list, listing
from .model import Fed, Fitted, Model
from .outputs import CLASS_SHARE, Output, class_outputs, numbered_outputs
from .predictions import as_columns

ROWS_TO_FIND_LABELS = 10_000


class Function(Model):
    """Its outputs are found by calling it: numbers, columns of numbers, or class labels."""

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        self.name = "function" if self.name == "<lambda>" else self.name
        self.call: Fitted = getattr(fitted, "predict", fitted)
        if not callable(self.call):
            raise self.cannot_predict()
        self.inputs = self.pick_inputs(data)
        self.takes_any_column = self.settings.columns is None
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
            asked = [] if self.settings.output is None else as_list(self.settings.output)
            self.outputs = class_outputs(sorted({*labels[pd.notna(labels)], *asked}, key=str))
            self.choose_response({"class": CLASS_SHARE})
            return
        width = as_columns(trial, min(len(data), 2)).shape[1]
        if hasattr(trial, "columns"):
            self.outputs = [Output(name, target=str(name)) for name in trial.columns]
        elif width > 1:
            self.outputs = numbered_outputs(width)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        if self.response == "class":
            return indicators(self.call(fed), [output.level for output in self.outputs])
        return as_columns(self.call(fed), len(fed))


def is_text(predicted: object) -> bool:
    """Whether predictions are labels rather than numbers."""
    return any(isinstance(value, str) for value in np.asarray(predicted, dtype=object).ravel())
