"""Choose the fastest path that reproduces the model's predictions.

The choice depends only on the model and the job, so the same call always takes the same path.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from geom_ice.engine.batches import pair_up
from geom_ice.engine.paths import PredictPath
from geom_ice.engine.shortcuts.additive import AdditivePath
from geom_ice.engine.shortcuts.base import Job, Shortcut
from geom_ice.engine.shortcuts.gaussians import GaussianPath
from geom_ice.engine.shortcuts.parts import PartsPath, points_for, rows_for
from geom_ice.engine.shortcuts.pipeline import PipelinePath
from geom_ice.engine.shortcuts.sweep import TreeSweep
from geom_ice.engine.shortcuts.tables import TablePath
from geom_ice.engine.shortcuts.trial import Need, Sampler, Trial, validate
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.model import Model
from geom_ice.models.structures import Additive, Gaussians, Parts, Tables

MIN_CELLS = 5_000  # for fewer, validating a shortcut costs as much as it saves
MIN_SWEEP_WORK = 2_000_000  # cells x trees; for less, `predict` is too quick to load numba for

TOO_SMALL = "the job is too small for a shortcut to pay"
FEW_POINTS = "each row is asked about few points"

PATH_BY_STRUCTURE: dict[type, Callable[[Model, Job, Any], Shortcut]] = {
    Additive: AdditivePath,
    Gaussians: GaussianPath,
    Tables: TablePath,
}


class Choice(NamedTuple):
    """A path, and why it was chosen."""

    path: PredictPath
    reason: str


def choose_path(sampler: Sampler, need: Need, n_cells: int) -> Choice:
    """Choose the path of one job."""
    general = PredictPath(sampler.model, need.points)
    if len(need.points) == 1:
        return Choice(general, "each row is predicted once")
    if n_cells < MIN_CELLS:
        return Choice(general, TOO_SMALL)
    return _best_path(sampler.model, sampler.trial(need, n_cells))


def _best_path(model: Model, trial: Trial) -> Choice:
    """Try the model's structure, then its preprocessing, and fall back on the general path."""
    job, reasons = trial.job, []
    for make_path, reason in STRATEGIES.items():
        try:
            path = make_path(model, trial)
            cells = pair_up(job.examples, trial.row_index, job.points, trial.point_index)
            validate(path, trial, model.predict_outputs(cells))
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
