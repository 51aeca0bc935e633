"""The path for sums of table look-ups, such as CatBoost's symmetric trees and an EBM's terms."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.engine.shortcuts.staged import PreparedRows, Staged
from geom_ice.models.model import Model
from geom_ice.models.structures import NoShortcut, Tables

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Runs(NamedTuple):
    """Runs of consecutive points over which a term reads one line of its table, in any row."""

    term: Array
    start: Array
    stop: Array
    code: Array  # from `Tables.point_groups`, or 0 for a term that has none


class TablePath(MarginPath):
    """Looks up each row's table lines at one point, and derives those at the other points.

    Between two points, a term's line moves by the same amount in every row, so the example row
    gives that amount. For a term in `Tables.point_groups` this holds only between points with the
    same code, so the rows are also looked up at a base point for each code.
    """

    name = "table look-up"

    def __init__(self, model: Model, job: Job, structure: Tables) -> None:
        staged = Staged.split(model, job.points, job.examples)
        lines = structure.lines(staged.prepared_points).astype(int)
        codes = np.zeros_like(lines)
        for term, term_codes in structure.point_groups(staged.prepared_points).items():
            codes[:, term] = term_codes
        runs = _find_runs(lines, codes)
        base_points, base_index = _choose_base_points(codes[:, runs.term] == runs.code)
        if 2 * len(base_points) > len(job.points):
            raise NoShortcut("most points need their own look-up")
        super().__init__(staged, job.n_threads, base_points)
        self.structure = structure
        # For each run: the column to read in a row's (base points x terms) lines, and what to add
        # to that line to reach the run's position in `structure.values`.
        self.line_columns = base_index * lines.shape[1] + runs.term
        shifts = lines[runs.start, runs.term] - lines[base_points[base_index], runs.term]
        self.line_shifts = (structure.starts[runs.term] + shifts)[:, None]
        self.step_matrix = _step_matrix(runs, len(job.points))

    @property
    def values_per_row(self) -> int:
        return len(self.line_columns) // 2 + len(self.points)

    def margins(self, chunk: PreparedRows) -> Callable[[slice], Array]:
        n_base_points = len(self.base_points)
        lines = self.structure.lines(chunk.prepared)
        lines = lines.reshape(-1, n_base_points * lines.shape[1])

        def piece_margins(piece: slice) -> Array:
            run_lines = lines[piece].T[self.line_columns] + self.line_shifts
            values = self.structure.values.take(run_lines, axis=0)  # (runs, rows, margins)
            steps = self.step_matrix @ values.reshape(len(values), -1)
            steps = steps.reshape(-1, *values.shape[1:])
            steps[0] += self.structure.base
            if chunk.offset is not None:
                steps[0] += chunk.offset[::n_base_points][piece, None]
            return steps.cumsum(axis=0).swapaxes(0, 1)

        return piece_margins


def _find_runs(lines: Array, codes: Array) -> Runs:
    """Cut the points wherever a term's line or code changes. Both are (points, terms)."""
    changes = np.diff(lines, axis=0, prepend=-1) | np.diff(codes, axis=0, prepend=-1)
    term, start = np.nonzero(changes.T)
    is_last_of_term = np.diff(term, append=-1) != 0
    stop = np.where(is_last_of_term, len(lines), np.roll(start, -1))
    return Runs(term, start, stop, codes[start, term])


def _choose_base_points(can_serve: Array) -> tuple[Array, Array]:
    """Greedily choose points until one serves each run, given a mask of (points, runs).

    Returns these base points, and for each run the position of its base point among them.
    """
    base_points: list[int] = []
    base_index = np.full(can_serve.shape[1], -1)
    while (base_index < 0).any():
        is_unserved = base_index < 0
        best_point = int(can_serve[:, is_unserved].sum(axis=1).argmax())
        base_index[is_unserved & can_serve[best_point]] = len(base_points)
        base_points.append(best_point)
    return np.array(base_points), base_index


def _step_matrix(runs: Runs, n_points: int) -> "csr_array":
    """Return the (points, runs) matrix that adds a run at its start and removes it at its stop."""
    from scipy.sparse import csr_array

    n_runs = len(runs.term)
    signs = np.repeat([1.0, -1.0], n_runs)
    positions = np.r_[runs.start, runs.stop], np.tile(np.arange(n_runs), 2)
    return csr_array((signs, positions), (n_points + 1, n_runs))[:n_points]
