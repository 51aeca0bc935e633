"""Converts arrays on their way to and from a library, and margins to predictions."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, floats


def as_array(frame: pd.DataFrame) -> Array | pd.DataFrame:
    """Convert inputs for a model fitted on an array. Columns that are not numbers are numbered."""
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.set_axis(range(frame.shape[1]), axis=1)
    if not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return np.column_stack([floats(column) for _, column in frame.items()])
    values = frame.to_numpy()
    # pandas gives objects for a mix of booleans and numbers.
    return values.astype(float) if values.dtype == object else values


def is_sparse(matrix: object) -> bool:
    """Whether this is one of scipy's sparse matrices, found without importing scipy."""
    return hasattr(matrix, "nnz")


def as_dense(matrix: Any) -> Array:
    """Convert a frame, an array or a sparse matrix to an array of floats."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, dtype=float)


def as_columns(predicted: object, n_rows: int) -> Array:
    """Convert whatever a model returned to a (rows, outputs) array of floats."""
    if isinstance(predicted, pd.Series | pd.DataFrame):
        predicted = in_row_order(predicted, n_rows).to_numpy(dtype=float, na_value=np.nan)
    values = np.asarray(predicted, dtype=float)
    if n_rows != 1 and values.shape[:1] != (n_rows,):
        raise ValueError(
            f"The model returned shape {values.shape} for {n_rows} rows. It must return one "
            "prediction a row, with NaN where it has none."
        )
    return values.reshape(n_rows, -1)


def in_row_order(predicted: Any, n_rows: int) -> Any:
    """Sort a pandas result whose index is a permutation of the rows sent, which count from 0."""
    if not isinstance(predicted, pd.Series | pd.DataFrame) or len(predicted) != n_rows:
        return predicted
    index = predicted.index.get_level_values(-1)  # groupby().apply() puts its keys in front
    if index.dtype.kind not in "iu" or index.is_monotonic_increasing:
        return predicted
    order = np.argsort(index.to_numpy())
    is_permutation = index[order].equals(pd.RangeIndex(n_rows))
    return predicted.iloc[order] if is_permutation else predicted


def is_text(predicted: object) -> bool:
    """Whether predictions are labels rather than numbers."""
    return any(isinstance(value, str) for value in np.asarray(predicted, dtype=object).ravel())


def one_hot_argmax(scores: Array) -> Array:
    """Return 1 for each row's highest score and 0 for the others, keeping NaN."""
    one_hot = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    return np.where(np.isnan(scores), np.nan, one_hot)


def both_classes(predicted: Array, total: float = 1.0) -> Array:
    """Add the first class's column, if only the second's is given.

    The two columns sum to `total`, which is 1 for probabilities and 0 for margins.
    """
    if predicted.shape[1] > 1:
        return predicted
    both = np.empty((len(predicted), 2))
    both[:, 1] = predicted[:, 0]
    np.subtract(total, predicted[:, 0], out=both[:, 0])
    return both


def add_offset(margin: ArrayLike, offset: Array | None) -> Array:
    """Return (rows, margins), with each row's offset added to all of its margins."""
    values = np.asarray(margin)
    values = values.reshape(len(values), -1)
    return values if offset is None else values + offset[:, None]


def inverse_link(link: str | None, margin: Array) -> Array:
    """Convert margins to means or probabilities. No link leaves them as they are."""
    match link:
        case "identity" | None:
            return np.asarray(margin)
        case "log":
            return np.exp(margin)
        case "logit":  # several times faster than scipy's expit
            with np.errstate(over="ignore"):
                return 1 / (1 + np.exp(-margin))
        case "cloglog":
            return -np.expm1(-np.exp(margin))
        case "softmax":
            from scipy.special import softmax

            return softmax(margin, axis=1)
    raise ValueError(f"The inverse of the link {link!r} is not known.")
