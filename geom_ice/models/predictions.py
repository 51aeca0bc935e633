"""Turns what libraries return into (rows, outputs) arrays on the scale asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats


def in_row_order(predicted: Any, rows: int) -> Any:
    """Follow the index of a pandas result, if it is that of the rows sent, which count from 0."""
    if not isinstance(predicted, pd.Series | pd.DataFrame) or len(predicted) != rows:
        return predicted
    index = predicted.index.get_level_values(-1)  # groupby().apply() puts its keys in front
    if index.dtype.kind not in "iu" or index.is_monotonic_increasing:
        return predicted
    order = np.argsort(index.to_numpy())
    return predicted.iloc[order] if index[order].equals(pd.RangeIndex(rows)) else predicted


def is_text(predicted: object) -> bool:
    """Whether predictions are labels rather than numbers."""
    return any(isinstance(value, str) for value in np.asarray(predicted, dtype=object).ravel())


def as_array(frame: pd.DataFrame) -> Array | pd.DataFrame:
    """For a model fitted on an array: an array of numbers, or else numbered columns."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        values = frame.to_numpy()
        return values.astype(float) if values.dtype == object else values  # flags beside numbers
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return np.column_stack([floats(column) for _, column in frame.items()])
    return frame.set_axis(range(frame.shape[1]), axis=1)


def as_dense(matrix: Any) -> Array:
    """A frame, an array or a sparse matrix as an array of floats."""
    return np.asarray(matrix.toarray() if hasattr(matrix, "nnz") else matrix, dtype=float)


def as_columns(predicted: object, rows: int) -> Array:
    """Whatever a model returned, as a (rows, outputs) array of floats."""
    if isinstance(predicted, pd.Series | pd.DataFrame):
        predicted = in_row_order(predicted, rows).to_numpy(dtype=float, na_value=np.nan)
    values = np.asarray(predicted, dtype=float)
    if rows != 1 and values.shape[:1] != (rows,):
        raise ValueError(
            f"The model returned shape {values.shape} for {rows} rows. It must return one "
            "prediction a row, with NaN where it has none."
        )
    return values.reshape(rows, -1)


def winners(scores: Array) -> Array:
    """1 for each row's highest score and 0 for the others."""
    chosen = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    return np.where(np.isnan(scores), np.nan, chosen)


def both_classes(second: Array, total: float = 1.0) -> Array:
    """Complete a two-class prediction. Probabilities total 1, and margins 0."""
    if second.shape[1] > 1:
        return second
    both = np.empty((len(second), 2))
    both[:, 1] = second[:, 0]
    np.subtract(total, second[:, 0], out=both[:, 0])
    return both


def inverse_link(link: str, margin: Array) -> Array:
    """Predictions from margins."""
    if link == "softmax":
        from scipy.special import softmax

        return softmax(margin, axis=1)
    if link == "logit":  # several times faster than scipy's expit
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-margin))
    links: dict[str, Callable[[Array], Array]] = {"identity": np.asarray, "log": np.exp}
    return links[link](margin)
