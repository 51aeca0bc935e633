"""The fallback adapter: a function from a frame to predictions, or an object with `predict`."""

from collections.abc import Callable, Hashable
from typing import Any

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
N_ROWS_TO_CHECK_ORDER = 32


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
        if self.takes_any_column and self.function is not self.fitted:
            check_column_order(self, self.function, data)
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


def check_column_order(model: Model, method: Callable[..., Any], data: pd.DataFrame) -> None:
    """Refuse an object that reads columns by position, since nothing says which it expects."""
    rows = trial_rows(data, model.inputs, N_ROWS_TO_CHECK_ORDER).reset_index(drop=True)
    # Only numbers change places, because text in a number's place would merely raise.
    order = np.arange(rows.shape[1])
    is_number = np.array([dtype.kind in "biuf" for dtype in rows.dtypes])
    order[is_number] = np.roll(order[is_number], 1)

    def predict(frame: pd.DataFrame) -> Array:
        return np.asarray(method(model.to_user_frame(frame.copy())))

    try:
        expected = predict(rows)
        if _agree(predict(rows.iloc[:, order]), expected):
            return
        if not _agree(predict(rows), expected):  # it is random, which the engine reports
            return
    except Exception:  # it checks the order itself
        return
    raise ValueError(
        f"{model.name} gives other predictions when the columns change places, and does not say "
        "which it takes. List its inputs in training order with columns=[...], or pass a function "
        f"that calls it.{errors.wrapper_hint(model.fitted)}"
    )


def _agree(a: Array, b: Array) -> bool:
    if is_text(a):
        return np.array_equal(a, b)
    return np.allclose(a.astype(float), b.astype(float), rtol=1e-6, atol=0, equal_nan=True)
