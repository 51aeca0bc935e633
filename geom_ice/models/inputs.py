"""Decides which columns of the data a model takes, and which rows to try it on."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.frames import spread_rows
from geom_ice._utils.messages import as_list, hint, listing

FLOAT32_MAX = float(np.finfo(np.float32).max)
TRIAL_CANDIDATES = 64


class RecordedInputs(NamedTuple):
    """The names and the number of a model's inputs. Either is None if the model did not keep it."""

    names: Sequence[Hashable] | None = None
    n_inputs: int | None = None


def match_columns(names: Iterable[str], data: pd.DataFrame) -> list[Hashable]:
    """Return the data's own labels for names that a library stored as text.

    >>> match_columns(["1", "age"], pd.DataFrame(columns=[0, 1]))
    [1, 'age']
    """
    label_by_text = {str(label): label for label in data.columns}
    return [label_by_text.get(name, name) for name in names]


def choose_inputs(
    model_name: str,
    data: pd.DataFrame,
    recorded: RecordedInputs,
    columns: Sequence[Hashable] | None,
) -> list[Hashable]:
    """Choose a model's input columns from what it recorded and the user's `columns=`."""
    if columns is not None:
        inputs = _from_columns_setting(model_name, data, recorded, as_list(columns))
    elif recorded.names is not None:
        inputs = list(recorded.names)
    elif recorded.n_inputs is not None:
        inputs = _by_position(model_name, data, recorded.n_inputs)
    else:
        inputs = list(data.columns)

    for name in inputs:
        if name not in data.columns:
            raise ValueError(
                f"{model_name} takes {listing([name])}, which is not a column of the data. "
                f"Add or rename it. {hint(name, data.columns)}"
            )
    return inputs


def _from_columns_setting(
    model_name: str, data: pd.DataFrame, recorded: RecordedInputs, columns: list[Hashable]
) -> list[Hashable]:
    """Validate `columns=`, which may stand in for recorded names that the data does not have."""
    names, n_inputs = recorded
    if names is not None:
        if set(columns) == set(names):
            return list(names)
        if set(names) <= {*columns, *data.columns}:
            raise ValueError(f"{model_name} takes {listing(names)}. Leave out columns=.")
        n_inputs = len(names)
    if n_inputs is not None and len(columns) != n_inputs:
        raise ValueError(f"{model_name} takes {n_inputs} inputs; columns= has {len(columns)}.")
    return columns


def _by_position(model_name: str, data: pd.DataFrame, n_inputs: int) -> list[Hashable]:
    """Take the columns with integer labels, or else all columns, if there are just enough."""
    numbered = [label for label in data.columns if isinstance(label, int)]
    if len(numbered) == n_inputs and numbered == sorted(numbered):
        return list(numbered)
    if len(numbered) < n_inputs == len(data.columns):
        return list(data.columns)
    raise ValueError(
        f"{model_name} recorded no column names, only that it takes {n_inputs} inputs, and the "
        f"data has {listing(data.columns)}. List the inputs in training order with columns=[...]."
    )


def trial_rows(data: pd.DataFrame, inputs: Sequence[Hashable], n_rows: int) -> pd.DataFrame:
    """Return a few rows to try a model on, with as few missing or infinite inputs as possible."""
    candidates = spread_rows(data, TRIAL_CANDIDATES)
    values = candidates.loc[:, candidates.columns.isin(inputs)]
    numbers = values.select_dtypes("floating").to_numpy(dtype=float, na_value=np.nan)
    n_missing = values.isna().to_numpy().sum(axis=1)
    # Many libraries work in float32, in which larger numbers are infinite.
    n_infinite = (np.abs(numbers) > FLOAT32_MAX).sum(axis=1)
    n_unusable = n_missing + n_infinite
    return spread_rows(candidates[n_unusable == n_unusable.min()], n_rows)
