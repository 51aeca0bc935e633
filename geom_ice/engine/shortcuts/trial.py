"""Compare a shortcut with the model on a sample of cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import FLOAT64_NOISE, rounding_limit, typical_magnitude, value_range
from geom_ice.engine.batches import Cells
from geom_ice.engine.edge_cases import EdgeCaseRows, find_edge_cases
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.base import Job
from geom_ice.engine.shortcuts.parts import PartsPath
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.model import Model

N_RANDOM_ROWS = 64
N_RANDOM_CELLS = 512
CELLS_PER_EDGE_CASE = 4


class Need(NamedTuple):
    """The points that a statistic asks about."""

    points: pd.DataFrame
    whole_curves: bool = True  # if not, each row is needed at only a few points


@dataclass(frozen=True)
class Trial:
    """A job, its size, and the cells of its examples on which a shortcut is validated."""

    job: Job
    n_cells: int
    whole_curves: bool
    row_index: Array
    point_index: Array

    @property
    def cells(self) -> Cells:
        """The same cells, by the positions of the examples among all the rows."""
        rows = self.job.examples.index.to_numpy()[self.row_index]
        return Cells(rows, self.job.points, self.point_index)


@dataclass(frozen=True, eq=False)
class Sampler:
    """Makes the trials of one model's jobs on the same rows, which are numbered from 0."""

    model: Model
    rows: pd.DataFrame
    n_threads: int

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

    def trial(self, need: Need, n_cells: int, turn: int = 0, n_jobs: int = 1) -> Trial:
        """Sample cells that cover every point, the edge cases and some random rows.

        Several jobs take turns, and so share one sample.
        """
        # Two jobs check each edge case, since one may move the very column that makes it one.
        edge_rows = self.edge_cases.rows
        edge_rows = edge_rows[(np.arange(len(edge_rows)) + turn) % n_jobs < 2]
        examples = self.rows.iloc[np.r_[self._random_rows, edge_rows]]
        rng, n_points = np.random.default_rng(0), len(need.points)
        n_random = max(N_RANDOM_CELLS // n_jobs, N_RANDOM_ROWS, n_points)
        row_index = np.r_[
            np.arange(len(self._random_rows), len(examples)).repeat(CELLS_PER_EDGE_CASE),
            rng.integers(len(self._random_rows), size=n_random),
        ]
        point_index = rng.permutation(len(row_index)) % n_points
        job = Job(need.points, examples, self.n_threads)
        return Trial(job, n_cells, need.whole_curves, row_index, point_index)


def validate(path: PredictPath, trial: Trial, expected: Array) -> None:
    """Raise `NoShortcut` unless a path gives the model's predictions for the trial's cells."""
    magnitude = typical_magnitude(expected)
    if 0 < path.tolerance * magnitude < 10 * path.rounding_error:
        raise NoShortcut("some terms are so large that rounding would swamp the others")
    curves = np.concatenate(list(path.curves(trial.job.examples)))
    actual = curves[trial.row_index, trial.point_index]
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
