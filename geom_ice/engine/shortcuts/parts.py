"""The path for a model made of others: each takes its own best path, and they are combined."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, guarded, slices
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.base import PIECE, Job, Shortcut
from geom_ice.models.model import Model
from geom_ice.models.structures import Part, Parts


def rows_for(part: Part[Model], rows: pd.DataFrame) -> pd.DataFrame:
    """The rows as a part gets them."""
    return part.prepare(rows)[part.model.needs]


def points_for(part: Part[Model], points: pd.DataFrame) -> pd.DataFrame:
    """The columns of the points that a part takes. If it takes none, one point is enough."""
    own = points[[name for name in points if name in part.model.needs]]
    return own if own.shape[1] else own.iloc[:1]


class PartsPath(Shortcut):
    """Combines only the cells at which some part's curve changes."""

    serves_cells = True

    def __init__(
        self, model: Model, job: Job, structure: Parts[Model], paths: list[PredictPath]
    ) -> None:
        super().__init__(model, job)
        self.structure, self.pairs = structure, list(zip(structure.parts, paths, strict=True))
        self.name = "parts: " + ", ".join(dict.fromkeys(path.name for path in paths))
        self.tolerance = max(self.tolerance, *(path.tolerance for path in paths))
        self.uses_workers = any(path.uses_workers and len(path.points) > 1 for path in paths)
        self.width = sum(len(part.model.outputs) for part in structure.parts)

    def guess(self, rows: pd.DataFrame) -> Iterator[Array]:
        size = len(self.points)
        for some in slices(len(rows), max(1, 2 * MAX_VALUES // (size * self.width))):
            curves = [
                _joined(path.blocks(rows_for(part, rows.iloc[some]))) for part, path in self.pairs
            ]
            count = len(curves[0])
            curves = [np.broadcast_to(own, (count, size, own.shape[2])) for own in curves]
            pieces = slices(count, max(1, PIECE // size))
            yield self.gathered(partial(self._combine_curves, curves), pieces, count)

    def _combine_curves(self, curves: list[Array], piece: slice) -> Array:
        shape = curves[0][piece].shape[:2]
        cells = [own[piece].reshape(-1, own.shape[2]) for own in curves]
        if not self.structure.jumps:
            return self._combine(cells).reshape(*shape, -1)
        # Votes are slow to count, and seldom change from one point to the next.
        changes = np.zeros(len(cells[0]), dtype=bool)
        changes[0] = True
        for column in (column for own in cells for column in own.T):
            changes[1:] |= column[1:] != column[:-1]
        combined = self._combine([own[changes] for own in cells])
        return combined[changes.cumsum() - 1].reshape(*shape, -1)

    def _combine(self, cells: list[Array]) -> Array:
        combine: Callable[..., Array] = self.structure.combine
        if self.structure.jumps:
            combine = partial(self.unless_tipped, combine)
        return guarded(self.model, list(self.points), combine, *cells)

    def guess_cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        given = [rows_for(part, rows) for part, _ in self.pairs]
        for some in slices(len(at), max(1, MAX_VALUES // self.width)):
            cells = [
                _joined(path.cells(own, at[some], which[some] % len(path.points)))
                for own, (_, path) in zip(given, self.pairs, strict=True)
            ]
            yield from self.map(self._combine, [cells])


def _joined(blocks: Iterator[Array]) -> Array:
    first, *rest = blocks
    return np.concatenate([first, *rest]) if rest else first
