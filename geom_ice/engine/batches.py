"""Sends rows by grid points to a model in batches."""

from collections.abc import Callable, Hashable, Iterator
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import listing
from geom_ice.models.function import UnseenLabels
from geom_ice.models.model import Model

FIRST_CELLS = 8_192
FEWEST_REPEATED = 20_000
MAX_VALUES = 4_000_000  # cells x columns in one batch
SLOW_SECONDS = 0.2  # a batch that takes this long stops growing, so that Ctrl-C is prompt


def paced(
    count: int, cells_each: int, width: int, predict: Callable[[slice], Array]
) -> Iterator[Array]:
    """Call `predict` on consecutive slices, which grow for as long as that makes it faster."""
    most = max(1, MAX_VALUES // (cells_each * width))
    size = min(most, max(1, FIRST_CELLS // cells_each))
    start, best_rate, best_size, settled = 0, 0.0, size, False
    while start < count:
        began = perf_counter()
        block = predict(slice(start, start + size))
        seconds = perf_counter() - began
        start += size
        if not settled:
            if size / seconds > best_rate:
                best_rate, best_size = size / seconds, size
            settled = best_size < size or size == most or seconds > SLOW_SECONDS
            size = best_size if settled else min(most, 4 * size)
        yield block


def in_pieces(values: Array, size: int) -> list[Array]:
    """Consecutive pieces of that size, and the rest."""
    return np.split(values, range(size, len(values), size))


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of that size that cover `count` positions."""
    return [slice(start, start + size) for start in range(0, count, size)]


def cross(rows: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """Each row at each point, in fresh memory that the model may write into."""
    # Repeating a column is twice as fast as taking from it, but has a fixed cost of its own.
    if len(rows) * len(points) < FEWEST_REPEATED or len(points) == 1:
        at, which = np.indices((len(rows), len(points))).reshape(2, -1)
        return pair_up(rows, at, points, which)
    moved = _taken(points, np.tile(np.arange(len(points)), len(rows)))
    columns = {
        name: moved[name]
        if name in moved
        else pd.Series(column.array.repeat(len(points)), dtype=column.dtype, copy=False)
        for name, column in rows.items()
    }
    return pd.DataFrame(columns, copy=False)


def pair_up(rows: pd.DataFrame, at: Array, points: pd.DataFrame, which: Array) -> pd.DataFrame:
    """Row `at[i]` at point `which[i]`, in fresh memory."""
    cells = _taken(rows, at)
    for name, column in _taken(points, which).items():
        cells[name] = column
    return cells


def _taken(frame: pd.DataFrame, at: Array) -> pd.DataFrame:
    # A run of rows is faster to copy than to take. Asked for all its rows, pandas 3 gives a view.
    is_run = len(at) and at[-1] - at[0] == len(at) - 1 and (np.diff(at) == 1).all()
    taken = frame.iloc[at[0] : at[-1] + 1].copy() if is_run else frame.iloc[at].copy(deep=False)
    taken.index = pd.RangeIndex(len(at))
    return taken


def guarded(model: Model, swept: list[Hashable], predict: Callable[..., Any], *given: Any) -> Any:
    """Call a model, adding to its errors what it was being asked."""
    try:
        return predict(*given)
    except UnseenLabels as error:
        raise ValueError(f"{model.name} cannot be drawn as it is: {error}") from None
    except Exception as error:
        moved = f" with {listing(swept)} moved over the grid" if swept else ""
        raise ValueError(
            f"{model.name} failed to predict{moved}: {error}\nIf it refuses some grid values, "
            "choose them with limits=, grid=, reference= or missing=False. If it refuses some rows "
            "as they are, drop or fill them. If it gets the wrong inputs, list them with columns=."
        ) from error
