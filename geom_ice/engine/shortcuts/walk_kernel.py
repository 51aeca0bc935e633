"""One walk of a row through a tree for all features, compiled by numba and imported on demand.

A feature that is not on the row's own path cannot change its leaf. Each one that is gets a walk
from its first split on that path, in which only its points are free. A run of points that ends in
another leaf adds the difference where it starts, and takes it off where it ends.

`features` has the number of the feature that each column is made from, or -1. `points` is
(columns, points), and a feature's points are numbered from its entry in `starts`.
"""

from typing import Any

from geom_ice._utils.columns import Array
from geom_ice.engine.shortcuts.kernel import compiled, goes_left, inlined


@inlined
def _scan(node: Any, left_levels: Array, points: Array, start: int, stop: int) -> int:
    """Return the first point after `start` that goes the other way at a split, or else `stop`."""
    is_left = goes_left(points[node.column, start], node, left_levels)
    end = start + 1
    while end < stop and goes_left(points[node.column, end], node, left_levels) == is_left:
        end += 1
    return end


@compiled
def find_changes(
    nodes: Array, left_levels: Array, points: Array, features: Array, starts: Array, changes: Array
) -> None:
    """For each split on a feature, list in `changes` where its first runs of points end."""
    for position in range(len(nodes)):
        node = nodes[position]
        if node.left < 0 or features[node.column] < 0:
            continue
        feature = features[node.column]
        end, n_points = 0, starts[feature + 1] - starts[feature]
        for run in range(changes.shape[1]):
            if end < n_points:
                end = _scan(node, left_levels, points, end, n_points)
            changes[position, run] = end


@compiled
def walk(
    nodes: Array,
    roots: Array,
    first_margins: Array,
    values: Array,
    left_levels: Array,
    rows: Array,
    points: Array,
    features: Array,
    starts: Array,
    changes: Array,
    last_seen: Array,
    pending: Array,
    totals: Array,
    margins: Array,
) -> None:
    """Fill `margins`, which is zeros of (rows, all features' points, margins).

    `totals` holds each row's initial margins. `last_seen` and `pending` are scratch space: for each
    feature the last walk that met it, and a stack of runs as (node, start, stop).
    """
    for tree in range(len(first_margins)):
        root, first_margin = roots[tree], first_margins[tree]
        for row in range(len(rows)):
            this_walk, top, own_leaf = tree * len(rows) + row, 0, root
            while nodes[own_leaf].left >= 0:
                node = nodes[own_leaf]
                feature = features[node.column]
                if feature >= 0 and last_seen[feature] != this_walk:
                    last_seen[feature] = this_walk
                    pending[top, 0], pending[top, 1] = own_leaf, 0
                    pending[top, 2] = starts[feature + 1] - starts[feature]
                    top += 1
                is_left = goes_left(rows[row, node.column], node, left_levels)
                own_leaf = root + (node.left if is_left else node.right)
            for k in range(values.shape[1]):
                totals[row, first_margin + k] += values[own_leaf, k]

            while top:
                top -= 1
                position, start, stop = pending[top, 0], pending[top, 1], pending[top, 2]
                feature = features[nodes[position].column]
                while nodes[position].left >= 0:
                    node = nodes[position]
                    value = rows[row, node.column]
                    if features[node.column] == feature:
                        value = points[node.column, start]
                        end = _run_end(changes[position], node, left_levels, points, start, stop)
                        if end < stop:
                            pending[top, 0], pending[top, 1], pending[top, 2] = position, end, stop
                            top, stop = top + 1, end
                    is_left = goes_left(value, node, left_levels)
                    position = root + (node.left if is_left else node.right)
                if position == own_leaf:
                    continue
                start, stop = starts[feature] + start, starts[feature] + stop
                for k in range(values.shape[1]):
                    difference = values[position, k] - values[own_leaf, k]
                    margins[row, start, first_margin + k] += difference
                    if stop < starts[feature + 1]:
                        margins[row, stop, first_margin + k] -= difference
    _accumulate(starts, totals, margins)


@inlined
def _run_end(
    changes: Array, node: Any, left_levels: Array, points: Array, start: int, stop: int
) -> int:
    """Return where the points from `start` stop going the same way at a split."""
    for run in range(len(changes)):
        if start < changes[run]:
            return min(changes[run], stop)
    return _scan(node, left_levels, points, start, stop)


@inlined
def _accumulate(starts: Array, totals: Array, margins: Array) -> None:
    """Turn the steps along each feature's points into margins."""
    for row in range(len(margins)):
        for feature in range(len(starts) - 1):
            for k in range(margins.shape[2]):
                change = 0.0
                for point in range(starts[feature], starts[feature + 1]):
                    change += margins[row, point, k]
                    margins[row, point, k] = totals[row, k] + change
