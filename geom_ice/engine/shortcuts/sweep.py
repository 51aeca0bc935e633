"""The path for tree models, which gives their curves without calling them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, in_pieces, slices
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.models.model import Fed, Model

ROWS_A_WALK = 1_024
SORTED_DEPTH = 16
SPLIT = "left", "right", "column", "threshold"
EVERY_POINT = slice(None)


class TreeSweep(MarginPath):
    """Walks each tree once for many rows and all points."""

    name = "tree sweep"
    serves_cells = True
    max_sparse_columns = 2_000

    def __init__(self, model: Model, job: Job) -> None:
        super().__init__(model, job)
        self.ensemble, staged = self.final.ensemble, self.staged
        self.tolerance = self.ensemble.tolerance
        self.rounding = np.finfo(float).eps * np.abs(self.ensemble.values).max()
        staged.then(partial(staged.dense, self.max_sparse_columns))
        staged.then(self.ensemble.encode)
        self.prepared_points, self.width = staged.prepared_points, staged.prepared_points.shape[1]
        self.is_swept = staged.is_moving

    def guess(self, rows: pd.DataFrame) -> Iterator[Array]:
        walk = int(
            np.clip(MAX_VALUES // (8 * len(self.points) * len(self.ensemble.base)), 64, ROWS_A_WALK)
        )
        walk = min(walk, -(-len(rows) // self.threads))
        each = max(len(self.points) * len(self.model.outputs), self.width)
        size = max(walk * self.threads, MAX_VALUES // (2 * each) // walk * walk)
        for encoded, offset in self.staged.chunks(rows, size):
            walks = in_pieces(self._by_likeness(encoded), walk)
            yield self.gathered(partial(self._predict, encoded, offset), walks, len(encoded))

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
        if self.final.response == "class":
            return False
        respond = self.final.from_margin
        probes = np.random.default_rng(0).normal(size=(8, len(self.ensemble.base)))
        commutes = np.allclose(respond(probes).mean(axis=0), respond(probes.mean(axis=0)[None]))
        return commutes and not self.model.settings.has_offset

    def mean(self, rows: pd.DataFrame) -> Array:
        """The mean curve of a model that `is_linear`, by counting the rows in each leaf."""
        total = np.zeros((len(self.ensemble.base), len(self.points), 1))
        for encoded, _ in self.staged.chunks(rows, max(ROWS_A_WALK, MAX_VALUES // self.width)):
            walks = in_pieces(encoded[self._by_likeness(encoded)], ROWS_A_WALK)
            total += sum(self.map(partial(self._steps, pooled=True), walks))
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

    def guess_cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        for some in slices(len(at), max(1, MAX_VALUES // (2 * self.width))):
            yield self._predict_cells(*self.staged.distinct(rows, at[some]), which[some])

    def _predict_cells(self, prepared: Fed, offset: Array | None, at: Array, which: Array) -> Array:
        def predict(cells: Array) -> Array:
            (row, rows), (point, points) = pd.factorize(at[cells]), pd.factorize(which[cells])
            return self._predict(prepared, offset, rows, points)[row, point]

        # Rows that are asked about the same points share a walk, which then has few points.
        lowest = np.full(len(prepared), len(self.points))
        np.minimum.at(lowest, at, which)
        order = np.argsort(lowest[at], kind="stable")
        walks = in_pieces(order, ROWS_A_WALK * (len(at) // len(prepared)))
        return self.gathered(predict, walks, len(at))

    def _steps(
        self, rows: Array, points: Array | slice = EVERY_POINT, pooled: bool = False
    ) -> Array:
        from geom_ice.engine.shortcuts.kernel import sweep

        trees, grid = self.ensemble, self.prepared_points[points]
        row_bits, point_bits = (-(-len(own) // 64) * 64 for own in (rows, grid))
        members = np.zeros(row_bits + point_bits, dtype=bool)
        table = np.zeros((self.width, len(members)))
        for start, own in ((0, rows), (row_bits, grid)):
            table[:, start : start + len(own)], members[start : start + len(own)] = own.T, True
        steps = np.zeros((len(trees.base), len(grid), 1 if pooled else len(rows)))
        deepest = np.diff(trees.roots).max() // 2 + 2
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
            np.empty((deepest, len(members) // 64), np.uint64),
            np.empty(deepest, np.int64),
            steps,
        )
        return steps

    def _curves(self, steps: Array, offset: Array | float) -> Array:
        steps[:, 0] += self.ensemble.base[:, None] + offset
        return self.finish(np.cumsum(steps.T, axis=1, out=np.empty(steps.shape[::-1])))
