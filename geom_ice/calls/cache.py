"""Remembers work that the layers of one plot have in common. It lives for one call or build."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import pandas as pd

from geom_ice._utils.frames import FrameKind, UserFrame, read_frame
from geom_ice.engine.batches import Need
from geom_ice.engine.curves import Curves
from geom_ice.engine.engine import Engine

T = TypeVar("T")

MAX_SHARED_VALUES = 30_000_000  # of curves that are kept only in case another layer needs them


class Cache:
    """Frames, models and curves, by what they were made from."""

    def __init__(self, shares_curves: bool = False) -> None:
        self._shares_curves = shares_curves
        self._free_values = MAX_SHARED_VALUES
        self._entries: dict[Hashable, tuple[object, Any]] = {}

    def get(self, key: tuple[object, ...], make: Callable[[], T]) -> T:
        """Return the entry for a key, making it if it is new. Objects in a key go by identity."""
        identity = _identity(key)
        if identity not in self._entries:
            self._entries[identity] = key, make()  # holding the key keeps its ids from being reused
        return self._entries[identity][1]

    def clear(self) -> None:
        """Forget every entry."""
        self._entries.clear()

    def read(self, data: UserFrame, role: str = "data") -> tuple[pd.DataFrame, FrameKind | None]:
        """Return a user's frame as pandas, and the kind of frame that it was."""
        return self.get(("frame", data), lambda: read_frame(data, role))

    def curves(self, engine: Engine, points: pd.DataFrame) -> Curves:
        """Return an engine's curves over some points, which are computed as they are needed."""
        need = Need(points)
        if not self._shares_curves:
            return Curves(engine, need)

        def make() -> Curves:
            size = len(engine.rows) * len(points) * len(engine.outputs)
            if size > self._free_values:
                return Curves(engine, need)
            self._free_values -= size
            return Curves(engine, need, share=True)

        return self.get(("curves", engine, need.key), make)


def _identity(key: object) -> Hashable:
    if isinstance(key, list | tuple):
        return tuple(_identity(item) for item in key)
    if isinstance(key, Mapping):
        return tuple((name, _identity(value)) for name, value in key.items())
    return key if isinstance(key, str | int | float | None) else ("object", id(key))
