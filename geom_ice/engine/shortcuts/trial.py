"""Compare a shortcut with the model on a sample of cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import FLOAT64_NOISE, rounding_limit, typical_magnitude, value_range
from geom_ice.engine.batch_check import EdgeCaseRows, find_edge_cases
from geom_ice.engine.batches import Cells, Need
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.base import Job
from geom_ice.engine.shortcuts.parts import PartsPath
from geom_ice.models.model import Model
from geom_ice.models.structures import NoShortcut

N_RANDOM_ROWS = 64
N_RANDOM_CELLS = 512
MIN_RANDOM_CELLS = 32  # of each job among several
MAX_CHECKED_POINTS = 2_000
CELLS_PER_EDGE_CASE = 4


def checked_points(need: Need) -> Array:
    """Return the points at which a shortcut is checked: all, or many from the first to the last."""
    n_points = len(need.points)
    return np.linspace(0, n_points - 1, min(n_points, MAX_CHECKED_POINTS)).round().astype(int)


@dataclass(frozen=True, eq=False)
class Trial:
    """A job, its size, and the cells of its examples on which a shortcut is validated."""

    job: Job
    n_cells: int
    whole_curves: bool
    row_index: Array
    point_index: Array

    @property
    def cells(self) -> Cells:
        return Cells(self.row_index, self.job.points, self.point_index)


@dataclass(frozen=True, eq=False)
class Sampler:
    """Makes the trials of one model's jobs on the same rows, which are numbered from 0."""

    model: Model
    rows: pd.DataFrame
    n_threads: int
    predict: Callable[[pd.DataFrame], Array]  # any cells, with the check that the model needs

    @cached_property
    def edge_cases(self) -> EdgeCaseRows:
        """The rows that a random sample would miss."""
        return find_edge_cases(self.rows, self.model.categorical)

    @cached_property
    def _random_rows(self) -> Array:
        """Shortcuts build on the first example, so the most complete rows come first."""
        size = min(len(self.rows), N_RANDOM_ROWS)
        rows = np.random.default_rng(0).choice(len(self.rows), size, replace=False)
        n_missing = self.rows.iloc[rows].isna().to_numpy().sum(axis=1)
        return rows[np.argsort(n_missing, kind="stable")]

    @cached_property
    def _examples(self) -> pd.DataFrame:
        return self.rows.iloc[np.r_[self._random_rows, self.edge_cases.rows]]

    def trials(self, needs: Sequence[Need], n_cells: int) -> list[Trial]:
        """For each job, sample cells that cover its points, some edge cases and random rows.

        Several jobs take turns, and so share one sample.
        """
        n_random_rows, rng = len(self._random_rows), np.random.default_rng(0)
        edge_rows = np.arange(n_random_rows, len(self._examples))
        trials = []
        for turn, need in enumerate(needs):
            # Two jobs check each edge case, since one may move the very column that makes it one.
            own_edge_rows = edge_rows[(edge_rows + turn) % len(needs) < 2]
            points = checked_points(need)
            n_random = max(N_RANDOM_CELLS // len(needs), MIN_RANDOM_CELLS, len(points))
            random_rows = rng.integers(n_random_rows, size=n_random)
            row_index = np.concatenate([own_edge_rows.repeat(CELLS_PER_EDGE_CASE), random_rows])
            point_index = points[rng.permutation(len(row_index)) % len(points)]
            job = Job(need.points, self._examples, self.n_threads)
            trials.append(Trial(job, n_cells, need.whole_curves, row_index, point_index))
        return trials


def validate(path: PredictPath, trial: Trial, expected: Array) -> None:
    """Raise `NoShortcut` unless a path gives the model's predictions for the trial's cells."""
    magnitude = typical_magnitude(expected)
    if 0 < path.tolerance * magnitude < 10 * path.rounding_error:
        raise NoShortcut("some terms are so large that rounding would swamp the others")
    rows, row_index = trial.job.examples, trial.row_index
    if path.uses_workers:  # it calls a model, so each further row is dear
        used_rows, row_index = np.unique(row_index, return_inverse=True)
        rows = rows.iloc[used_rows]
    curves = np.concatenate(list(path.curves(rows)))
    actual = curves[row_index, trial.point_index]
    # Combining parts can magnify their errors, each of which has passed its own tolerance.
    precision = 1e-4 if isinstance(path, PartsPath) else path.tolerance
    with np.errstate(invalid="ignore"):  # infinities must be equal
        limit = rounding_limit(np.abs(expected) + 4 * magnitude, _movement(curves), precision)
        is_close = np.isfinite(expected) & (np.abs(actual - expected) <= limit)
    is_equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    if actual.shape != expected.shape or not (is_close | is_equal).all():
        raise NoShortcut(f"the {path.name} path did not match the model on a sample of cells")


def _movement(curves: Array) -> Array:
    """Return the furthest that a curve moves for each output, or if none does, that rows differ."""
    between_rows = np.fmax.reduce(value_range(curves, axis=0))
    movement: Array = np.fmax.reduce(value_range(curves, axis=1))
    is_flat = movement <= FLOAT64_NOISE * between_rows
    movement[is_flat] = between_rows[is_flat]
    return movement
