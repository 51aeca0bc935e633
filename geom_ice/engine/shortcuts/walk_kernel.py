"""One walk through each tree for all features, compiled by numba and imported on demand.

A feature that is not on a row's own path cannot change its leaf. Each one that is gets a walk from
its first split on that path, in which only its points are free. A run of points that ends in
another leaf adds the difference where it starts, and takes it off where it ends. Up to 64 rows walk
together, as the bits of one word.

`features` has the number of the feature that each column is made from, or -1. `rows` is (columns,
64) and `points` is (columns, points). All features' points are numbered in one sequence, in which
each begins at its entry in `starts`.
"""

from typing import Any

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.shortcuts.kernel import (
    ONE,
    compiled,
    goes_left,
    going_left,
    inlined,
    trailing_zeros,
)

ZERO = np.uint64(0)
# What one walk has learnt of a node: the rows that were tested at it, and which of them go left. At
# a leaf, `left` has the rows whose own leaf it is.
VISIT = np.dtype([("tree", "i8"), ("tested", "u8"), ("left", "u8")])
# Rows that have yet to go on from a node, at a run of one feature's points.
BRANCH = np.dtype([("node", "i8"), ("rows", "u8"), ("start", "i4"), ("stop", "i4")])


@inlined
def _run_end(node: Any, left_levels: Array, points: Array, start: int, stop: int) -> int:
    """Return the first point after `start` that goes the other way at a split, or else `stop`."""
    is_left = goes_left(points[node.column, start], node, left_levels)
    end = start + 1
    while end < stop and goes_left(points[node.column, end], node, left_levels) == is_left:
        end += 1
    return end


@compiled
def find_run_ends(
    nodes: Array, left_levels: Array, points: Array, n_points: Array, n_rising: Array, ends: Array
) -> None:
    """List in `ends` where the first few runs of points end, at each split.

    Each column has `n_points`, of which the first `n_rising` are in order, and so can be bisected.
    """
    for position in range(len(nodes)):
        node = nodes[position]
        if node.left < 0:
            continue
        stop, end = n_points[node.column], 0
        low, high = 0, n_rising[node.column] if node.levels < 0 else 0
        while low < high:
            middle = (low + high) // 2
            goes_right = points[node.column, middle] > node.threshold
            low, high = (low, middle) if goes_right else (middle + 1, high)
        for run in range(ends.shape[1]):
            if end < stop:
                # Points that rise go the same way up to `low`, and from there to their end.
                last_alike = (low if end < low else n_rising[node.column]) - 1
                start = max(end, last_alike) if node.levels < 0 else end
                end = _run_end(node, left_levels, points, start, stop)
            ends[position, run] = end


@inlined
def _push(stack: Array, top: int, node: int, rows: Any, start: int, stop: int) -> int:
    """Put a branch on a stack unless it has no rows, and return the stack's new height."""
    branch = stack[top]
    branch.node, branch.rows, branch.start, branch.stop = node, rows, start, stop
    return top + (rows != ZERO)


@inlined
def _left_rows(word: Any, rows: Array, node: Any, left_levels: Array, visit: Any, tree: int) -> Any:
    """Return the rows of `word` that go left. Many branches meet a node, so this remembers."""
    if visit.tree != tree:
        visit.tree, visit.tested, visit.left = tree, ZERO, ZERO
    untested = word & ~visit.tested
    if untested:
        visit.left |= going_left(untested, rows, node.column, ZERO, node, left_levels)
        visit.tested |= untested
    return word & visit.left


