"""The path for tree models, which gives their curves without calling them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from ..base.columns import Array
from ..models.model import Fed, Model
from ..models.trees import Ensemble
from .batches import MAX_VALUES, in_pieces
from .paths import PipelinePath

ROWS_A_WALK = 1_024
SORTED_DEPTH = 16
SPLIT = "left", "right", "column", "threshold"
EVERY_POINT = slice(None)


class TreeSweep(PipelinePath):
    """Walks each tree once for many rows and all points."""

    name = "tree sweep"
    max_sparse_columns = 2_000

    def __init__(
        self,
        model: Model,
        points: pd.DataFrame,
        example: pd.DataFrame,
        read: Callable[[Model], Ensemble],
        threads: int = 1,
    ) -> None:
        self.ensemble = read(model.stages(list(points))[1])
        self.tolerance, self.threads = self.ensemble.tolerance, threads
        self.rounding = np.finfo(float).eps * np.abs(self.ensemble.values).max()
        super().__init__(model, points, example)
        self.is_swept = np.isin(np.arange(self.width), self.moving)

    def _prepared(self, frame: pd.DataFrame) -> Array:
        return self.ensemble.encode(super()._prepared(frame))

    def _map(self, work: Callable[[Array], Array], parts: list[Array]) -> Iterator[Array]:
        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(work, parts)

    def _gathered(self, work: Callable[[Array], Array], walks: list[Array]) -> Array:
        """The results of the walks, each put back at the positions that it was given."""
        found = np.empty(0)
        for positions, result in zip(walks, self._map(work, walks), strict=True):
            found = found if found.size else np.empty((sum(map(len, walks)), *result.shape[1:]))
            found[positions] = result
        return found

    def blocks(self, rows: pd.DataFrame) -> Iterator[Array]:
        each = len(self.points) * len(self.ensemble.base)
        walk = int(np.clip(MAX_VALUES // (8 * each), 64, ROWS_A_WALK))
        walk = min(walk, -(-len(rows) // self.threads))
        size = max(walk * self.threads, MAX_VALUES // (2 * max(each, self.width)) // walk * walk)
        for encoded, offset in self._chunks(rows, size):
            walks = in_pieces(self._by_likeness(encoded), walk)
            yield self._gathered(partial(self._predict, encoded, offset), walks)

    def _by_likeness(self, encoded: Array) -> Array:
        """The rows in the order of their leaves in the first tree, at the middle point.

        Rows that are alike go the same way in other trees too, so their walk meets fewer nodes.
        """
        nodes, middle = self.ensemble.nodes, self.prepared_points[len(self.points) // 2]
        rows, (at, turns) = np.arange(len(encoded)), np.zeros((2, len(encoded)), dtype=int)
        for _ in range(SORTED_DEPTH):
            left, right, column, threshold = (nodes[name][at] for name in SPLIT)
            if (left < 0).all():
                break
            column = column.clip(0)
            beyond = (
                np.where(self.is_swept[column], middle[column], encoded[rows, column]) > threshold
            )
            at, turns = np.where(left < 0, at, np.where(beyond, right, left)), 2 * turns + beyond
        return np.argsort(turns)

    @property
    def is_linear(self) -> bool:
        """Whether the mean prediction follows from the trees' mean sums."""
        respond = self.final.from_margin
        probes = np.random.default_rng(0).normal(size=(8, len(self.ensemble.base)))
        commutes = np.allclose(respond(probes).mean(axis=0), respond(probes.mean(axis=0)[None]))
        return commutes and not self.model.settings.has_offset

    def mean(self, rows: pd.DataFrame) -> Array:
        """The mean curve of a model that `is_linear`, by counting the rows in each leaf."""
        total = np.zeros((len(self.ensemble.base), len(self.points), 1))
        for encoded, _ in self._chunks(rows, max(ROWS_A_WALK, MAX_VALUES // self.width)):
            walks = in_pieces(encoded[self._by_likeness(encoded)], ROWS_A_WALK)
            total += sum(self._map(partial(self._steps, pooled=True), walks))
        return self._curves(total / len(rows), 0)[0]

    def _predict(
        self,
        prepared: Fed,
        offset: Array | None,
        part: Array | slice,
        points: Array | slice = EVERY_POINT,
    ) -> Array:
        steps = self._steps(prepared[part], points)
        return self._curves(steps, 0 if offset is None else offset[part])

    def cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        size = max(1, MAX_VALUES // (2 * self.width))
        for start in range(0, len(at), size):
            row, distinct = pd.factorize(at[start : start + size])
            ((prepared, offset),) = self._chunks(rows.iloc[distinct], len(distinct))
            yield self._predict_cells(prepared, offset, row, which[start : start + size])

    def _predict_cells(self, prepared: Fed, offset: Array | None, at: Array, which: Array) -> Array:
        def predict(cells: Array) -> Array:
            (row, rows), (point, points) = pd.factorize(at[cells]), pd.factorize(which[cells])
            return self._predict(prepared, offset, rows, points)[row, point]

        # Rows that are asked about the same points share a walk, which then has few points.
        lowest = np.full(len(prepared), len(self.points))
        np.minimum.at(lowest, at, which)
        order = np.argsort(lowest[at], kind="stable")
        walks = in_pieces(order, ROWS_A_WALK * (len(at) // len(prepared)))
        return self._gathered(predict, walks)

    def _steps(
        self, rows: Array, points: Array | slice = EVERY_POINT, pooled: bool = False
    ) -> Array:
        from .kernel import sweep

        trees, grid = self.ensemble, self.prepared_points[points]
        row_bits, point_bits = (-(-len(own) // 64) * 64 for own in (rows, grid))
        members = np.zeros(row_bits + point_bits, dtype=bool)
        table = np.zeros((self.width, len(members)))
        for start, own in ((0, rows), (row_bits, grid)):
            table[:, start : start + len(own)], members[start : start + len(own)] = own.T, True
        steps = np.zeros((len(trees.base), len(grid), 1 if pooled else len(rows)))
        sweep(
            trees.nodes,
            trees.roots,
            trees.first_sums,
            trees.values,
            trees.goes_left,
            table,
            self.is_swept,
            np.packbits(members, bitorder="little").view("<u8"),
            row_bits // 64,
            steps,
        )
        return steps

    def _curves(self, steps: Array, offset: Array | float) -> Array:
        steps[:, 0] += self.ensemble.base[:, None] + offset
        margins = np.cumsum(steps.T, axis=1, out=np.empty(steps.shape[::-1]))
        predicted = self.final.from_margin(margins.reshape(-1, len(steps)))
        return predicted.reshape(*margins.shape[:2], -1)
