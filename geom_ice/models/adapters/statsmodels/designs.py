"""Reads what a statsmodels model recorded about a design that has no formula."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.messages import as_list
from geom_ice.models.model import Fitted, Model


@dataclass(frozen=True)
class ArrayDesign:
    """A design made of input columns, and perhaps a constant that the data does not have."""

    inputs: Sequence[Hashable] = ()
    constant_position: int | None = None
    constant: float = 1

    def split(self, design: Array) -> dict[Hashable, Array]:
        """Return each input's values in a design matrix."""
        positions = [i for i in range(design.shape[1]) if i != self.constant_position]
        return {name: design[:, i] for name, i in zip(self.inputs, positions, strict=False)}

    def build(self, frame: pd.DataFrame) -> Array:
        """Build the design matrix of the rows."""
        columns = [floats(frame[name]) for name in self.inputs]
        if self.constant_position is not None:
            columns.insert(self.constant_position, np.full(len(frame), self.constant))
        return np.column_stack([np.empty((len(frame), 0)), *columns])


def read_array_design(
    adapter: Model, record: Any, names: list[str], data: pd.DataFrame
) -> ArrayDesign:
    """Match a design's columns, called `names` in statsmodels' `record`, to those of the data."""
    if record.orig_exog is None:  # after remove_data()
        is_named = not all(re.fullmatch(r"x\d+|const", str(name)) for name in names)
    else:
        is_named = isinstance(record.orig_exog, pd.DataFrame | pd.Series)
        if is_named:
            names = list(pd.DataFrame(record.orig_exog).columns)

    position = record.const_idx
    exog = adapter.fitted.model.exog
    constant = 1 if position is None or exog is None else exog[0, position]
    columns = adapter.settings.columns
    columns = list(data.columns) if columns is None else as_list(columns)
    if position is not None and not is_named and len(columns) == len(names):
        # The one column too many may be the constant, but it may also be the target.
        candidate = data.get(columns[position])
        if candidate is not None and (candidate == constant).all():
            position = None

    names = [name for index, name in enumerate(names) if index != position]
    inputs = adapter.pick_inputs(data, names if is_named else None, len(names))
    return ArrayDesign(inputs, position, constant)


def count_design_columns(result: Fitted) -> int:
    """Count the columns of a result's design matrix."""
    model = result.model
    for design in (model.exog, model.data.orig_exog):  # remove_data() drops one or both
        if design is not None:
            return int(np.prod(np.shape(design)[1:]))
    return len(result.params) - getattr(model, "k_extra", 0)


def find_column(model: Fitted, data: pd.DataFrame, role: str, values: Array) -> Hashable:
    """Find the column that a model was given as `role`, by its values."""
    training = pd.DataFrame(getattr(model.data, "frame", data))
    for frame in (training, data):
        kept_rows = _kept_rows(model, frame)
        for label, column in frame.items():
            if label in data and np.array_equal(column.to_numpy()[kept_rows], values):
                return label
    raise ValueError(
        f"{type(model).__name__} does not record which column it was given as {role}, and none has "
        "those values. Pass the rows that it was fitted on, or a function as the model."
    )


def is_transformed(
    model: Fitted, rows: pd.DataFrame, name: Hashable, values: Array, *, strict: bool
) -> bool:
    """Whether a fit was given `values` made from a column, such as its logs, and not the column.

    New rows differ from the fit's too. So they must also rank alike or, if `strict`, be known to
    be the training rows by their target.
    """
    kept_rows = _kept_rows(model, rows)
    if name not in rows or rows[name].dtype.kind not in "biuf" or kept_rows.sum() != len(values):
        return False
    raw = floats(rows[name])[kept_rows]
    if np.ptp(raw) == 0 or np.allclose(raw, values, rtol=1e-6, atol=0):
        return False
    if strict and any(np.array_equal(rows[label][kept_rows], model.endog) for label in rows):
        return True
    ranks = rankdata(raw, "dense")
    return any(np.array_equal(ranks, rankdata(sign * values, "dense")) for sign in (1, -1))


def transformed_name(model: Fitted, rows: pd.DataFrame, name: str | None) -> str | None:
    """Name a target that was transformed but kept its column's name, as `np.log(df.y)` does."""
    target = model.endog
    if np.ndim(target) != 1 or not is_transformed(model, rows, name, target, strict=False):
        return None
    with np.errstate(all="ignore"):
        logs = np.log(floats(rows[name])[_kept_rows(model, rows)])
    return f"log({name})" if np.allclose(logs, target) else f"transformed {name}"


def _kept_rows(model: Fitted, rows: pd.DataFrame) -> Array:
    """Return a mask of the rows that the fit did not drop for missing values."""
    return ~np.isin(np.arange(len(rows)), getattr(model.data, "missing_row_idx", None) or [])
