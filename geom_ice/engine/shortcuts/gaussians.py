"""The path for RBF kernels, which are a factor for the row times a factor for the point."""

from collections.abc import Callable

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.engine.shortcuts.staged import PreparedRows, Staged
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.predictions import as_dense
from geom_ice.models.structures import Gaussians, NoShortcut


class GaussianPath(MarginPath):
    """Computes the margins as one matrix product of (rows, centers) and (centers, points)."""

    name = "kernel product"
    tolerance = 1e-7  # weights that cancel magnify rounding, in the model too

    def __init__(self, model: Model, job: Job, structure: Gaussians) -> None:
        staged = Staged.split(model, job.points, job.examples)
        super().__init__(staged, n_threads=1)  # BLAS already runs the products on threads
        self.structure = structure
        self.centers = self._scale(structure.centers)
        # A squared distance is a difference of squared norms, here and in some models. Its error
        # shows only near a center, where a sample of cells may never be.
        kernel_error = np.finfo(float).eps * (1 + (self.centers**2).sum(axis=1).max())
        if kernel_error > self.tolerance / 10:
            raise NoShortcut("the kernel is too narrow for inputs so far from 0")
        self.rounding_error = kernel_error * np.abs(structure.weights).max()
        kernel = self._kernel(staged.prepared_points, staged.is_moving)
        weighted = kernel.T[:, :, None] * structure.weights[:, None]
        self.point_factors = weighted.reshape(len(self.centers), -1)

    @property
    def values_per_row(self) -> int:
        return len(self.centers) // 4 + len(self.points)

    def margins(self, chunk: PreparedRows) -> Callable[[slice], Array]:
        def piece_margins(piece: slice) -> Array:
            row_factors = self._kernel(chunk.prepared[piece], ~self.staged.is_moving)
            sums = row_factors @ self.point_factors
            return sums.reshape(len(sums), len(self.points), -1) + self.structure.base

        return piece_margins

    def _scale(self, prepared: ModelInput) -> Array:
        return as_dense(prepared).astype(float) * self.structure.scales

    def _kernel(self, prepared: ModelInput, column_mask: Array) -> Array:
        """Compute the kernel between rows and centers, over some of the columns."""
        rows = self._scale(prepared)[:, column_mask]
        centers = self.centers[:, column_mask]
        exponents = rows @ (2 * centers.T)
        exponents -= (rows**2).sum(axis=1, keepdims=True)
        exponents -= (centers**2).sum(axis=1)
        return np.exp(exponents, out=exponents)
