"""A model as its preprocessing and its final step."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import cross, guarded, slices
from geom_ice.models.model import Fed, Model, NoShortcut


class Staged:
    """A model's preparation of frames, which is run once for the points and once for the rows."""

    def __init__(self, model: Model, points: pd.DataFrame, example: pd.DataFrame) -> None:
        self.model, self.points, self.example = model, points, example
        self.prepare, self.final = model.stages(list(points))
        if {model.settings.offset, model.settings.exposure} & set(points) - {None}:
            raise NoShortcut("the offset moves with the grid")
        self.visited = points.iloc[:1]

    def then(self, convert: Callable[[Fed], Fed]) -> None:
        """Add a last step to the preparation."""
        prepare = self.prepare
        self.prepare = lambda frame: convert(prepare(frame))

    def visit(self, anchors: Array) -> None:
        """Prepare each row at these points, rather than at the first."""
        self.visited = self.points.iloc[anchors]

    def dense(self, most_columns: int, prepared: Fed) -> Fed:
        """A sparse matrix as the array that the last step takes it for."""
        if not hasattr(prepared, "nnz"):
            return prepared
        if prepared.shape[1] > most_columns:
            raise NoShortcut("the pipeline makes a wide sparse matrix")
        if self.final.absent is None:
            raise NoShortcut(f"it is not known how {self.final.name} reads a sparse matrix")
        entries = prepared.tocoo()
        dense = np.full(prepared.shape, self.final.absent, np.result_type(prepared.dtype, "f4"))
        dense[entries.row, entries.col] = entries.data
        return dense

    def at(self, points: pd.DataFrame) -> Fed:
        """The example row at some points, as the last step sees it."""
        return self.prepare(cross(self.example, points))

    @cached_property
    def prepared_points(self) -> Fed:
        """The example row at each of the points."""
        return self.at(self.points)

    @cached_property
    def moving(self) -> Array:
        """The prepared columns that depend on the point. The others are right in any row."""
        points = self.prepared_points
        table = pd.DataFrame(points.toarray() if hasattr(points, "nnz") else points).to_numpy()
        known = np.where(pd.isna(table), None, table)
        return np.flatnonzero(np.any(known != known[0], axis=0))

    @property
    def is_moving(self) -> Array:
        """`moving`, as a flag for each prepared column."""
        return np.isin(np.arange(self.prepared_points.shape[1]), self.moving)

    def chunks(self, rows: pd.DataFrame, size: int) -> Iterator[tuple[Fed, Array | None]]:
        """That many rows at a time, prepared at each visited point; and their offsets."""
        for some in slices(len(rows), size):
            chunk = cross(rows.iloc[some], self.visited)
            offset = self.model.offset(chunk)
            yield self.guarded(self.prepare, chunk), offset

    def distinct(self, rows: pd.DataFrame, at: Array) -> tuple[Fed, Array | None, Array]:
        """The rows `at`, each prepared once; their offsets; and the place of each of `at`."""
        places, distinct = pd.factorize(at)
        ((prepared, offset),) = self.chunks(rows.iloc[distinct], len(distinct))
        return prepared, offset, places

    def guarded(self, call: Callable[..., Any], *given: Any) -> Any:
        """Call a part of the model, with the errors that the whole would give."""
        return guarded(self.model, list(self.points), call, *given)
