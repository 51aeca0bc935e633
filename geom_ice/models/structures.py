"""The structures that a model offers to shortcuts, with one layout for every library's trees."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array

M = TypeVar("M")  # stands for `Model`, whose module imports this one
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


@dataclass(frozen=True)
class Additive:
    """The margins are sums of terms, so a term of the feature alone is the same in every row.

    Attributes
    ----------
    margins
        Computes (rows, margins) from prepared rows and their offsets.
    interactions
        Builds, from a frame, the design of each interaction between a swept input and another.
        Each column must be a function of the swept inputs times a function of the others.
    tolerance
        The relative rounding error of the model's predictions.
    """

    margins: Callable[[Any, Array | None], Array]
    interactions: Callable[[pd.DataFrame], list[Array]] | None = None
    tolerance: float = 1e-9


@dataclass(frozen=True)
class Tables:
    """The margins are `base` plus one line of the table `values` for each term.

    Attributes
    ----------
    lines
        Computes the (rows, terms) line numbers of prepared rows, counted from each term's entry
        in `starts`. Moving the swept inputs shifts a term's line by the same amount in every row,
        except for the terms in `point_groups`.
    point_groups
        Takes prepared points and returns, for each of those terms, a group code for each point.
        Among the points of one group, the term's line shifts by the same amount in every row.
    """

    lines: Callable[[Any], Array]
    starts: Array
    values: Array
    base: Array
    point_groups: Callable[[Any], dict[int, Array]] = lambda X: {}


@dataclass(frozen=True)
class Gaussians:
    """The margins are `base + exp(-squared distances to the centers) @ weights`.

    Distances are measured after multiplying each column by `scales`.
    """

    centers: Array
    scales: Array | float
    weights: Array
    base: Array | float


@dataclass(frozen=True)
class Part(Generic[M]):
    """A model inside another, and the function that prepares a frame for it."""

    model: M
    prepare: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame


@dataclass(frozen=True)
class Parts(Generic[M]):
    """Each prediction is `combine` of the parts' predictions for the same row.

    If `combine` is a step function, a rounding error could flip its result.
    """

    parts: Sequence[Part[M]]
    combine: Callable[..., Array]
    is_step_function: bool = False


Structure = Additive | Tables | Gaussians | Parts


class NoShortcut(Exception):
    """A faster way to predict does not apply. The message goes into the diagnostics."""


class ShortcutHooks:
    """The part of `Model` that shortcuts read. By default a model offers none."""

    name: str
    n_trees = 0
    sparse_fill_value: float | None = None  # how it reads an entry that a sparse matrix omits

    def trees(self) -> Ensemble:
        """Read the model's trees, whose sums are its margins."""
        raise NoShortcut(f"{self.name} is not a tree model that can be read")

    @cached_property
    def ensemble(self) -> Ensemble:
        """The result of `trees`, cached."""
        return self.trees()

    @property
    def has_trees(self) -> bool:
        """Whether its curves are flat between the splits of trees."""
        return self.n_trees > 0

    def splits(self) -> Splits:
        """Return where its trees split."""
        return self.ensemble.splits()

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        """Return the structure of a model without trees, as the `swept` inputs move.

        `swept` is None after preprocessing, when any input may move.
        """
        raise NoShortcut(f"{self.name} has no structure that can be used")

    def from_margin(self, margin: Array) -> Array:
        """Convert the (rows, margins) of its trees or its structure to predictions."""
        return margin
