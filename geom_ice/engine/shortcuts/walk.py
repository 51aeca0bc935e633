"""The path for all features of a tree model at once. `walk_kernel.py` describes the walk."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import slices
from geom_ice.engine.shortcuts.base import PIECE_VALUES, Job, map_on_threads
from geom_ice.engine.shortcuts.shared import PreparedTable
from geom_ice.engine.shortcuts.staged import Staged
from geom_ice.engine.shortcuts.sweep import MAX_SPARSE_COLUMNS, WORD_BITS, TreePath, TreeSweep
from geom_ice.models.model import Model
from geom_ice.models.trees import Ensemble

MIN_JOBS = 6  # fewer features are as quick to sweep one by one
MAX_HELD_MARGINS = 32_000_000
N_LISTED_RUNS = 3  # of points, at each split; numbers and one-hot columns seldom have more


def tree_path(model: Model, job: Job) -> TreePath:
    """Walk the trees for all the jobs that share their rows, or else sweep them for this one."""
    staged = Staged.split(model, job.points, job.examples)
    ensemble = staged.final.ensemble
    staged = job.sharing(staged.densified(MAX_SPARSE_COLUMNS).followed_by(ensemble.encode))
    if job.shared and staged.table:
        walker = job.shared.once("walker", partial(Walker, ensemble, staged.table, job.n_threads))
        if walker.pays:
            return TreeWalk(staged, job.n_threads, walker)
    return TreeSweep(staged, job.n_threads)


class Walker:
    """Computes the margins of every row for as many jobs as may be held, from the one asked for."""

    def __init__(self, ensemble: Ensemble, table: PreparedTable, n_threads: int) -> None:
        self.ensemble = ensemble
        self.table = table
        self.n_threads = n_threads
        self.n_points = np.array([job.lines.stop for job in table.jobs])
        self.sizes = self.n_points * len(table.rows) * len(ensemble.base)
        are_apart = all(job.lines.start == 0 for job in table.jobs)  # no column is in two
        enough_fit = MIN_JOBS * self.sizes.mean() <= MAX_HELD_MARGINS
        self.pays = are_apart and enough_fit and len(table.jobs) >= MIN_JOBS
        self._held: dict[int, Array] = {}

    def margins(self, job: int) -> Array:
        """Return a job's margins as (rows, points, margins)."""
        if job not in self._held:
            self._held = {}  # frees them first
            n_jobs = np.searchsorted(self.sizes[job:].cumsum(), MAX_HELD_MARGINS, "right")
            self._held = self._walk(range(job, job + max(1, int(n_jobs))))
        return self._held[job]

    def _walk(self, jobs: range) -> dict[int, Array]:
        from geom_ice.engine.shortcuts import walk_kernel as kernel

        ensemble, table = self.ensemble, self.table
        features = np.full(table.rows.shape[1], -1)
        for feature, job in enumerate(jobs):
            features[table.jobs[job].is_moving] = feature
        starts = np.r_[0, self.n_points[jobs].cumsum()]
        points = np.ascontiguousarray(table.points.T, dtype=float)
        n_points = np.r_[self.n_points[jobs], 0][features]
        is_rising = np.c_[~np.isnan(points[:, :1]), np.diff(points) >= 0, np.zeros(len(points))]
        n_rising = np.minimum(is_rising.argmin(axis=1), n_points)
        run_ends = np.empty((len(ensemble.nodes), N_LISTED_RUNS), np.int32)
        nodes, levels = ensemble.nodes, ensemble.goes_left
        kernel.find_run_ends(nodes, levels, points, n_points, n_rising, run_ends)
        margins = np.empty((len(table.rows), starts[-1], len(ensemble.base)))
        size = 2 * ensemble.depth_bound  # more than any tree has nodes

        def walk_word(piece: slice) -> None:
            n_rows = len(margins[piece])
            rows = np.zeros((len(points), WORD_BITS))
            rows[:, :n_rows] = table.rows[piece].T
            totals = ensemble.base[:, None].repeat(WORD_BITS, axis=1)
            steps = np.zeros((len(totals), starts[-1], WORD_BITS))
            visits = np.empty(size, kernel.VISIT)
            visits["tree"] = -1
            kernel.walk(
                nodes=nodes,
                roots=ensemble.roots,
                first_margins=ensemble.first_margins,
                values=ensemble.values,
                left_levels=levels,
                rows=rows,
                all_rows=np.uint64(2**n_rows - 1),
                points=points,
                features=features,
                starts=starts,
                run_ends=run_ends,
                visits=visits,
                own_stack=np.empty(size, kernel.BRANCH),
                stack=np.empty(size, kernel.BRANCH),
                path=np.empty(size, int),
                own_leaves=np.empty(WORD_BITS, int),
                totals=totals,
                steps=steps,
            )
            kernel.accumulate(starts, totals, steps, margins[piece])

        list(map_on_threads(walk_word, slices(len(margins), WORD_BITS), self.n_threads))
        return dict(zip(jobs, np.split(margins, starts[1:-1], axis=1), strict=True))


class TreeWalk(TreePath):
    """Reads one job's margins from the walk that serves all. Rows are known by their index."""

    def __init__(self, staged: Staged, n_threads: int, walker: Walker) -> None:
        super().__init__(staged, n_threads)
        self.walker = walker

    def compute_curves(self, rows: pd.DataFrame) -> Iterator[Array]:
        positions, offset = rows.index.to_numpy(), self.model.offset(rows)
        margins = self.walker.margins(self.staged.job)

        def predict(piece: slice) -> Array:
            block = margins[positions[piece]]
            return self.from_margins(block if offset is None else block + offset[piece, None, None])

        yield from self.map(predict, slices(len(rows), max(1, 4 * PIECE_VALUES // margins[0].size)))

    def compute_cells(
        self, rows: pd.DataFrame, row_index: Array, point_index: Array
    ) -> Iterator[Array]:
        margins = self.walker.margins(self.staged.job)[rows.index[row_index], point_index]
        offset = self.model.offset(rows)
        margins = margins if offset is None else margins + offset[row_index, None]
        yield from self.map(self.from_margins, [margins])
