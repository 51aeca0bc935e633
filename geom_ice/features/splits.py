"""Find where the curves of a tree model, or of a wrapper of such models, can jump.

The trees' thresholds apply to preprocessed values, so they are traced back by trying values. A
value's codes are its places among the thresholds of each prepared column. Two values with the same
codes get the same prediction, in any row.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import cross
from geom_ice.engine.engine import Engine
from geom_ice.engine.shortcuts.parts import rows_for
from geom_ice.engine.shortcuts.staged import SharedRows, Staged
from geom_ice.engine.shortcuts.sweep import MAX_SPARSE_COLUMNS
from geom_ice.features.feature import Feature
from geom_ice.features.grids import check_size
from geom_ice.models.model import Model
from geom_ice.models.structures import NoShortcut, Parts, Splits

MAX_ROUNDS = 64
MAX_JUMPS = 100_000  # of one feature
N_FIRST_VALUES = 50

# Takes the ends of some gaps and whether each holds several jumps. Returns a value to try in each,
# which is one of its ends if there is none.
Between = Callable[[Array, Array, Array], Array]


@dataclass(eq=False)
class Search:
    """The search along one feature, from some sorted `first` values.

    It leaves in `found` the ends of the range, and the values on either side of each jump. Unless
    the preprocessing `keeps_order`, there may be more jumps between the values that were tried.
    """

    feature: Feature
    first: Array
    between: Between
    found: list[Array] = field(default_factory=list)
    keeps_order: bool = True

    def points(self, numbers: Array) -> pd.DataFrame:
        return self.feature.points(self.feature.values(numbers))

    @property
    def values(self) -> Array:
        return np.unique(np.concatenate(self.found))


class _Gaps(NamedTuple):
    """Pairs of values, and the codes at each end as (gaps, prepared columns)."""

    low: Array
    high: Array
    low_codes: Array
    high_codes: Array

    @property
    def n_jumps(self) -> Array:
        return np.abs(self.high_codes - self.low_codes).sum(axis=1)

    def where(self, is_kept: Array) -> "_Gaps":
        return _Gaps(*(values[is_kept] for values in self))


def split_grid(engine: Engine, feature: Feature, low: float, high: float) -> Array:
    """Return the grid of spacing="splits": the ends of a range, and either side of each jump."""

    def held(numbers: Array) -> Array:
        is_discrete = feature.dtype_kind != "number" or feature.template.dtype.kind in "iu"
        return feature.numbers(feature.values(feature.rounded(numbers) if is_discrete else numbers))

    def middles(low: Array, high: Array, _: Array) -> Array:
        check_size(2 * len(low), feature)
        return held((low + high) / 2)

    first = feature.numbers(feature.values(np.linspace(low, high, N_FIRST_VALUES)))
    search = Search(feature, np.unique(first), middles)
    try:
        find_splits(engine, [search])
    except NoShortcut as refusal:
        raise ValueError(
            f'spacing="splits" needs the model\'s trees, but {refusal}. Leave spacing unset.'
        ) from None
    if not search.keeps_order:
        raise ValueError(
            f'spacing="splits" needs steps that keep the order of {feature.name!r}, but this '
            "pipeline's preprocessing is not monotone in it. Leave spacing unset."
        )
    return search.values


def find_splits(engine: Engine, searches: Sequence[Search]) -> None:
    """Carry out some searches together, or raise `NoShortcut` if the trees cannot be read."""
    point_sets = [search.points(search.first) for search in searches]
    example = cross(engine.rows[:1], pd.concat([points[:1] for points in point_sets], axis=1))
    splits = _read_splits(engine.model, example, [name for each in point_sets for name in each])
    table = SharedRows(example, 0, point_sets).prepare(splits.encode)
    if table is None:
        raise NoShortcut("the rows cannot be prepared as numbers")
    coders, gaps = {}, {}
    for search, (is_moving, lines) in zip(searches, table.jobs, strict=True):
        columns = np.flatnonzero(is_moving).tolist()
        coders[search] = coder = _Coder({column: splits.thresholds(column) for column in columns})
        changes = np.diff(table.points[lines][:, columns], axis=0)
        search.keeps_order = bool(((changes >= 0).all(axis=0) | (changes <= 0).all(axis=0)).all())
        first, codes = search.first, coder.codes(table.points[lines])
        search.found = [first[[0, -1]]]
        gaps[search] = _Gaps(first[:-1], first[1:], codes[:-1], codes[1:])
    for _ in range(MAX_ROUNDS):
        gaps = _halved(gaps, coders, lambda points: splits.encode(cross(example, points)))
        if not gaps:
            break
    for search, remaining in gaps.items():
        remaining = remaining.where(remaining.n_jumps > 0)
        search.found += [remaining.low, remaining.high]


class _Coder(NamedTuple):
    """The thresholds of the prepared columns that are made from one feature."""

    thresholds: Mapping[int, Array]

    def codes(self, prepared: Array) -> Array:
        codes = np.empty((len(prepared), len(self.thresholds)), int)
        for position, (column, thresholds) in enumerate(self.thresholds.items()):
            values = prepared[:, column].astype(float)
            codes[:, position] = np.where(np.isnan(values), -1, thresholds.searchsorted(values))
        return codes


def _halved(
    gaps: Mapping[Search, _Gaps],
    coders: Mapping[Search, _Coder],
    prepare: Callable[[pd.DataFrame], Array],
) -> dict[Search, _Gaps]:
    """Cut in two each gap that holds a jump. One with no value inside has found its jump."""
    cuts = {}
    for search, pairs in gaps.items():
        pairs = pairs.where(pairs.n_jumps > 0)
        if pairs.n_jumps.sum() > MAX_JUMPS:
            raise NoShortcut(f"they split {search.feature.name!r} in too many places")
        middles = search.between(pairs.low, pairs.high, pairs.n_jumps > 1)
        is_open = (pairs.low < middles) & (middles < pairs.high)
        search.found += [pairs.low[~is_open], pairs.high[~is_open]]
        if is_open.any():
            cuts[search] = pairs.where(is_open), middles[is_open]
    if not cuts:
        return {}
    # The preprocessing works column by column, so all features can move in the same rows.
    n_rows = max(len(middles) for _, middles in cuts.values())
    points = [search.points(np.resize(middles, n_rows)) for search, (_, middles) in cuts.items()]
    prepared = prepare(pd.concat(points, axis=1))
    halves = {}
    for search, (pairs, middles) in cuts.items():
        codes = coders[search].codes(prepared[: len(middles)])
        lower = pairs._replace(high=middles, high_codes=codes)
        upper = pairs._replace(low=middles, low_codes=codes)
        search.keeps_order &= bool((lower.n_jumps + upper.n_jumps == pairs.n_jumps).all())
        halves[search] = _Gaps(*map(np.concatenate, zip(lower, upper, strict=True)))
    return halves


def is_made_of_trees(model: Model, moved: Sequence[Hashable]) -> bool:
    """Whether a model has trees, or combines only models that do."""
    try:
        structure = None if model.has_trees else model.structure(moved)
    except NoShortcut:
        return False
    if isinstance(structure, Parts):
        return all(is_made_of_trees(part.model, moved) for part in structure.parts)
    return structure is None


def _read_splits(model: Model, example: pd.DataFrame, moved: Sequence[Hashable]) -> Splits:
    """Return a model's splits, with an `encode` that takes frames. A wrapper has its members'."""
    if model.has_trees:
        staged = Staged.split(model, example[list(moved)], example)
        splits = staged.final.splits()
        encoded = staged.densified(MAX_SPARSE_COLUMNS).followed_by(splits.encode)
        return Splits(encoded.prepare, splits.thresholds)
    structure = model.structure(moved)
    if not isinstance(structure, Parts):
        raise NoShortcut(f"{model.name} is not a tree model that can be read")
    members, owners = [], []
    for part in structure.parts:
        rows = rows_for(part, example.copy())
        member = _read_splits(part.model, rows, [name for name in moved if name in rows])
        members.append((part, member))
        owners += [(member, column) for column in range(member.encode(rows).shape[1])]

    def encode(frame: pd.DataFrame) -> Array:
        return np.hstack([member.encode(rows_for(part, frame.copy())) for part, member in members])

    def thresholds(column: int) -> Array:
        member, its_column = owners[column]
        return member.thresholds(its_column)

    return Splits(encode, thresholds)
