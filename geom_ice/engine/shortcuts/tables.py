"""The path for sums of look-ups, such as CatBoost's symmetric trees and an EBM's terms."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.models.model import Fed, Model, NoShortcut
from geom_ice.models.structures import Tables


@dataclass
class Stretches:
    """Runs of points over which a term stays on one line, for any row."""

    term: Array
    start: Array
    stop: Array
    code: Array  # of a tangled term over the run


class TablePath(MarginPath):
    """Finds the rows' lines at one point, and shifts them to the others as an example's shift.

    Tangled terms need the lines at a few more points, the anchors.
    """

    name = "table look-up"

    def __init__(self, model: Model, job: Job, structure: Tables) -> None:
        from scipy.sparse import csr_array

        super().__init__(model, job)
        self.structure, size = structure, len(self.points)
        lines = structure.lines(self.staged.prepared_points).astype(int)
        codes = np.zeros_like(lines)
        for term, own in structure.tangled(self.staged.prepared_points).items():
            codes[:, term] = own
        runs = _stretches(lines, codes)
        anchors, self.anchor = _anchors(codes[:, runs.term] == runs.code)
        if 2 * len(anchors) > size:
            raise NoShortcut("most points need their own look-up")
        self.staged.visit(anchors)
        self.n_anchors, self.term = len(anchors), runs.term
        shift = lines[runs.start, runs.term] - lines[anchors[self.anchor], runs.term]
        self.shift = (structure.starts[runs.term] + shift)[:, None]
        # A run adds its value at its start, and takes it off at its stop.
        ends = np.r_[runs.start, runs.stop], np.tile(np.arange(len(shift)), 2)
        self.steps = csr_array((np.repeat([1.0, -1.0], len(shift)), ends), (size + 1, len(shift)))
        self.steps = self.steps[:size]

    @property
    def values_a_row(self) -> int:
        return len(self.term) // 2 + len(self.points)

    def margins(self, prepared: Fed, offset: Array | None) -> Callable[[slice], Array]:
        lines = self.structure.lines(prepared)
        wanted = self.anchor * lines.shape[1] + self.term
        lines = lines.reshape(-1, self.n_anchors * lines.shape[1])

        def of_piece(piece: slice) -> Array:
            found = self.structure.values.take(lines[piece].T[wanted] + self.shift, axis=0)
            steps = (self.steps @ found.reshape(len(found), -1)).reshape(-1, *found.shape[1:])
            steps[0] += self.structure.base
            if offset is not None:
                steps[0] += offset[:: self.n_anchors][piece, None]
            return steps.cumsum(axis=0).swapaxes(0, 1)

        return of_piece


def _stretches(lines: Array, codes: Array) -> Stretches:
    changes = np.diff(lines, axis=0, prepend=-1) | np.diff(codes, axis=0, prepend=-1)
    term, start = np.nonzero(changes.T)
    stop = np.where(np.diff(term, append=-1) == 0, np.roll(start, -1), len(lines))
    return Stretches(term, start, stop, codes[start, term])


def _anchors(serves: Array) -> tuple[Array, Array]:
    """From (points, runs): a few points that serve every run, and which of them serves each."""
    anchors: list[int] = []
    chosen = np.full(serves.shape[1], -1)
    while (chosen < 0).any():
        anchors.append(int(serves[:, chosen < 0].sum(axis=1).argmax()))
        chosen[(chosen < 0) & serves[anchors[-1]]] = len(anchors) - 1
    return np.array(anchors), chosen
