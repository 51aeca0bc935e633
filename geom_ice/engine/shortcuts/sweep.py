"""The path for tree models, which walks their trees instead of calling them."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, slices, split_every
from geom_ice.engine.shortcuts.base import Job, MarginPath, map_on_threads
from geom_ice.engine.shortcuts.staged import PreparedRows, PreparedTable, Staged
from geom_ice.models.model import Model
from geom_ice.models.structures import Ensemble

MIN_WALK_ROWS = 64
MAX_WALK_ROWS = 2_048
MAX_SORT_DEPTH = 16
MIN_NODES_TO_SORT = 256  # of the first tree; any walk visits nearly all of a smaller one
MAX_SPARSE_COLUMNS = 2_000
MIN_JOBS = 6  # fewer features are as quick to sweep one by one
MAX_HELD_STEPS = 32_000_000
ROWS_A_WALK = 256  # whose steps for all features stay in the processor's cache
WORD_BITS = 64


class TreeSweep(MarginPath):
    """Walks each tree once for many rows and all points. `kernel.py` describes the walk.

    With a `walker`, one walk has served all the jobs that share their rows.
    """

    name = "tree sweep"
    serves_cells = True

    def __init__(self, model: Model, job: Job) -> None:
        staged = Staged.split(model, job.points, job.examples)
        self.ensemble = staged.final.ensemble
        staged = job.sharing(staged.densified(MAX_SPARSE_COLUMNS).followed_by(self.ensemble.encode))
        super().__init__(staged, job.n_threads)
        self.tolerance = self.ensemble.tolerance
        self.rounding_error = np.finfo(float).eps * self.ensemble.largest_value
        self.n_columns = len(staged.is_moving)
        self.n_margins = len(self.ensemble.base)
        self.walker: Walker | None = None
        if job.shared and staged.table:
            make_walker = partial(Walker, self.ensemble, staged.table, job.n_threads)
            walker = job.shared.once("walker", make_walker)
            self.walker = walker if walker.pays else None

    def compute_curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        if self.walker:
            steps = self.walker.steps(self.staged.job).take(rows.index, axis=2)
            yield self._from_steps(steps, self.model.offset(rows))
            return
        n_points = len(self.points)
        walk_size = MAX_VALUES // (8 * n_points * self.n_margins)
        walk_size = min(max(walk_size, MIN_WALK_ROWS), MAX_WALK_ROWS)
        walk_size = min(walk_size, math.ceil(len(rows) / self.n_threads))
        row_size = max(n_points * len(self.model.outputs), self.n_columns)
        walks_per_chunk = max(self.n_threads, MAX_VALUES // (2 * row_size * walk_size))
        for chunk in self.staged.chunks(rows, walks_per_chunk * walk_size):
            walks = split_every(self._order_by_leaf(chunk.prepared), walk_size)
            walk = partial(self._walk, chunk, np.arange(n_points))
            yield self.gather(walk, walks, len(chunk.prepared))

    def compute_cells(
        self, rows: pd.DataFrame, row_index: Array, point_index: Array
    ) -> Iterator[Array]:
        if self.walker:
            yield next(self.compute_curves(rows))[row_index, point_index]
            return
        for batch in slices(len(row_index), max(1, MAX_VALUES // (2 * self.n_columns))):
            row_codes, distinct_rows = pd.factorize(row_index[batch])
            chunk = self.staged.prepare_rows(rows.iloc[distinct_rows])
            yield self._chunk_cells(chunk, row_codes, point_index[batch])

    @property
    def is_linear(self) -> bool:
        """Whether the mean prediction follows from the mean margins, and is yet to be computed."""
        final = self.staged.final
        if self.walker or final.response == "class" or self.model.settings.has_offset:
            return False
        margins = np.random.default_rng(0).normal(size=(8, self.n_margins))
        mean_prediction = final.from_margin(margins).mean(axis=0)
        return np.allclose(mean_prediction, final.from_margin(margins.mean(axis=0)[None]))

    def mean(self, rows: pd.DataFrame) -> Array:
        """Compute the mean curve by counting the rows in each leaf, if the model `is_linear`."""
        total = np.zeros((self.n_margins, len(self.points), 1))
        pooled_steps = partial(self._steps, points=self.staged.prepared_points, pooled=True)
        for chunk in self.staged.chunks(rows, max(MAX_WALK_ROWS, MAX_VALUES // self.n_columns)):
            ordered = chunk.prepared[self._order_by_leaf(chunk.prepared)]
            total += sum(self.map(pooled_steps, split_every(ordered, MAX_WALK_ROWS)))
        return self._from_steps(total / len(rows), offset=None)[0]

    def _order_by_leaf(self, rows: Array) -> Array:
        """Order rows by the leaf that they reach in the first tree, at the middle point.

        Such rows tend to stay together in other trees too, so their walk visits fewer nodes.
        """
        if self.ensemble.roots[1] < MIN_NODES_TO_SORT:
            return np.arange(len(rows))
        middle_point = self.staged.prepared_points[len(self.points) // 2]
        row_index = np.arange(len(rows))
        node_index = np.zeros(len(rows), dtype=int)
        turns = np.zeros(len(rows), dtype=int)  # a bit for each level of the tree
        for _ in range(MAX_SORT_DEPTH):
            nodes = self.ensemble.nodes.take(node_index)
            is_leaf = nodes["left"] < 0
            if is_leaf.all():
                break
            column = nodes["column"].clip(0)
            is_moving = self.staged.is_moving[column]
            values = np.where(is_moving, middle_point[column], rows[row_index, column])
            goes_right = values > nodes["threshold"]
            child = np.where(goes_right, nodes["right"], nodes["left"])
            node_index = np.where(is_leaf, node_index, child)
            turns = turns << 1 | goes_right
        return np.argsort(turns)

    def _chunk_cells(self, chunk: PreparedRows, row_index: Array, point_index: Array) -> Array:
        """Predict the chunk's row `row_index[i]` at point `point_index[i]`."""

        def walk_cells(cells: Array) -> Array:
            row_codes, rows = pd.factorize(row_index[cells])
            point_codes, points = pd.factorize(point_index[cells])
            return self._walk(chunk, points, rows)[row_codes, point_codes]

        # Rows that need the same points share a walk, so that each walk has few points.
        n_rows = len(chunk.prepared)
        first_point = np.full(n_rows, len(self.points))
        np.minimum.at(first_point, row_index, point_index)
        leaf_rank = np.argsort(self._order_by_leaf(chunk.prepared))
        order = np.lexsort([leaf_rank[row_index], first_point[row_index]])
        walks = split_every(order, MAX_WALK_ROWS * (len(row_index) // n_rows))
        return self.gather(walk_cells, walks, len(row_index))

    def _walk(self, chunk: PreparedRows, points: Array, rows: Array) -> Array:
        """Predict some of a chunk's rows at some of the points, as (rows, points, outputs)."""
        steps = self._steps(chunk.prepared[rows], self.staged.prepared_points[points])
        return self._from_steps(steps, offset=None if chunk.offset is None else chunk.offset[rows])

    def _steps(self, rows: Array, points: Array, *, pooled: bool = False) -> Array:
        features = self.staged.is_moving - 1  # the one feature has the number 0
        return walk(self.ensemble, rows, points, features, [len(points)], pooled=pooled)

    def _from_steps(self, steps: Array, offset: Array | None) -> Array:
        """Accumulate steps along the points, and turn the margins into predictions."""
        steps[:, 0] += self.ensemble.base[:, None] + (0 if offset is None else offset)
        margins = np.cumsum(steps.T, axis=1, out=np.empty(steps.shape[::-1]))
        return self.from_margins(margins)


def walk(
    ensemble: Ensemble,
    rows: Array,
    points: Array,
    features: Array,
    sizes: Sequence[int],
    *,
    pooled: bool = False,
) -> Array:
    """Compute how the margins change from point to point, as (margins, points, rows).

    `features` numbers the feature that moves each column, or is -1, and `sizes` counts each one's
    points. With `pooled`, the last axis has one entry: the total of all rows.
    """
    from geom_ice.engine.shortcuts.kernel import sweep

    row_words = math.ceil(len(rows) / WORD_BITS)
    n_words = row_words + math.ceil(len(points) / WORD_BITS)
    table = np.zeros((len(features), n_words * WORD_BITS))
    table[:, : len(rows)] = rows.T
    table[:, row_words * WORD_BITS :][:, : len(points)] = points.T
    bits = np.arange(table.shape[1]) - row_words * WORD_BITS
    is_used = (bits >= 0) & (bits < np.array(sizes)[:, None])
    is_used[:, : len(rows)] = True
    starts = np.cumsum([0, *sizes])
    steps = np.zeros((len(ensemble.base), starts[-1] + 1, 1 if pooled else len(rows)))
    stack_size = ensemble.depth_bound + 1
    sweep(
        nodes=ensemble.nodes,
        roots=ensemble.roots,
        first_margins=ensemble.first_margins,
        values=ensemble.values,
        left_levels=ensemble.goes_left,
        table=table,
        features=features,
        starts=starts,
        root_masks=np.packbits(is_used, axis=1, bitorder="little").view("<u8"),
        row_words=row_words,
        masks=np.empty((stack_size, n_words), np.uint64),
        pending=np.empty((stack_size, 3), np.int64),
        path=np.empty(len(sizes), np.int64),
        steps=steps,
    )
    steps[:, starts[:-1]] += steps[:, -1:]
    return steps[:, :-1]


class Walker:
    """Walks every row for as many jobs as may be held, from the one that is asked for."""

    def __init__(self, ensemble: Ensemble, table: PreparedTable, n_threads: int) -> None:
        self.ensemble = ensemble
        self.table = table
        self.n_threads = n_threads
        self.n_points = np.array([job.lines.stop for job in table.jobs])
        self.sizes = self.n_points * len(table.rows) * len(ensemble.base)
        are_apart = all(job.lines.start == 0 for job in table.jobs)  # no column is in two
        enough_fit = MIN_JOBS * self.sizes.mean() <= MAX_HELD_STEPS
        self.pays = are_apart and enough_fit and len(table.jobs) >= MIN_JOBS
        self._held: dict[int, Array] = {}

    def steps(self, job: int) -> Array:
        """Return a job's part of the result of `walk`."""
        if job not in self._held:
            self._held = {}  # frees them first
            n_jobs = np.searchsorted(self.sizes[job:].cumsum(), MAX_HELD_STEPS, "right")
            self._held = self._walk(range(job, job + max(1, int(n_jobs))))
        return self._held[job]

    def _walk(self, jobs: range) -> dict[int, Array]:
        table, sizes = self.table, self.n_points[jobs]
        features = np.full(table.rows.shape[1], -1)
        for feature, job in enumerate(jobs):
            features[table.jobs[job].is_moving] = feature
        steps = np.empty((len(self.ensemble.base), sizes.sum(), len(table.rows)))

        def fill(piece: slice) -> None:
            rows = table.rows[piece]
            steps[:, :, piece] = walk(self.ensemble, rows, table.points, features, sizes.tolist())

        list(map_on_threads(fill, slices(len(table.rows), ROWS_A_WALK), self.n_threads))
        return dict(zip(jobs, np.split(steps, sizes.cumsum()[:-1], axis=1), strict=True))