@compiled
def walk(
    nodes: Array,
    roots: Array,
    first_margins: Array,
    values: Array,
    left_levels: Array,
    rows: Array,
    all_rows: Any,
    points: Array,
    features: Array,
    starts: Array,
    run_ends: Array,
    visits: Array,
    own_stack: Array,
    stack: Array,
    path: Array,
    own_leaves: Array,
    totals: Array,
    steps: Array,
) -> None:
    """Add the rows' own margins to `totals`, and their changes from point to point to `steps`.

    Those are (margins, 64) and (margins, points, 64). `all_rows` has a bit for each row in use.
    The arguments from `visits` to `own_leaves` are scratch space; `path` is for the features that
    lead to a node, by depth.
    """
    for tree in range(len(first_margins)):
        root, first_margin = roots[tree], first_margins[tree]
        # First the rows' own paths, on which `start` holds the depth.
        own_top, top = _push(own_stack, 0, root, all_rows, 0, 0), 0
        while own_top:
            own_top -= 1
            own = own_stack[own_top]
            position, word, depth = own.node, own.rows, own.start
            node, visit = nodes[position], visits[position - root]
            if node.left < 0:
                visit.tree, visit.left = tree, word
                while word:
                    row, word = trailing_zeros(word), word & (word - ONE)
                    own_leaves[row] = position
                    for k in range(values.shape[1]):
                        totals[first_margin + k, row] += values[position, k]
                continue
            feature = path[depth] = features[node.column]
            is_first = feature >= 0
            for above in range(depth):
                is_first &= path[above] != feature
            if is_first:
                top = _push(stack, top, position, word, 0, starts[feature + 1] - starts[feature])
            left = _left_rows(word, rows, node, left_levels, visit, tree)
            own_top = _push(own_stack, own_top, root + node.left, left, depth + 1, 0)
            own_top = _push(own_stack, own_top, root + node.right, word ^ left, depth + 1, 0)

        # Then each feature from its first splits, which are at the bottom of the stack.
        n_firsts, feature = top, -1
        while top:
            top -= 1
            branch = stack[top]
            position, word, start, stop = branch.node, branch.rows, branch.start, branch.stop
            if top < n_firsts:
                n_firsts, feature = top, features[nodes[position].column]
            node = nodes[position]
            while node.left >= 0:
                if features[node.column] == feature:
                    end = _listed_run_end(run_ends[position], start)
                    end = min(end, stop) or _run_end(node, left_levels, points, start, stop)
                    top = _push(stack, top, position, word if end < stop else ZERO, end, stop)
                    is_left, stop = goes_left(points[node.column, start], node, left_levels), end
                else:
                    left = _left_rows(word, rows, node, left_levels, visits[position - root], tree)
                    is_left = left != ZERO
                    if is_left:
                        top = _push(stack, top, root + node.right, word ^ left, start, stop)
                        word = left
                position = root + (node.left if is_left else node.right)
                node = nodes[position]
            visit = visits[position - root]
            word &= ~visit.left if visit.tree == tree else word
            start, stop = starts[feature] + start, starts[feature] + stop
            is_last_run = stop == starts[feature + 1]
            while word:
                row, word = trailing_zeros(word), word & (word - ONE)
                for k in range(values.shape[1]):
                    difference = values[position, k] - values[own_leaves[row], k]
                    steps[first_margin + k, start, row] += difference
                    if not is_last_run:
                        steps[first_margin + k, stop, row] -= difference


@inlined
def _listed_run_end(run_ends: Array, start: int) -> int:
    """Return the end of the run that `start` is in, or 0 if it comes after those listed."""
    for run in range(len(run_ends)):
        if start < run_ends[run]:
            return run_ends[run]
    return 0


@compiled
def accumulate(starts: Array, totals: Array, steps: Array, margins: Array) -> None:
    """Sum the steps along each feature's points into `margins`, of (rows, points, margins)."""
    for k in range(len(steps)):
        for feature in range(len(starts) - 1):
            for point in range(starts[feature] + 1, starts[feature + 1]):
                for row in range(steps.shape[2]):
                    steps[k, point, row] += steps[k, point - 1, row]
        for row in range(len(margins)):
            for point in range(steps.shape[1]):
                margins[row, point, k] = totals[k, row] + steps[k, point, row]
