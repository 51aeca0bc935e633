"""Runs the kernel of the tree sweep, for one feature or for all those that share their rows."""

import math
from collections.abc import Sequence

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import slices
from geom_ice.engine.shortcuts.base import map_on_threads
from geom_ice.engine.shortcuts.shared import PreparedTable
from geom_ice.models.trees import Ensemble

MIN_JOBS = 6  # fewer features are as quick to sweep one by one
MAX_HELD_STEPS = 32_000_000
ROWS_A_WALK = 256  # whose steps for all features stay in the processor's cache
WORD_BITS = 64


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
