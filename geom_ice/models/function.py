"""Any function from a frame to predictions, and objects that offer nothing but `predict`."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, indicators
from geom_ice._utils.frames import read_frame, spread_rows
from geom_ice._utils.messages import as_list, listing
from geom_ice.models.model import Fed, Fitted, Model
from geom_ice.models.outputs import CLASS_SHARE, Output, class_outputs, numbered_outputs
from geom_ice.models.predictions import as_columns, in_row_order, is_text

ROWS_TO_FIND_LABELS = 10_000


class UnseenLabels(ValueError):
    """A function gave labels that it had not given when its outputs were listed."""

    def __init__(self, labels: list[Hashable]) -> None:
        super().__init__(labels)
        self.labels = labels

    def __str__(self) -> str:
        return (
            f"it gives {listing(self.labels)} only on the grid. List the labels with output=[...]."
        )


class Function(Model):
    """Its outputs are found by calling it: numbers, columns of numbers, or class labels."""

    def describe(self, data: pd.DataFrame) -> None:
        self.name = "function" if self.name == "<lambda>" else self.name
        self.call: Fitted = getattr(self.fitted, "predict", self.fitted)
        if not callable(self.call):
            raise self.cannot_predict()
        self.inputs = self.pick_inputs(data)
        self.takes_any_column = self.settings.columns is None
        rows = self.trial_rows(data, 2)
        trial = self.tried(self.call, self.feed(rows))
        if is_text(trial):
            self._describe_labels(data)
            return
        width = as_columns(trial, len(rows)).shape[1]
        if hasattr(trial, "columns"):
            names = read_frame(trial)[0].columns
            self.outputs = [Output(name, target=str(name)) for name in names]
        elif width > 1:
            self.outputs = numbered_outputs(width)

    def _describe_labels(self, data: pd.DataFrame) -> None:
        labels = np.asarray(self.call(self.feed(spread_rows(data, ROWS_TO_FIND_LABELS)))).ravel()
        asked = [] if self.settings.output is None else as_list(self.settings.output)
        self.labels = sorted(
            {*labels[pd.notna(labels)], *asked, *self.settings.labels_met}, key=str
        )
        self.outputs, self.may_give_other_labels = class_outputs(self.labels), not asked
        self.choose_response({"class": CLASS_SHARE})

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        rows = len(fed)
        if self.response != "class":
            return as_columns(self.call(fed), rows)
        labels = np.asarray(in_row_order(self.call(fed), rows)).ravel()
        shares = indicators(labels, self.labels)
        if self.may_give_other_labels and (unseen := shares.sum(axis=1) == 0).any():
            raise UnseenLabels(pd.unique(labels[unseen]).tolist())
        return shares
