"""The path for linear models, GLMs and GAMs: a part for the row plus a part for the point."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, cross, slices
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.models.model import Fed, Model, NoShortcut
from geom_ice.models.structures import Additive


class AdditivePath(MarginPath):
    """Every row's margins are one example's, plus a blend of a few shapes.

    The model's own margins at one point for each shape, the anchors, give the row's blend. With no
    interaction there is one shape, a constant.
    """

    name = "additive"

    def __init__(self, model: Model, job: Job, structure: Additive) -> None:
        super().__init__(model, job)
        self.of_fed = structure.margins
        example = self.of_fed(self.staged.prepared_points, None)
        self.tolerance = 1e-5 if example.dtype == np.float32 else structure.tolerance
        self.example = example.astype(float)
        # A point that has no prediction, such as a missing value, goes to the model.
        known = np.isfinite(self.example).all(axis=1)
        if not known.any():
            raise NoShortcut("the first row has no prediction")
        shapes = _shapes(structure, job)
        shapes[~known] = 0
        self.anchors, self.blends = _interpolation(shapes, np.abs(self.example).max(axis=1))
        if 2 * len(self.anchors) > len(self.points):
            raise NoShortcut("the curves have nearly as many shapes as points")
        self.staged.visit(self.anchors)
        self.serves_cells = len(self.anchors) == 1

    def _gaps(self, prepared: Fed, offset: Array | None) -> Array:
        """How far the rows are from the example at the anchors, as (rows, anchors, sums)."""
        own = self.of_fed(prepared, offset)
        return own.reshape(-1, len(self.anchors), own.shape[1]) - self.example[self.anchors]

    def margins(self, prepared: Fed, offset: Array | None) -> Callable[[slice], Array]:
        gaps = self._gaps(prepared, offset)
        if len(self.anchors) == 1:
            return lambda piece: gaps[piece] + self.example
        return lambda piece: (
            np.einsum("pa,ras->rps", self.blends, gaps[piece], optimize=True) + self.example
        )

    def guess_cells(self, rows: pd.DataFrame, at: Array, which: Array) -> Iterator[Array]:
        for some in slices(len(at), max(1, MAX_VALUES // rows.shape[1])):
            prepared, offset, row = self.staged.distinct(rows, at[some])
            gaps = self.staged.guarded(self._gaps, prepared, offset)
            yield from self.map(self.finish, [gaps[row, 0] + self.example[which[some]]])


def _shapes(structure: Additive, job: Job) -> Array:
    """Columns over the points that span every row's margins, less the example's."""
    shapes = [np.ones((len(job.points), 1))]
    if structure.crossed is not None:
        for design in structure.crossed(cross(job.examples, job.points)):
            by_point = design.reshape(len(job.examples), len(job.points), -1).swapaxes(0, 1)
            columns = np.nan_to_num(by_point.reshape(len(job.points), -1), posinf=0, neginf=0)
            sizes = np.abs(columns).max(axis=0)
            if not sizes.any():
                raise NoShortcut("an interaction shows in none of the rows tried")
            shapes.append(columns[:, sizes > 0] / sizes[sizes > 0])
    return np.hstack(shapes)


def _interpolation(shapes: Array, sizes: Array) -> tuple[Array, Array]:
    """The fewest points that determine a blend of the shapes, and the way from them to all."""
    if shapes.shape[1] == 1:  # the smallest margin loses the fewest digits
        return np.array([np.nanargmin(sizes)]), shapes
    from scipy.linalg import orth, qr

    basis = orth(shapes, rcond=1e-13)
    anchors = qr(basis.T, pivoting=True, mode="r")[1][: basis.shape[1]]
    return anchors, basis @ np.linalg.inv(basis[anchors])
