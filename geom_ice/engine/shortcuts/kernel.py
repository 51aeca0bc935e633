"""The tree sweep, compiled by numba. Importing this module is slow, so it is done on demand.

A tree cuts the rectangle of rows by grid points into smaller rectangles. A split on a moved column
divides the points, and any other split divides the rows. Both are kept as bit masks, so one walk
serves every row and point, and each leaf adds its value where its runs of points start and takes
it off where they end.

Several features share one walk, since a feature that is not on a row's own path cannot change its
leaf. The rows follow their own paths, and each feature branches off where it first comes up. Its
branch adds leaves as above, and the row's own leaf is taken off again.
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
_inlined = njit(**INLINED, **OPTIONS)


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function, with a cache on disk if possible."""
    try:
        return njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # numba has nowhere to write its cache
        return njit(function, **OPTIONS)


@_inlined
def _count_bits(word: Any) -> int:
    count = 0
    while word:  # compiles to one instruction
        word &= word - ONE
        count += 1
    return count


@_inlined
def _going_left(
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
        value = table[column, start + bit]
        if value != value:  # NaN
            goes_left = node.missing_left
        elif node.levels < 0:
            goes_left = value <= threshold
        else:
            goes_left = 0 <= value < node.n_levels and left_levels[node.levels + int(value)]
        left |= np.uint64(goes_left) << bit
    return left


@_inlined
def _add(
    mask: Array, leaf: Array, sign: float, first_margin: int, point: Any, steps: Array
) -> None:
    """Add a leaf's value at one point, for the rows of a mask."""
    for k in range(len(leaf)):
        change, margin = sign * leaf[k], first_margin + k
        for w in range(len(mask)):
            rows, start = mask[w], np.uint64(64 * w)
            while rows:
                steps[margin, point, start + trailing_zeros(rows)] += change
                rows &= rows - ONE


@_inlined
def _add_runs(
    mask: Array, row_words: int, leaf: Array, first_margin: int, span: Array, steps: Array
) -> None:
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
            point = np.uint64(span[0] + 64 * (v - row_words)) + bit
            if point >= span[1]:
                break
            sign = 1.0 if points >> bit & ONE else -1.0
            if count:
                for k in range(len(leaf)):
                    steps[first_margin + k, point, 0] += count * sign * leaf[k]
            else:
                _add(mask[:row_words], leaf, sign, first_margin, point, steps)


@_compiled
def sweep(
    nodes: Array,
    roots: Array,
    first_margins: Array,
    values: Array,
    left_levels: Array,
    table: Array,
    features: Array,
    starts: Array,
    root_masks: Array,
    row_words: int,
    masks: Array,
    pending: Array,
    path: Array,
    steps: Array,
) -> None:
    """Add every tree's changes from point to point into `steps`, which is (sums, points, rows).

    If `steps` has room for one row only, it gets the total of all rows, for a single feature.
    `table` is (columns, bits): the rows fill the first `row_words` words, and the points the rest.
    `features` has the number of the feature that moves each column, or -1. A feature's points
    begin in `steps` at its entry in `starts`, and `root_masks` has the bits of those and of all
    rows. With several features, one more point gets the rows' own sums, which the changes start
    from. The rest is scratch space: `pending` is a stack of nodes, each with its feature and how
    many have branched off above it; `masks` has their bits; and `path` lists those features.
    """
    for tree in range(len(first_margins)):
        root, first_margin, top = roots[tree], first_margins[tree], 0
        pending[0, 0], pending[0, 1], pending[0, 2] = root, 0 if len(root_masks) == 1 else -1, 0
        for w in range(masks.shape[1]):
            masks[0, w] = root_masks[0, w]
        while top >= 0:
            position, feature, n_above = pending[top, 0], pending[top, 1], pending[top, 2]
            node, words = nodes[position], row_words
            if feature >= 0:
                words += (starts[feature + 1] - starts[feature] + 63) >> 6
            if node.left < 0:
                mask, leaf = masks[top, :words], values[position]
                if feature >= 0:
                    _add_runs(mask, row_words, leaf, first_margin, starts[feature:], steps)
                else:
                    _add(mask, leaf, 1.0, first_margin, starts[-1], steps)
                    for above in range(n_above):
                        _add(mask, leaf, -1.0, first_margin, starts[path[above]], steps)
                top -= 1
                continue

            its_feature = features[node.column]
            is_first = feature < 0 <= its_feature
            for above in range(n_above if is_first else 0):
                is_first &= path[above] != its_feature
            if is_first:
                path[n_above], pending[top, 2] = its_feature, n_above + 1
                top += 1
                pending[top, 0], pending[top, 1] = position, its_feature
                for w in range(masks.shape[1]):
                    masks[top, w] = (
                        masks[top - 1, w] if w < row_words else root_masks[its_feature, w]
                    )
                continue

            first, last = (row_words, words) if its_feature == feature >= 0 else (0, row_words)
            any_left = any_right = np.uint64(0)
            for w in range(words):
                masks[top + 1, w] = masks[top, w]
            for w in range(first, last):
                word = masks[top, w]
                if word:
                    left = _going_left(
                        word, table, node.column, np.uint64(64 * w), node, left_levels
                    )
                    masks[top + 1, w], masks[top, w] = word ^ left, left
                    any_left |= left
                    any_right |= word ^ left
            if any_left:
                pending[top, 0] = root + node.left
                top += 1
            else:
                for w in range(first, last):
                    masks[top, w] = masks[top + 1, w]
            if any_right:
                pending[top, 0] = root + node.right
                pending[top, 1], pending[top, 2] = feature, n_above
            else:
                top -= 1
