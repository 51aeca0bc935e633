"""The path for RBF kernels, which are a factor for the row times a factor for the point."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.engine.shortcuts.base import Job, MarginPath
from geom_ice.models.model import Fed, Model
from geom_ice.models.predictions import as_dense
from geom_ice.models.structures import Gaussians


class GaussianPath(MarginPath):
    """One product of (rows, centres) and (centres, points)."""

    name = "kernel product"
    tolerance = 1e-7  # weights that cancel magnify rounding, in the model too

    def __init__(self, model: Model, job: Job, structure: Gaussians) -> None:
        super().__init__(model, replace(job, threads=1))  # the products have threads of their own
        self.structure, self.middle = structure, structure.centres.mean(axis=0)
        self.centres = self._scaled(structure.centres)
        points, is_moving = self.staged.prepared_points, self.staged.is_moving
        self.is_fixed = ~is_moving
        by_point = self._closeness(points, is_moving).T[:, :, None] * structure.weights[:, None]
        self.by_point = by_point.reshape(len(self.centres), -1)

    def _scaled(self, prepared: Fed) -> Array:
        return (as_dense(prepared) - self.middle) * self.structure.scales

    def _closeness(self, prepared: Fed, columns: Array) -> Array:
        """The kernel between rows and centres, over some columns."""
        rows, centres = self._scaled(prepared)[:, columns], self.centres[:, columns]
        exponents = rows @ (2 * centres.T)
        exponents -= (rows**2).sum(axis=1, keepdims=True)
        exponents -= (centres**2).sum(axis=1)
        return np.exp(exponents, out=exponents)

    @property
    def values_a_row(self) -> int:
        return len(self.centres) // 4 + len(self.points)

    def margins(self, prepared: Fed, offset: Array | None) -> Callable[[slice], Array]:
        def of_piece(piece: slice) -> Array:
            sums = self._closeness(prepared[piece], self.is_fixed) @ self.by_point
            return sums.reshape(len(sums), len(self.points), -1) + self.structure.base

        return of_piece
