"""The tree sweep, compiled by numba. Importing this module is slow, so it is done on demand.

A tree cuts the rectangle of rows by grid points into smaller rectangles. A split on a moved column
divides the points, and any other split divides the rows. Both are kept as bit masks, so one walk
serves every row and point, and each leaf adds its value where its runs of points start and takes
it off where they end.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers

from geom_ice._utils.columns import Array

ONE = np.uint64(1)
trailing_zeros: Any = numbers.trailing_zeros
# numba's runtime and wrappers are not needed, and would double the time to compile.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
}
INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined = njit(**INLINED, **OPTIONS)


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function, with a cache on disk if possible."""
    try:
        return njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # numba has nowhere to write its cache
        return njit(function, **OPTIONS)


@inlined
def _count_bits(word: Any) -> int:
    count = 0
    while word:  # compiles to one instruction
        word &= word - ONE
        count += 1
    return count


@inlined
def goes_left(value: float, node: Any, left_levels: Array) -> bool:
    """Whether a value goes to the left child of a split."""
    if value != value:  # NaN
        return node.missing_left
    if node.levels < 0:
        return value <= node.threshold
    return 0 <= value < node.n_levels and left_levels[node.levels + int(value)]


@inlined
def going_left(
    word: Any, table: Array, column: int, start: Any, node: Any, left_levels: Array
) -> Any:
    """Return the bits of `word` that go left. Their values start at table[column, start]."""
    left, threshold = np.uint64(0), node.threshold
    if node.levels < 0 and _count_bits(word) > 4:  # all 64 at once, in vector instructions
        if node.missing_left:
            for bit in range(np.uint64(64)):
                left |= np.uint64(table[column, start + bit] > threshold) << bit
            return word & ~left
        for bit in range(np.uint64(64)):
            left |= np.uint64(table[column, start + bit] <= threshold) << bit
        return word & left
    while word:
        bit = trailing_zeros(word)
        word &= word - ONE
        left |= np.uint64(goes_left(table[column, start + bit], node, left_levels)) << bit
    return left


@inlined
def _add_leaf(mask: Array, row_words: int, leaf: Array, first_margin: int, steps: Array) -> None:
    """Add a leaf's value where each run of its points starts, and subtract it after the run."""
    carry, count = np.uint64(0), 0
    if steps.shape[2] == 1:  # rows are pooled, so only their number matters
        for w in range(row_words):
            count += _count_bits(mask[w])
    for v in range(row_words, len(mask)):
        points = mask[v]
        edges = points ^ (points << ONE | carry)
        carry = points >> np.uint64(63)
        while edges:
            bit = trailing_zeros(edges)
            edges &= edges - ONE
            point = np.uint64(64 * (v - row_words)) + bit
            if point >= steps.shape[1]:
                break
            sign = 1.0 if points >> bit & ONE else -1.0
            for k in range(len(leaf)):
                change, margin = sign * leaf[k], first_margin + k
                if count:
                    steps[margin, point, 0] += count * change
                    continue
                for w in range(row_words):
                    rows, start = mask[w], np.uint64(64 * w)
                    while rows:
                        steps[margin, point, start + trailing_zeros(rows)] += change
                        rows &= rows - ONE


@compiled
def sweep(
    nodes: Array,
    roots: Array,
    first_margins: Array,
    values: Array,
    left_levels: Array,
    table: Array,
    is_moving: Array,
    root_mask: Array,
    row_words: int,
    masks: Array,
    pending: Array,
    steps: Array,
) -> None:
    """Add every tree's changes from point to point into `steps`, which is (sums, points, rows).

    If `steps` has room for one row only, it gets the total of all rows.
    `table` is (columns, bits): the rows fill the first `row_words` words, and the points the rest.
    `root_mask` has the bits of all rows and points set. `masks` and `pending` are scratch space
    for the stack of nodes to visit.
    """
    words = len(root_mask)
    for tree in range(len(first_margins)):
        root, top = roots[tree], 0
        pending[0] = root
        for w in range(words):
            masks[0, w] = root_mask[w]
        while top >= 0:
            node = nodes[pending[top]]
            if node.left >= 0:
                first, last = (row_words, words) if is_moving[node.column] else (0, row_words)
                any_left = any_right = np.uint64(0)
                for w in range(words):
                    masks[top + 1, w] = masks[top, w]
                for w in range(first, last):
                    word = masks[top, w]
                    if word:
                        left = going_left(
                            word, table, node.column, np.uint64(64 * w), node, left_levels
                        )
                        masks[top + 1, w], masks[top, w] = word ^ left, left
                        any_left |= left
                        any_right |= word ^ left
                if any_left:
                    pending[top] = root + node.left
                    top += 1
                else:
                    for w in range(first, last):
                        masks[top, w] = masks[top + 1, w]
                if any_right:
                    pending[top] = root + node.right
                else:
                    top -= 1
                continue
            leaf = values[pending[top]]
            _add_leaf(masks[top], row_words, leaf, first_margins[tree], steps)
            top -= 1
