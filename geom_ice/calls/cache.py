"""The work that the layers of one plot have in common. It lives as long as one build."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import FrameKind, UserFrame, read_frame
from geom_ice.effects.base.shaping import anchor_by_rule
from geom_ice.engine.curves import Curves
from geom_ice.engine.engine import Engine, WorkLog
from geom_ice.features.feature import Feature

T = TypeVar("T")

ROOM = 30_000_000  # values of curves kept only in case another layer asks for them


class Cache:
    """Remembers frames, models and curves by what they were made from."""

    def __init__(self, is_plot: bool = False, reuse: bool = False) -> None:
        self.is_plot, self.reuse, self.room = is_plot, reuse, ROOM
        self.level_orders: dict[Hashable, pd.Series] = {}
        self._anchors: dict[tuple[Hashable, str], pd.Series] = {}
        self.log = WorkLog()
        self._unpredicted: dict[Hashable, tuple[set[object], Array]] = {}
        self._moved: set[tuple[Hashable, str]] = set()
        self._is_uneven = False
        self._made: dict[Hashable, tuple[object, Any]] = {}

    def once(self, make: Callable[[], T], *key: object) -> T:
        """Call `make` unless it was called for the same key, whose objects count by identity."""
        identity = tuple(_identity(part) for part in key)
        if identity not in self._made:
            self._made[identity] = key, make()  # the key is kept so that no id is reused
        return self._made[identity][1]

    def read(self, data: UserFrame, role: str = "data") -> tuple[pd.DataFrame, FrameKind | None]:
        """A user's frame as pandas, converted or collected once, and the kind that it was."""
        return self.once(lambda: read_frame(data, role), "frame", data)

    def until_agreed(self, compute: Callable[[], T]) -> T:
        """Compute again, if one effect has changed the rows or the anchor that another used."""
        result = compute()
        while self._is_uneven:
            self._is_uneven = False
            result = compute()
        return result

    def unpredicted(self, key: Hashable, engines: Sequence[object]) -> Array | None:
        """The rows that any fit lacked in the comparison `key`, if it is one of several fits."""
        known, rows = self._unpredicted.get(key, (set(), None))
        return rows if len(known | set(engines)) > 1 else None

    def note_unpredicted(self, key: Hashable, engines: Sequence[object], rows: Array) -> None:
        """Record which rows some fits lacked."""
        known, before = self._unpredicted.get(key, (set(), np.zeros_like(rows)))
        self._unpredicted[key] = known | set(engines), before | rows
        self._is_uneven |= len(known | set(engines)) > 1 and bool((rows & ~before).any())

    def anchor(self, feature: Feature, rule: str, own: pd.Series) -> pd.Series:
        """Where a feature's curves are centred: where the first to ask were, if they must agree."""
        if self.is_plot or feature.kind == "level":
            return self._anchors.setdefault((feature.name, rule), own)
        return own

    def move_anchors(self, name: Hashable, levels: pd.Series) -> None:
        """Centre on the first or the last of the levels, now that their order is known."""
        for rule in ("first", "last"):
            wanted = anchor_by_rule(rule, levels)
            if (name, rule) in self._anchors and (name, rule) not in self._moved:
                self._moved.add((name, rule))
                self._is_uneven |= self._anchors[name, rule].tolist() != wanted.tolist()
                self._anchors[name, rule] = wanted

    def curves(self, engine: Engine, points: pd.DataFrame) -> Curves:
        """The curves of an engine over some points."""
        if not self.reuse:
            return Curves(engine, points)

        def make() -> Curves:
            size = len(engine.rows) * len(points) * len(engine.outputs)
            fits = size <= self.room
            self.room -= size * fits
            return Curves(engine, points, share=fits)

        return self.once(make, "curves", engine, repr(points.to_dict("list")))


def _identity(part: object) -> Hashable:
    if isinstance(part, list | tuple):
        return tuple(_identity(item) for item in part)
    if isinstance(part, Mapping):
        return tuple((key, _identity(value)) for key, value in part.items())
    return part if isinstance(part, str | int | float | None) else ("object", id(part))
