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
    """Where trees split: `encode` as for an `Ensemble`, and each column's sorted thresholds."""

    encode: Callable[[Any], Array]
    thresholds: Callable[[int], Array]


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

    def splits(self) -> Splits:
        """Return where the trees split."""
        is_split = self.nodes["left"] >= 0
        columns, thresholds = self.nodes["column"][is_split], self.nodes["threshold"][is_split]
        return Splits(self.encode, lambda column: np.unique(thresholds[columns == column]))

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
