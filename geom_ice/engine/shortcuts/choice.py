"""Choose the fastest paths that reproduce the model's predictions, for one job or several.

The choice depends only on the model and the jobs, so the same call always takes the same path.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import FLOAT64_NOISE, rounding_limit, typical_magnitude, value_range
from geom_ice.engine.batch_check import EdgeCaseRows, find_edge_cases
from geom_ice.engine.batches import Cells, Need, apply_together
from geom_ice.engine.paths import PredictedPath, PredictPath
from geom_ice.engine.shortcuts.additive import AdditivePath
from geom_ice.engine.shortcuts.base import Job, Shortcut
from geom_ice.engine.shortcuts.gaussians import GaussianPath
from geom_ice.engine.shortcuts.parts import PartsPath, PipelinePath, points_for, rows_for
from geom_ice.engine.shortcuts.staged import SharedRows
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.engine.shortcuts.tables import TablePath
from geom_ice.models.model import Model
from geom_ice.models.structures import Additive, Gaussians, NoShortcut, Parts, Tables

MIN_CELLS = 5_000  # for fewer, validating a shortcut costs as much as it saves
SHARED_COST = 0.1  # of a shortcut among others, as a share of its fixed cost alone
MIN_SWEEP_WORK = 2_000_000  # cells x trees; for less, `predict` is too quick to load numba for

TOO_SMALL = "the job is too small for a shortcut to pay"
FEW_POINTS = "each row is asked about few points"

PATH_BY_STRUCTURE: dict[type, Callable[[Model, Job, Any], Shortcut]] = {
    Additive: AdditivePath,
    Gaussians: GaussianPath,
    Tables: TablePath,
}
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


class SharedCheckFailed(Exception):
    """Several jobs share one sample, so after a mismatch each must be checked alone, in full."""


class Choice(NamedTuple):
    """A path, and why it was chosen."""

    path: PredictPath
    reason: str


def choose_paths(sampler: Sampler, sizes: Mapping[Need, int]) -> dict[Need, Choice]:
    """Choose a path for each job of so many cells. Several jobs share their fixed costs."""
    min_cells = MIN_CELLS if len(sizes) == 1 else SHARED_COST * MIN_CELLS
    # Checking a shortcut takes a prediction at each point, so a single row seldom gains anything.
    large = [need for need, size in sizes.items() if size - len(checked_points(need)) >= min_cells]
    large = [need for need in large if len(need.points) > 1]
    n_cells = sum(sizes[need] for need in large)
    chosen = {}
    if large and n_cells >= MIN_CELLS:
        try:
            choices = _best_paths(sampler.model, sampler.trials(large, n_cells), sampler.rows)
        except SharedCheckFailed:
            choices = [choose_paths(sampler, {need: sizes[need]})[need] for need in large]
        chosen = dict(zip(large, choices, strict=True))
    return chosen | general_paths(sampler, [need for need in sizes if need not in chosen])


def is_small(need: Need, n_rows: int) -> bool:
    """Whether a job has so few cells that it can go to the model with those of others."""
    return (n_rows - 1) * len(need.points) < MIN_CELLS


def general_paths(sampler: Sampler, needs: Collection[Need]) -> dict[Need, Choice]:
    """Take the general path. The cells of several small jobs go to the model at once."""
    model, rows = sampler.model, sampler.rows
    paths = {need: PredictPath(model, need.points) for need in needs}
    cells = {
        need: Cells.every(len(rows), need.points) for need in needs if is_small(need, len(rows))
    }
    if len(cells) > 1:
        with suppress(Exception):  # the job that causes an error will raise it, with its feature
            predicted = apply_together(sampler.predict, rows, list(cells.values()))
            for need, values in zip(cells, predicted, strict=True):
                paths[need] = PredictedPath(model, need.points, values)
    return {
        need: Choice(path, TOO_SMALL if len(need.points) > 1 else "each row is predicted once")
        for need, path in paths.items()
    }


def _best_paths(model: Model, trials: Sequence[Trial], rows: pd.DataFrame) -> list[Choice]:
    """Try the model's structure, then its preprocessing, and fall back on the general path."""
    chosen: dict[Trial, Choice] = {}
    reasons: dict[Trial, list[str]] = {trial: [] for trial in trials}
    for make_path, reason in STRATEGIES.items():
        paths = {}
        for trial, job in _jobs(model, [each for each in trials if each not in chosen], rows):
            with _noting_failure(reasons[trial]):
                paths[trial] = make_path(model, replace(trial, job=job))
        failures: list[str] = []
        with _noting_failure(failures):
            cell_sets = [trial.cells for trial in paths]
            predicted = apply_together(model.predict_outputs, trials[0].job.examples, cell_sets)
            for (trial, path), expected in zip(paths.items(), predicted, strict=True):
                validate(path, trial, expected)
                chosen[trial] = Choice(path, "; ".join([*reasons[trial], reason]))
        if failures and len(trials) > 1:
            raise SharedCheckFailed
        reasons[trials[0]] += failures
    return [
        chosen.get(trial)
        or Choice(PredictPath(model, trial.job.points), "; ".join(dict.fromkeys(reasons[trial])))
        for trial in trials
    ]


def _jobs(model: Model, trials: Sequence[Trial], rows: pd.DataFrame) -> Iterable[tuple[Trial, Job]]:
    """Pair each trial with its job. Those whose columns are prepared one by one share the rows."""
    jobs = {trial: trial.job for trial in trials}
    sharing = []
    for trial in trials if len(trials) > 1 else ():
        with suppress(NoShortcut):
            model.stages(list(trial.job.points))
            sharing.append(trial)
    if len(sharing) > 1:
        example = trials[0].job.examples.index[0]
        shared = SharedRows(rows, example, [trial.job.points for trial in sharing])
        for number, trial in enumerate(sharing):
            jobs[trial] = replace(trial.job, shared=shared, number=number)
    return jobs.items()


@contextmanager
def _noting_failure(reasons: list[str]) -> Iterator[None]:
    """Record why a shortcut cannot be used. If the model is at fault, it will raise again."""
    try:
        yield
    except NoShortcut as refusal:
        reasons.append(str(refusal))
    except Exception as error:
        reasons.append(f"a shortcut failed with {error!r}")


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
            part_trial = replace(trial, job=job, n_cells=n_cells)
            ((path, reason),) = _best_paths(part.model, [part_trial], job.examples)
        else:
            path, reason = PredictPath(part.model, points), "a part does not take the feature"
        paths.append(path)
        reasons.append(reason)
    saves_nothing = all(type(path) is PredictPath and len(path.points) > 1 for path in paths)
    if saves_nothing:
        raise NoShortcut("; ".join(dict.fromkeys(reasons)))
    return PartsPath(model, trial.job, structure, paths)
