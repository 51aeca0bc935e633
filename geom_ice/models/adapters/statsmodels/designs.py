"""Reads a statsmodels design: its columns without a formula, its offsets and its null space."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.messages import as_list, listing
from geom_ice.models.adapters.formulas import names_in
from geom_ice.models.errors import ForgottenOffset
from geom_ice.models.model import Fitted, Model, ModelSettings
from geom_ice.models.registry import is_log_of

MAX_NULL_EIGENVALUE = 1e-13  # as a share of the largest
TOLERANCE = 1e-4  # the share of a row's length that may lie in the null space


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


def check_offsets(model: Fitted, settings: ModelSettings) -> None:
    """Refuse settings that leave out the offset or the exposure of the fit."""
    for role in ("offset", "exposure"):
        if getattr(settings, role) is None and _was_fitted_with(model, role):
            raise ForgottenOffset(
                f"{type(model).__name__} was fitted with an {role}, which it does not apply to new "
                f"rows. Pass {role}= as a column name or one number, or per= for rates.",
                partial(_offset_may_be_log_of, model) if role == "offset" else None,
            )


def _was_fitted_with(model: Fitted, role: str) -> bool:
    if model.endog is not None:
        return bool(np.any(getattr(model, role, None)))
    # remove_data() sets the attributes that existed to None, but newer GLMs always have both.
    # Without their flags, both count as given, which costs an error rather than a wrong number.
    return getattr(model, f"_has_{role}", role in vars(model))


def _offset_may_be_log_of(model: Fitted, name: Hashable) -> bool:
    """Whether the offset may be the log of a column, as far as the training rows show."""
    offset = np.asarray(getattr(model, "offset", None))
    training = getattr(model.data, "frame", {})
    if name not in training or np.shape(offset) != np.shape(training[name]):
        return not _was_fitted_with(model, "exposure")
    return is_log_of(pd.Series(offset), pd.Series(training[name]))


class NullSpace:
    """The combinations of a design's columns that are zero in every training row.

    A row's prediction can be estimated if they are zero in that row too.
    """

    def __init__(self, design: Array, names: Sequence[str]) -> None:
        products = design.T @ design
        lengths = np.sqrt(np.diag(products) / len(design))
        self.names = np.array(names, dtype=object)
        self.scales = np.where(lengths > 0, lengths, 1)
        eigenvalues, axes = np.linalg.eigh(products / np.outer(self.scales, self.scales))
        self.axes = axes[:, eigenvalues <= MAX_NULL_EIGENVALUE * eigenvalues.max(initial=0)]

    def check(self, design: Array, inputs: pd.DataFrame) -> None:
        """Refuse the first row that cannot be estimated, naming the inputs at fault."""
        scaled = design / self.scales
        components = scaled @ self.axes
        limits = TOLERANCE * np.linalg.norm(scaled, axis=1)
        is_outside = np.linalg.norm(components, axis=1) > limits
        if not is_outside.any():
            return
        row = is_outside.argmax()
        by_column = np.abs(self.axes @ components[row])
        columns = self.names[by_column > TOLERANCE * by_column.max()]
        involved: set[Hashable] = {*columns, *names_in(" + ".join(map(str, columns)))}
        names = [name for name in inputs if name in involved] or list(inputs)
        cell = ", ".join(f"{name} = {listing(inputs[name].iloc[[row]].tolist())}" for name in names)
        raise ValueError(
            f"It cannot estimate a prediction at {cell}: no row that it was fitted on has this "
            "combination, so any number would be arbitrary. Fit it without that term, "
            "or move columns that go together with dummies= or linked=."
        )
