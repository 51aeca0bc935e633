"""The fallback adapter: a function from a frame to predictions, or an object with `predict`."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, indicators
from geom_ice._utils.frames import read_frame, spread_rows
from geom_ice._utils.messages import as_list, listing
from geom_ice.models import errors
from geom_ice.models.inputs import trial_rows
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.outputs import CLASS_SHARE, Output, class_outputs, numbered_outputs
from geom_ice.models.predictions import as_columns, in_row_order, is_text

MAX_ROWS_TO_FIND_LABELS = 10_000


class UnseenLabels(ValueError):
    """A function returned class labels that are not among its outputs."""

    def __init__(self, labels: list[Hashable]) -> None:
        super().__init__(labels)
        self.labels = labels

    def __str__(self) -> str:
        return (
            f"it gives {listing(self.labels)} only on the grid. List the labels with output=[...]."
        )


class Function(Model):
    """Finds its outputs by calling the function: a number, several numbers, or a class label."""

    def describe(self, data: pd.DataFrame) -> None:
        if self.name == "<lambda>":
            self.name = "function"
        self.function: Fitted = getattr(self.fitted, "predict", self.fitted)
        if not callable(self.function):
            raise errors.cannot_predict(self.fitted)
        self.inputs = self.pick_inputs(data)
        self.takes_any_column = self.settings.columns is None

        rows = trial_rows(data, self.inputs, 2)
        predicted = self.try_call(self.function, self.to_model_input(rows))
        if is_text(predicted):
            self._describe_classes(data)
            return
        n_outputs = as_columns(predicted, len(rows)).shape[1]
        if hasattr(predicted, "columns"):
            frame, _ = read_frame(predicted)
            self.outputs = [Output(name, target=str(name)) for name in frame.columns]
        elif n_outputs > 1:
            self.outputs = numbered_outputs(n_outputs)

    def _describe_classes(self, data: pd.DataFrame) -> None:
        rows = spread_rows(data, MAX_ROWS_TO_FIND_LABELS)
        labels = np.asarray(self.function(self.to_model_input(rows))).ravel()
        requested = [] if self.settings.output is None else as_list(self.settings.output)
        classes = {*labels[pd.notna(labels)], *requested, *self.settings.extra_classes}
        self.classes = sorted(classes, key=str)
        self.outputs = class_outputs(self.classes)
        self.may_have_more_classes = not requested
        self.choose_response({"class": CLASS_SHARE})

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        n_rows = len(X)  # counted first, because the function may change its argument
        predicted = self.function(X)
        if self.response != "class":
            return as_columns(predicted, n_rows)
        labels = np.asarray(in_row_order(predicted, n_rows)).ravel()
        shares = indicators(labels, self.classes)
        if self.may_have_more_classes:
            is_unseen = shares.sum(axis=1) == 0
            if is_unseen.any():
                raise UnseenLabels(pd.unique(labels[is_unseen]).tolist())
        return shares
