"""Choose the fastest path that reproduces the model's predictions.

The choice depends only on the model and the job, so the same call always takes the same path.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import FLOAT64_NOISE, rounding_limit, typical_magnitude, value_range
from geom_ice.engine.batches import MAX_VALUES, Cells, apply_together, pair_up
from geom_ice.engine.edge_cases import EdgeCaseRows, find_edge_cases
from geom_ice.engine.paths import PredictedPath, PredictPath
from geom_ice.engine.shortcuts.additive import AdditivePath
from geom_ice.engine.shortcuts.base import Job, Shortcut
from geom_ice.engine.shortcuts.gaussians import GaussianPath
from geom_ice.engine.shortcuts.parts import PartsPath, points_for, rows_for
from geom_ice.engine.shortcuts.pipeline import PipelinePath
from geom_ice.engine.shortcuts.shared import SharedRows
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.engine.shortcuts.tables import TablePath
from geom_ice.models.model import Model, NoShortcut
from geom_ice.models.structures import Additive, Gaussians, Parts, Tables

MIN_CELLS = 5_000  # for fewer, validating a shortcut costs as much as it saves
SHARED_COST_RATIO = 10  # how many times less that costs among the jobs of several features
MIN_SWEEP_WORK = 2_000_000  # cells x trees; for less, `predict` is too quick to load numba for

N_RANDOM_ROWS = 64
MIN_RANDOM_CELLS = 512
CELLS_PER_EDGE_CASE = 4

TOO_SMALL = "the job is too small for a shortcut to pay"
FEW_POINTS = "each row is asked about few points"

PATH_BY_STRUCTURE: dict[type, Callable[[Model, Job, Any], Shortcut]] = {
    Additive: AdditivePath,
    Gaussians: GaussianPath,
    Tables: TablePath,
}


class Need(NamedTuple):
    """The points that a statistic will ask about."""

    points: pd.DataFrame
    whole_curves: bool = True  # if not, each row is needed at only a few points


class Choice(NamedTuple):
    """A path, and why it was chosen."""

    path: PredictPath
    reason: str


@dataclass(frozen=True)
class Trial:
    """A job, its size, and the cells of its examples on which a shortcut is validated."""

    job: Job
    n_cells: int
    whole_curves: bool
    row_index: Array
    point_index: Array


@dataclass(frozen=True, eq=False)
class Chooser:
    """Chooses the paths of one model's jobs on the same rows, which are numbered from 0."""

    model: Model
    rows: pd.DataFrame
    n_threads: int

    @cached_property
    def edge_cases(self) -> EdgeCaseRows:
        """The rows that every check includes."""
        return find_edge_cases(self.rows, self.model.categorical)

    def choose(self, need: Need, n_cells: int) -> Choice:
        """Choose the path of one job."""
        if len(need.points) == 1:
            return Choice(PredictPath(self.model, need.points), "each row is predicted once")
        if n_cells < MIN_CELLS:
            return Choice(PredictPath(self.model, need.points), TOO_SMALL)
        trial = self._trial(need, n_cells, self.edge_cases.rows, MIN_RANDOM_CELLS)
        return _best_path(self.model, trial)

    def choose_together(self, needs: Sequence[Need]) -> list[Choice | None]:
        """Choose paths for the jobs of several features, which share their fixed costs.

        A job gets None if it is to be chosen alone. If anything fails, all do, so that a mismatch
        in one job's sample has every job checked in full, and an error is raised by its own job.
        """
        if not self.model.is_rowwise or self.rows.size > MAX_VALUES:
            return [None] * len(needs)
        dtypes = self.rows.dtypes.to_dict()
        joined = {
            i: need
            for i, need in enumerate(needs)
            if all(dtypes.get(name) == values.dtype for name, values in need.points.items())
        }
        try:
            chosen = self._shared_shortcuts(joined)
            chosen |= self._predicted_together({i: joined[i] for i in joined if i not in chosen})
        except Exception:
            chosen = {}
        return [chosen.get(i) for i in range(len(needs))]

    def _shared_shortcuts(self, needs: dict[int, Need]) -> dict[int, Choice]:
        """Build shortcuts on rows that are prepared once, and validate them in one `predict`."""
        sizes = {
            i: len(self.rows) * (len(n.points) if n.whole_curves else 2) for i, n in needs.items()
        }
        large = [i for i, size in sizes.items() if size >= MIN_CELLS / SHARED_COST_RATIO]
        n_cells = sum(sizes[i] for i in large)
        if len(large) < 2 or n_cells < MIN_CELLS:
            return {}
        edge_rows, trials = self.edge_cases.rows, {}
        for turn, i in enumerate(large):
            # Two jobs check each edge case, since one may move the very column that makes it one.
            is_checked = (np.arange(len(edge_rows)) + turn) % len(large) < 2
            n_random = max(MIN_RANDOM_CELLS // len(large), N_RANDOM_ROWS)
            trials[i] = self._trial(needs[i], n_cells, edge_rows[is_checked], n_random)

        chosen: dict[int, Choice] = {}
        for make_path, reason in STRATEGIES.items():
            shared = SharedRows(self.rows, [trial.job.points for trial in trials.values()])
            paths = {}
            for i, trial in trials.items():
                with suppress(NoShortcut):
                    job = replace(trial.job, shared=shared)
                    paths[i] = make_path(self.model, replace(trial, job=job))
            checked = [trials.pop(i) for i in paths]
            samples = [
                Cells(
                    trial.job.examples.index[trial.row_index], trial.job.points, trial.point_index
                )
                for trial in checked
            ]
            predicted = apply_together(self.model.predict_outputs, self.rows, samples)
            for (i, path), trial, expected in zip(paths.items(), checked, predicted, strict=True):
                _validate(path, trial, expected)
                chosen[i] = Choice(path, reason)
        return chosen

    def _predicted_together(self, needs: dict[int, Need]) -> dict[int, Choice]:
        """Send the model every cell of the small jobs at once."""
        n_rows, samples = len(self.rows), {}
        for i, (points, _) in needs.items():
            if n_rows * len(points) < MIN_CELLS:
                row_index, point_index = np.divmod(np.arange(n_rows * len(points)), len(points))
                samples[i] = Cells(row_index, points, point_index)
        predicted = apply_together(self.model.predict_outputs, self.rows, list(samples.values()))
        return {
            i: Choice(PredictedPath(self.model, needs[i].points, values), TOO_SMALL)
            for i, values in zip(samples, predicted, strict=True)
        }

    @cached_property
    def _random_rows(self) -> Array:
        """Shortcuts build on the first example, so the most complete rows come first."""
        size = min(len(self.rows), N_RANDOM_ROWS)
        rows = np.random.default_rng(0).choice(len(self.rows), size, replace=False)
        n_missing = self.rows.iloc[rows].isna().to_numpy().sum(axis=1)
        return rows[np.argsort(n_missing, kind="stable")]

    def _trial(self, need: Need, n_cells: int, edge_rows: Array, n_random: int) -> Trial:
        """Sample cells that cover every point, these edge cases and some random rows."""
        rng, n_points = np.random.default_rng(0), len(need.points)
        examples = self.rows.iloc[np.r_[self._random_rows, edge_rows]]
        row_index = np.r_[
            np.arange(len(self._random_rows), len(examples)).repeat(CELLS_PER_EDGE_CASE),
            rng.integers(len(self._random_rows), size=max(n_random, n_points)),
        ]
        point_index = rng.permutation(len(row_index)) % n_points
        job = Job(need.points, examples, self.n_threads)
        return Trial(job, n_cells, need.whole_curves, row_index, point_index)


def _best_path(model: Model, trial: Trial) -> Choice:
    """Try the model's structure, then its preprocessing, and fall back on the general path."""
    job, reasons = trial.job, []
    for make_path, reason in STRATEGIES.items():
        try:
            path = make_path(model, trial)
            cells = pair_up(job.examples, trial.row_index, job.points, trial.point_index)
            _validate(path, trial, model.predict_outputs(cells))
        except NoShortcut as refusal:
            reasons.append(str(refusal))
        except Exception as error:  # the general path will raise it again if the model is at fault
            reasons.append(f"a shortcut failed with {error!r}")
        else:
            return Choice(path, "; ".join([*reasons, reason]))
    return Choice(PredictPath(model, job.points), "; ".join(dict.fromkeys(reasons)))


def _structure_path(model: Model, trial: Trial) -> PredictPath:
    moved_columns = list(trial.job.points)
    if model.n_trees:
        model.stages(moved_columns)  # if this refuses, a larger job would not help
        if trial.n_cells * model.n_trees < MIN_SWEEP_WORK:
            raise NoShortcut("the job is too small to repay starting the tree sweep")
        return TreeSweep(model, trial.job)
    structure = model.structure(moved_columns)
    if isinstance(structure, Parts):
        return _parts_path(model, structure, trial)
    if not trial.whole_curves and not isinstance(structure, Additive):
        raise NoShortcut(FEW_POINTS)
    path = PATH_BY_STRUCTURE[type(structure)](model, trial.job, structure)
    if not trial.whole_curves and not path.serves_cells:
        raise NoShortcut(FEW_POINTS)
    return path


def _pipeline_path(model: Model, trial: Trial) -> PredictPath:
    if not trial.whole_curves:
        raise NoShortcut(FEW_POINTS)
    _, final = model.stages(list(trial.job.points))
    if final is model:
        raise NoShortcut("there is no preprocessing to share")
    return PipelinePath(model, trial.job)


# The ways to make a shortcut, in the order in which they are tried, each with its reason.
STRATEGIES = {
    _structure_path: "its structure could be used, and a sample of cells matched the model",
    _pipeline_path: "its steps could be used, and a sample of cells matched the model",
}


def _parts_path(model: Model, structure: Parts[Model], trial: Trial) -> PredictPath:
    # Loading numba once serves every part, so the cells of all parts count towards it.
    n_cells = trial.n_cells * len(structure.parts)
    paths, reasons = [], []
    for part in structure.parts:
        points = points_for(part, trial.job.points)
        if len(points) > 1:
            job = Job(points, rows_for(part, trial.job.examples), trial.job.n_threads)
            path, reason = _best_path(part.model, replace(trial, job=job, n_cells=n_cells))
        else:
            path, reason = PredictPath(part.model, points), "a part does not take the feature"
        paths.append(path)
        reasons.append(reason)
    saves_nothing = all(type(path) is PredictPath and len(path.points) > 1 for path in paths)
    if saves_nothing:
        raise NoShortcut("; ".join(dict.fromkeys(reasons)))
    return PartsPath(model, trial.job, structure, paths)


def _validate(path: PredictPath, trial: Trial, expected: Array) -> None:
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
