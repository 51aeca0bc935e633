"""What a model may know about its own shape, from which the engine gets its curves cheaply.

Trees have a module of their own. All but `Parts` describe margins, which `Model.from_margin` turns
into predictions, and take what the model is fed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pandas as pd

from geom_ice._utils.columns import Array

M = TypeVar("M")  # `Model`, which imports this module


@dataclass(frozen=True)
class Additive:
    """The margins are sums of terms, so a term without other inputs is the same for every row.

    Attributes
    ----------
    margins
        From what is fed, and its offsets, to (rows, sums).
    crossed
        From a frame to the design of each term that holds both a swept input and another. Each
        column of a design must be a function of the one times a function of the other.
    tolerance
        How far, relatively, rounding can move the model's predictions.
    """

    margins: Callable[[Any, Array | None], Array]
    crossed: Callable[[pd.DataFrame], list[Array]] | None = None
    tolerance: float = 1e-9


@dataclass(frozen=True)
class Tables:
    """The margins are `base` plus one line of `values` for each term.

    Attributes
    ----------
    lines
        From what is fed to (rows, terms) lines, counted from each term's entry in `starts`. Moving
        the swept inputs changes a term's line by the same amount in every row, unless it is
        tangled.
    tangled
        From what is fed to a code for each row, by tangled term. Points that have the same code
        are as good as untangled among themselves.
    """

    lines: Callable[[Any], Array]
    starts: Array
    values: Array
    base: Array
    tangled: Callable[[Any], dict[int, Array]] = lambda fed: {}


@dataclass(frozen=True)
class Gaussians:
    """The margins are `base + exp(-squared distances to the centres) @ weights`.

    Distances are measured after multiplying each column by `scales`.
    """

    centres: Array
    scales: Array | float
    weights: Array
    base: Array | float


@dataclass(frozen=True)
class Part(Generic[M]):
    """A model inside another, and what is done to a frame on its way there."""

    model: M
    prepare: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame


@dataclass(frozen=True)
class Parts(Generic[M]):
    """Each prediction is `combine` of the parts' predictions for the same row.

    `jumps` says whether it is a step function of them, which rounding could tip.
    """

    parts: Sequence[Part[M]]
    combine: Callable[..., Array]
    jumps: bool = False


Structure = Additive | Tables | Gaussians | Parts
