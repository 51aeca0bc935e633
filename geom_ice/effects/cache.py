"""The work that the layers of one plot have in common. It lives as long as one build."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import pandas as pd

from ..base.frames import FrameKind, UserFrame, read_frame
from ..engine.curves import Curves
from ..engine.engine import Engine, WorkLog

T = TypeVar("T")

ROOM = 30_000_000  # values of curves kept only in case another layer asks for them


class Cache:
    """Remembers frames, models and curves by what they were made from."""

    def __init__(self, reuse: bool = False) -> None:
        self.reuse, self.room = reuse, ROOM
        self.log = WorkLog()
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
