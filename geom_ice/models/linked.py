"""A model some of whose inputs are recomputed from the others before each prediction."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import require
from geom_ice.models.model import Fed, Model, NoShortcut
from geom_ice.models.predictions import in_row_order


class Linked(Model):
    """Its inputs are the inner model's, less those recomputed and with those that they read."""

    fitted: Model

    def describe(self, data: pd.DataFrame) -> None:
        model, self.functions = self.fitted, self.settings.linked or {}
        for name in self.functions:
            require(name, model.needs, "linked column", f"an input of {model.name}")
        self.name, self.outputs, self.response = model.name, model.outputs, model.response
        self.categorical, self.takes_any_column = model.categorical, model.takes_any_column
        self.can_be_pickled = model.can_be_pickled
        self.may_give_other_labels = model.may_give_other_labels
        self.columns = list(data.columns)
        taken = [name for name in model.inputs if name not in model.ignored]
        trial = model.trial_rows(data, 2)
        read = [name for name in data.columns if name not in taken and self._reads(trial, name)]
        self.inputs = [name for name in taken + read if name not in self.functions]
        self.ignored = set(data.columns) - {*self.inputs, *model.needs} | model.ignored - set(read)

    def _reads(self, trial: pd.DataFrame, name: Hashable) -> bool:
        """Whether a function reads the column, which shows when it is taken away."""
        without = self.as_given(trial.drop(columns=[name]))
        try:
            for function in self.functions.values():
                function(without)
        except Exception:
            return True
        return False

    @property
    def needs(self) -> list[Hashable]:
        return self.columns

    def predict(self, frame: pd.DataFrame) -> Array:
        for name, function in self.functions.items():
            values = function(self.as_given(frame))
            frame[name] = (
                in_row_order(values, len(frame)).array
                if isinstance(values, pd.Series)
                else np.asarray(values)
            )
        return self.fitted.checked_predict(frame[self.fitted.needs])

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Fed], Model]:
        raise NoShortcut("linked columns may depend on both the row and the grid")

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        return self.fitted.computed_target(data)

    def sensitivity(self) -> tuple[Model, float]:
        slopes = copy(self)
        slopes.fitted, freedom = self.fitted.sensitivity()
        slopes.outputs = slopes.fitted.outputs
        return slopes, freedom
