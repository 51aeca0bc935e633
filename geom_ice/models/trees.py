"""One layout for the trees of every library, so that one kernel can walk them all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("left", "i4"),  # counted from the tree's root; negative at a leaf
        ("right", "i4"),
        ("column", "i4"),
        ("levels", "i4"),  # where a categorical split starts in `goes_left`; negative if numeric
        ("n_levels", "i4"),
        ("missing_left", "?"),
    ],
    align=True,
)


@dataclass(frozen=True)
class Tree:
    """Nodes as parallel arrays, root first. A number goes left if it is at most the threshold."""

    left: ArrayLike
    right: ArrayLike
    column: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    value: Array  # (nodes, margins that the tree adds to)
    first_margin: int = 0  # the position of the first of those margins
    left_levels: dict[int, Iterable[int]] = field(default_factory=dict)  # by categorical node


class Splits(NamedTuple):
    """Where trees split. Each member is as for an `Ensemble`; `reachable` is optional."""

    encode: Callable[[Any], Array]
    thresholds: Callable[[int], Array]
    reachable: Callable[[Array, Array], "Splits"] | None = None


class Ensemble:
    """Trees concatenated into flat arrays.

    Parameters
    ----------
    trees
        The trees, whose values add up to the margins.
    base
        The initial value of each margin.
    encode
        Converts prepared rows, column by column, to the numbers that the splits compare.
    tolerance
        The relative rounding error of the library's own sums.
    """

    def __init__(
        self,
        trees: Sequence[Tree],
        base: ArrayLike,
        encode: Callable[[Any], Array],
        tolerance: float = 1e-9,
    ) -> None:
        self.base = np.asarray(base, dtype=float).ravel()
        self.encode = encode
        self.tolerance = tolerance
        self.roots = np.cumsum([0] + [len(tree.value) for tree in trees])
        self.first_margins = np.array([tree.first_margin for tree in trees])
        self.values = np.concatenate([tree.value for tree in trees], dtype=float)
        self.largest_value = np.abs(self.values).max()
        self.depth_bound = np.diff(self.roots).max() // 2 + 2  # more than any tree's depth
        self.nodes = np.empty(self.roots[-1], NODE)
        for name in ("left", "right", "column", "threshold", "missing_left"):
            self.nodes[name] = np.concatenate([getattr(tree, name) for tree in trees])
        self.goes_left = self._index_categorical_splits(trees)

    def splits(self, positions: Array | slice = slice(None)) -> Splits:
        """Return the splits of all nodes, or of some."""
        nodes = self.nodes[positions]
        columns, thresholds = np.where(nodes["left"] < 0, -1, nodes["column"]), nodes["threshold"]
        return Splits(self.encode, lambda i: np.unique(thresholds[columns == i]), self.reachable)

    def reachable(self, row: Array, features: Array) -> Splits:
        """Return the splits that an encoded row can meet, if any one feature moves.

        `features` has the number of the feature that each column is made from, or -1.
        """
        positions = roots = self.roots[:-1]
        moved = np.full(len(roots), -1)  # the feature that must move for the row to get there
        reached = []
        while len(positions):
            is_split = self.nodes["left"][positions] >= 0
            positions, roots, moved = positions[is_split], roots[is_split], moved[is_split]
            nodes = self.nodes[positions]
            feature = features[nodes["column"]]
            can_turn = (feature >= 0) & ((moved == feature) | (moved < 0))
            reached.append(positions[can_turn])
            goes_left = self._goes_left(nodes, row[nodes["column"]])
            taken = roots + np.where(goes_left, nodes["left"], nodes["right"])
            other = roots + np.where(goes_left, nodes["right"], nodes["left"])
            positions = np.r_[taken, other[can_turn]]
            roots, moved = np.r_[roots, roots[can_turn]], np.r_[moved, feature[can_turn]]
        return self.splits(np.concatenate(reached))

    def _goes_left(self, nodes: Array, values: Array) -> Array:
        goes_left = (values <= nodes["threshold"]) & (nodes["levels"] < 0)
        is_listed = (nodes["levels"] >= 0) & (values >= 0) & (values < nodes["n_levels"])
        goes_left[is_listed] = self.goes_left[
            nodes["levels"][is_listed] + values[is_listed].astype(int)
        ]
        return np.where(np.isnan(values), nodes["missing_left"], goes_left)

    def _index_categorical_splits(self, trees: Sequence[Tree]) -> Array:
        """Return a mask of the levels that go left, and point each split to its part of it."""
        starts = self.nodes["levels"]
        sizes = self.nodes["n_levels"]
        starts[:] = -1
        left_positions: list[int] = []
        end = 0
        for tree, root in zip(trees, self.roots.tolist(), strict=False):
            for node, codes in tree.left_levels.items():
                size = max(codes, default=0) + 1
                starts[root + node] = end
                sizes[root + node] = size
                left_positions += [end + code for code in codes]
                end += size
        goes_left = np.zeros(end, dtype=bool)
        goes_left[left_positions] = True
        return goes_left


def set_bits(words: Iterable[int]) -> list[int]:
    """Return the members of a bit set that is stored as 32-bit words.

    >>> set_bits([5, 1])
    [0, 2, 32]
    """
    return [
        32 * position + bit
        for position, word in enumerate(map(int, words))
        for bit in range(word.bit_length())
        if word >> bit & 1
    ]
