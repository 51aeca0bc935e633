"""Turns what libraries return into (rows, outputs) arrays on the scale asked for."""

import numpy as np
import pandas as pd

from ..base.columns import Array


def as_columns(predicted: object, rows: int) -> Array:
    """Whatever a model returned, as a (rows, outputs) array of floats."""
    if isinstance(predicted, pd.Series | pd.DataFrame):
        predicted = predicted.to_numpy(dtype=float, na_value=np.nan)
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
    return np.hstack([total - second, second]) if second.shape[1] == 1 else second


def inverse_link(link: str, margin: Array) -> Array:
    """Predictions from margins."""
    from scipy.special import expit, softmax

    if link == "softmax":
        return softmax(margin, axis=1)
    return {"identity": np.asarray, "log": np.exp, "logit": expit}[link](margin)
