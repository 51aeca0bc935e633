"""The path for linear models, GLMs and GAMs, whose margins are sums of terms."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import MAX_VALUES, cross, slices
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.engine.shortcuts.staged import PreparedRows, Staged
from geom_ice.models.model import Model
from geom_ice.models.structures import Additive, NoShortcut


class AdditivePath(MarginPath):
    """Computes each row's margins as the example row's, plus a combination of basis curves.

    The model's margins at one base point for each basis curve determine the combination.
    Without interactions the only basis curve is a constant, so one base point is enough.
    """

    name = "additive"

    def __init__(self, model: Model, job: Job, structure: Additive) -> None:
        staged = Staged.split(model, job.points, job.examples)
        if structure.interactions is None:
            staged = job.sharing(staged)
        example = structure.margins(staged.prepared_points, None)
        # Points with no prediction, such as a missing value, stay NaN and go to the model.
        has_prediction = np.isfinite(example).all(axis=1)
        if not has_prediction.any():
            raise NoShortcut("the first row has no prediction")
        spanning = _spanning_curves(structure, job)
        spanning[~has_prediction] = 0
        base_points, self.interpolation = _interpolation(spanning, np.abs(example).max(axis=1))
        if 2 * len(base_points) > len(job.points):
            raise NoShortcut("the curves have nearly as many shapes as points")
        super().__init__(staged, job.n_threads, base_points)
        self.structure = structure
        self.example_margins = example.astype(float)
        self.tolerance = 1e-5 if example.dtype == np.float32 else structure.tolerance
        self.serves_cells = len(base_points) == 1

    def margins(self, chunk: PreparedRows) -> Callable[[slice], Array]:
        differences = self._differences(chunk)

        def piece_margins(piece: slice) -> Array:
            shifts = differences[piece]
            if len(self.base_points) > 1:
                shifts = np.einsum("pa,ram->rpm", self.interpolation, shifts, optimize=True)
            return shifts + self.example_margins

        return piece_margins

    def compute_cells(
        self, rows: pd.DataFrame, row_index: Array, point_index: Array
    ) -> Iterator[Array]:
        for batch in slices(len(row_index), max(1, MAX_VALUES // rows.shape[1])):
            row_codes, distinct_rows = pd.factorize(row_index[batch])
            chunk = self.staged.prepare_rows(rows.iloc[distinct_rows], self.base_points)
            with self.staged.explain_errors():
                differences = self._differences(chunk)
            margins = differences[row_codes, 0] + self.example_margins[point_index[batch]]
            yield from self.map(self.from_margins, [margins])

    def _differences(self, chunk: PreparedRows) -> Array:
        """Compute the rows' margins less the example's, as (rows, base points, margins)."""
        margins = self.structure.margins(chunk.prepared, chunk.offset)
        by_row = margins.reshape(-1, len(self.base_points), margins.shape[1])
        return by_row - self.example_margins[self.base_points]


def _spanning_curves(structure: Additive, job: Job) -> Array:
    """Return (points, curves) that span the difference between any two rows' margins."""
    n_points = len(job.points)
    constant = np.ones((n_points, 1))
    if structure.interactions is None:
        return constant
    curves = [constant]
    for design in structure.interactions(cross(job.examples, job.points)):
        by_point = design.reshape(len(job.examples), n_points, -1).swapaxes(0, 1)
        columns = np.nan_to_num(by_point.reshape(n_points, -1), posinf=0, neginf=0)
        scales = np.abs(columns).max(axis=0)
        if not scales.any():
            raise NoShortcut("an interaction shows in none of the rows tried")
        curves.append(columns[:, scales > 0] / scales[scales > 0])
    return np.hstack(curves)


def _interpolation(curves: Array, magnitudes: Array) -> tuple[Array, Array]:
    """Choose the fewest points that determine any combination of the curves.

    Returns these base points, and the (points, base points) matrix that interpolates from them.
    """
    if curves.shape[1] == 1:  # subtracting the smallest margin loses the fewest digits
        return np.array([np.nanargmin(magnitudes)]), curves
    from scipy.linalg import orth, qr

    basis = orth(curves, rcond=1e-13)
    _, pivots = qr(basis.T, pivoting=True, mode="r")
    base_points = pivots[: basis.shape[1]]
    return base_points, basis @ np.linalg.inv(basis[base_points])
