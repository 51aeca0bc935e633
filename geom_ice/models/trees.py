"""One layout for the trees of every library, so that one kernel can walk them all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("left", "i4"),  # counted from the tree's root; negative at a leaf
        ("right", "i4"),
        ("column", "i4"),
        ("levels", "i4"),  # where a categorical split's table starts; negative for a numeric split
        ("n_levels", "i4"),
        ("missing_left", "?"),
    ],
    align=True,
)


@dataclass
class Tree:
    """Nodes as parallel arrays, root first. A number goes left if it is at most the threshold."""

    left: ArrayLike
    right: ArrayLike
    column: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    value: Array  # (nodes, sums that the tree adds to)
    first_sum: int = 0
    left_levels: dict[int, Iterable[int]] = field(default_factory=dict)  # by categorical node


class Ensemble:
    """Trees laid end to end.

    `encode` turns what the model is fed into the numbers that its splits compare, column by
    column. `base` is where each sum starts, and `tolerance` how far, relatively, the library's
    own arithmetic may stray from exact sums.
    """

    def __init__(
        self,
        trees: Sequence[Tree],
        base: ArrayLike,
        encode: Callable[[Any], Array],
        tolerance: float = 1e-9,
    ) -> None:
        self.base = np.asarray(base, dtype=float).ravel()
        self.encode, self.tolerance = encode, tolerance
        self.roots = np.cumsum([0] + [len(tree.value) for tree in trees])
        self.first_sums = np.array([tree.first_sum for tree in trees])
        self.values = np.concatenate([tree.value for tree in trees], dtype=float)
        self.nodes = np.empty(self.roots[-1], NODE)
        starts, sizes, members, end = [], [], [], 0
        for tree, root in zip(trees, self.roots, strict=False):
            nodes = self.nodes[root : root + len(tree.value)]
            for name in ("left", "right", "column", "threshold", "missing_left"):
                nodes[name] = getattr(tree, name)
            nodes["levels"] = -1
            for node, codes in tree.left_levels.items():
                sizes.append(max(codes, default=0) + 1)
                starts.append((root + node, end))
                members += [end + code for code in codes]
                end += sizes[-1]
        categorical, offsets = np.array(starts, dtype=int).reshape(-1, 2).T
        self.nodes["levels"][categorical] = offsets
        self.nodes["n_levels"][categorical] = sizes
        self.goes_left = np.zeros(end, dtype=bool)
        self.goes_left[members] = True


def set_bits(words: Iterable[int]) -> list[int]:
    """The members of a set stored as 32-bit words.

    >>> set_bits([5, 1])
    [0, 2, 32]
    """
    return [
        32 * i + bit
        for i, word in enumerate(map(int, words))
        for bit in range(word.bit_length())
        if word >> bit & 1
    ]
