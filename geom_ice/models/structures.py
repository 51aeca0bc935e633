"""The hooks through which a model offers its structure to shortcuts, and those structures."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.trees import Ensemble, Splits

M = TypeVar("M")  # stands for `Model`, whose module imports this one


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
