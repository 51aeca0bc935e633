"""`linked=`: recomputes some inputs from other columns before each prediction."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import join_distinct, require
from geom_ice.models.inputs import trial_rows
from geom_ice.models.model import Model, ModelInput, NoShortcut
from geom_ice.models.predictions import in_row_order
from geom_ice.models.sensitivity import wrapped_sensitivity


class Linked(Model):
    """Takes the inner model's inputs, less the linked ones, plus the columns that those read."""

    fitted: Model

    def describe(self, data: pd.DataFrame) -> None:
        model = self.fitted
        self.functions = self.settings.linked or {}
        self.describe_like(model)
        self.columns = list(data.columns)

        rows = trial_rows(data, model.inputs, 2)
        used = [name for name in model.inputs if name not in model.ignored]
        sources = [name for name in data.columns if name not in used and self._reads(rows, name)]
        self.inputs = [name for name in used + sources if name not in self.functions]
        unused = set(data.columns) - {*self.inputs, *model.required_columns}
        self.ignored = unused | (model.ignored - set(sources))

    def _reads(self, rows: pd.DataFrame, name: Hashable) -> bool:
        """Whether any function reads a column, judged by whether it fails without that column."""
        other_columns = self.to_user_frame(rows.drop(columns=[name]))
        try:
            for function in self.functions.values():
                function(other_columns)
        except Exception:
            return True
        return False

    @property
    def required_columns(self) -> list[Hashable]:
        return self.columns

    @property
    def linkable_columns(self) -> list[Hashable]:
        return self.fitted.linkable_columns

    def predict(self, frame: pd.DataFrame) -> Array:
        for name, function in self.functions.items():
            values = function(self.to_user_frame(frame))
            if isinstance(values, pd.Series):
                frame[name] = in_row_order(values, len(frame)).array
            else:
                frame[name] = np.asarray(values)
        return self.fitted.predict_outputs(frame[self.fitted.required_columns])

    def stages(
        self, swept: Sequence[Hashable]
    ) -> tuple[Callable[[pd.DataFrame], ModelInput], Model]:
        raise NoShortcut("linked columns may depend on both the row and the grid")

    def check_reference(self, reference: pd.DataFrame) -> None:
        self.fitted.check_reference(reference.drop(columns=list(self.functions), errors="ignore"))

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        return self.fitted.computed_target(data)

    def sensitivity(self) -> tuple[Model, float]:
        return wrapped_sensitivity(self, "fitted")


def check_linked(names: Iterable[Hashable] | None, models: Sequence[Model]) -> None:
    """Refuse a linked column that none of the models takes."""
    columns = list(dict.fromkeys(name for model in models for name in model.linkable_columns))
    owners = join_distinct(model.name for model in models)
    for name in names or ():
        require(name, columns, "linked column", f"an input of {owners}")
