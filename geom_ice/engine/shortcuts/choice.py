"""Choose the fastest path that reproduces the model's predictions.

The choice depends only on the model and the job, so the same call always takes the same path.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import FLOAT64_NOISE, rounding_limit, typical_magnitude, value_range
from geom_ice.engine.batches import pair_up
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.additive import AdditivePath
from geom_ice.engine.shortcuts.base import Job, Shortcut
from geom_ice.engine.shortcuts.gaussians import GaussianPath
from geom_ice.engine.shortcuts.parts import PartsPath, points_for, rows_for
from geom_ice.engine.shortcuts.pipeline import PipelinePath
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.engine.shortcuts.tables import TablePath
from geom_ice.models.model import Model, NoShortcut
from geom_ice.models.structures import Additive, Gaussians, Parts, Tables

MIN_CELLS = 5_000  # for fewer, validating a shortcut costs as much as it saves
MIN_SWEEP_WORK = 2_000_000  # cells x trees; for less, `predict` is too quick to load numba for

N_RANDOM_ROWS = 64
MIN_RANDOM_CELLS = 512
CELLS_PER_EDGE_CASE = 4

FEW_POINTS = "each row is asked about few points"

PATH_BY_STRUCTURE: dict[type, Callable[[Model, Job, Any], Shortcut]] = {
    Additive: AdditivePath,
    Gaussians: GaussianPath,
    Tables: TablePath,
}


@dataclass(frozen=True)
class Trial:
    """A job, its size, and the cells of its examples on which a shortcut is validated."""

    job: Job
    n_cells: int
    whole_curves: bool  # if not, each row is needed at only a few points
    row_index: Array
    point_index: Array


def choose_path(
    model: Model, job: Job, n_cells: int, edge_cases: Callable[[], Array], *, whole_curves: bool
) -> tuple[PredictPath, str]:
    """Return the path for a job whose examples are all the rows, and the reason for it."""
    rows, points = job.examples, job.points
    if len(points) == 1:
        return PredictPath(model, points), "each row is predicted once"
    if n_cells < MIN_CELLS:
        return PredictPath(model, points), "the job is too small for a shortcut to pay"
    # The sample covers every point, every edge case and some random rows.
    rng = np.random.default_rng(0)
    random_rows = rng.choice(len(rows), min(len(rows), N_RANDOM_ROWS), replace=False)
    # Shortcuts build on the first example, so it should be complete.
    n_missing = rows.iloc[random_rows].isna().to_numpy().sum(axis=1)
    examples = rows.iloc[np.r_[random_rows[np.argsort(n_missing, kind="stable")], edge_cases()]]
    row_index = np.r_[
        np.arange(len(random_rows), len(examples)).repeat(CELLS_PER_EDGE_CASE),
        rng.integers(len(random_rows), size=max(MIN_RANDOM_CELLS, len(points))),
    ]
    point_index = rng.permutation(len(row_index)) % len(points)
    trial = Trial(replace(job, examples=examples), n_cells, whole_curves, row_index, point_index)
    return _best_path(model, trial)


def _best_path(model: Model, trial: Trial) -> tuple[PredictPath, str]:
    """Try the model's structure, then its preprocessing, and fall back on the general path."""
    reasons: list[str] = []
    for make_path, basis in ((_structure_path, "its structure"), (_pipeline_path, "its steps")):
        try:
            path = make_path(model, trial)
        except NoShortcut as refusal:
            reasons.append(str(refusal))
        except Exception as error:  # the general path will raise it again if the model is at fault
            reasons.append(f"a shortcut failed with {error!r}")
        else:
            reasons.append(f"{basis} could be used, and a sample of cells matched the model")
            return path, "; ".join(reasons)
    return PredictPath(model, trial.job.points), "; ".join(dict.fromkeys(reasons))


def _structure_path(model: Model, trial: Trial) -> PredictPath:
    moved_columns = list(trial.job.points)
    if model.n_trees:
        model.stages(moved_columns)  # if this refuses, a larger job would not help
        if trial.n_cells * model.n_trees < MIN_SWEEP_WORK:
            raise NoShortcut("the job is too small to repay starting the tree sweep")
        return _validated(TreeSweep(model, trial.job), trial)
    structure = model.structure(moved_columns)
    if isinstance(structure, Parts):
        return _parts_path(model, structure, trial)
    if not trial.whole_curves and not isinstance(structure, Additive):
        raise NoShortcut(FEW_POINTS)
    return _validated(PATH_BY_STRUCTURE[type(structure)](model, trial.job, structure), trial)


def _pipeline_path(model: Model, trial: Trial) -> PredictPath:
    if not trial.whole_curves:
        raise NoShortcut(FEW_POINTS)
    _, final = model.stages(list(trial.job.points))
    if final is model:
        raise NoShortcut("there is no preprocessing to share")
    return _validated(PipelinePath(model, trial.job), trial)


def _parts_path(model: Model, structure: Parts[Model], trial: Trial) -> PredictPath:
    # Loading numba once serves every part, so the cells of all parts count towards it.
    n_cells = trial.n_cells * len(structure.parts)
    paths, reasons = [], []
    for part in structure.parts:
        points = points_for(part, trial.job.points)
        if len(points) > 1:
            job = replace(trial.job, points=points, examples=rows_for(part, trial.job.examples))
            path, reason = _best_path(part.model, replace(trial, job=job, n_cells=n_cells))
        else:
            path, reason = PredictPath(part.model, points), "a part does not take the feature"
        paths.append(path)
        reasons.append(reason)
    saves_nothing = all(type(path) is PredictPath and len(path.points) > 1 for path in paths)
    if saves_nothing:
        raise NoShortcut("; ".join(dict.fromkeys(reasons)))
    return _validated(PartsPath(model, trial.job, structure, paths), trial)


def _validated(path: PredictPath, trial: Trial) -> PredictPath:
    """Return the path if it suits the job and matches the model, or raise `NoShortcut`."""
    if not trial.whole_curves and not path.serves_cells:
        raise NoShortcut(FEW_POINTS)
    job = trial.job
    cells = pair_up(job.examples, trial.row_index, job.points, trial.point_index)
    expected = path.model.predict_outputs(cells)
    magnitude = typical_magnitude(expected)
    if 0 < path.tolerance * magnitude < 10 * path.rounding_error:
        raise NoShortcut("some terms are so large that rounding would swamp the others")
    curves = np.concatenate(list(path.curves(job.examples)))
    actual = curves[trial.row_index, trial.point_index]
    # Combining parts can magnify their errors, each of which has passed its own tolerance.
    precision = 1e-4 if isinstance(path, PartsPath) else path.tolerance
    with np.errstate(invalid="ignore"):  # infinities must be equal
        limit = rounding_limit(np.abs(expected) + 4 * magnitude, _movement(curves), precision)
        is_close = np.isfinite(expected) & (np.abs(actual - expected) <= limit)
    is_equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    if actual.shape != expected.shape or not (is_close | is_equal).all():
        raise NoShortcut(f"the {path.name} path did not match the model on a sample of cells")
    return path


def _movement(curves: Array) -> Array:
    """Return the furthest that a curve moves for each output, or if none does, that rows differ."""
    between_rows = np.fmax.reduce(value_range(curves, axis=0))
    movement: Array = np.fmax.reduce(value_range(curves, axis=1))
    is_flat = movement <= FLOAT64_NOISE * between_rows
    movement[is_flat] = between_rows[is_flat]
    return movement
