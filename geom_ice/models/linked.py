"""`linked=`: recomputes some inputs from other columns before each prediction."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import join_distinct, require
from geom_ice.models.inputs import trial_rows
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.predictions import in_row_order
from geom_ice.models.structures import NoShortcut
from geom_ice.models.wrapper import Wrapper

ColumnFunction = Callable[[UserFrame], object]


class NameRecorder:
    """Stands in for a frame, and records what is asked of it: a name, or else None."""

    def __init__(self, frame: UserFrame) -> None:
        # Public names would hide columns.
        self._frame = frame
        self._names: set[Hashable] = set()

    def __getitem__(self, key: object) -> object:
        keys = key if isinstance(key, list) else [key]
        self._names.update(name if isinstance(name, str) else None for name in keys)
        return self._frame[key]

    def __getattr__(self, name: str) -> object:
        self._names.add(None if hasattr(type(self._frame), name) else name)
        return getattr(self._frame, name)


class Linked(Wrapper):
    """Takes the inner model's inputs, less the linked ones, plus the columns that those read."""

    is_rowwise = False  # a user's function may read other rows

    def describe(self, data: pd.DataFrame) -> None:
        self.inner = model = self.fitted
        self.functions = self.settings.linked or {}

        rows = trial_rows(data, model.inputs, 2)
        readable = columns_read(self.functions.values(), rows, self)
        self.read = set(readable)
        needed = {*readable, *model.required_columns, *self.functions}
        self.columns = [name for name in data.columns if name in needed]
        used = [name for name in model.inputs if name not in model.ignored]
        sources = self._sources(rows, [name for name in readable if name not in used])
        self.inputs = [name for name in used + sources if name not in self.functions]
        unused = set(data.columns) - {*self.inputs, *model.required_columns}
        self.ignored = unused | (model.ignored - set(sources))

    def _sources(self, rows: pd.DataFrame, names: list[Hashable]) -> list[Hashable]:
        """Find by bisection the columns among `names` without which a function fails."""
        without = self.to_user_frame(rows.drop(columns=names))
        if not names or not _any_fails(self.functions.values(), without):
            return []
        if len(names) == 1:
            return names
        middle = len(names) // 2
        return self._sources(rows, names[:middle]) + self._sources(rows, names[middle:])

    @property
    def required_columns(self) -> list[Hashable]:
        return self.columns

    def predict(self, frame: pd.DataFrame) -> Array:
        return self.inner.predict_outputs(self.with_links(frame))

    def with_links(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Write the linked columns into a frame, and return the inner model's columns of it."""
        for name, function in self.functions.items():
            frame[name] = compute_column(function, frame, self)
        return frame[self.inner.required_columns]

    def stages(
        self, swept: Sequence[Hashable]
    ) -> tuple[Callable[[pd.DataFrame], ModelInput], Model]:
        raise NoShortcut("linked columns may depend on both the row and the grid")

    def check_reference(self, reference: pd.DataFrame) -> None:
        self.inner.check_reference(reference.drop(columns=list(self.functions), errors="ignore"))


def columns_read(
    functions: Iterable[ColumnFunction], rows: pd.DataFrame, model: Model
) -> list[Hashable]:
    """Return the columns that functions ask for by name, or all if they do anything else.

    One such as `d.filter(like="flag").sum(axis=1)` would not fail for lack of a column.
    """
    recorder = NameRecorder(model.to_user_frame(rows.copy()))
    names = recorder._names
    if _any_fails(functions, recorder) or not names <= set(rows.columns):
        return list(rows.columns)
    return [name for name in rows.columns if name in names]


def _any_fails(functions: Iterable[ColumnFunction], frame: UserFrame) -> bool:
    try:
        for function in functions:
            function(frame)
    except Exception:
        return True
    return False


def compute_column(function: ColumnFunction, frame: pd.DataFrame, model: Model) -> ArrayLike:
    """Call a user's function on rows that are numbered from 0, and return its values in order."""
    values = function(model.to_user_frame(frame))
    if isinstance(values, pd.Series):
        return in_row_order(values, len(frame)).array
    return np.asarray(values)


def check_linked(names: Iterable[Hashable] | None, models: Sequence[Model]) -> None:
    """Refuse a linked column that none of the models takes."""
    columns = list(dict.fromkeys(name for model in models for name in model.linkable_columns))
    owners = join_distinct(model.name for model in models)
    for name in names or ():
        require(name, columns, "linked column", f"an input of {owners}")
