"""Chooses the fastest path that reproduces the model's own predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import pair_up
from geom_ice.engine.edge_cases import EdgeCaseRows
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

CHECKED_ROWS, CHECKED_CELLS = 64, 512
CELLS_A_TELLING_ROW = 4
MIN_CELLS = 5_000  # below this, checking a shortcut costs as much as it saves
MIN_SWEEP_WORK = 2_000_000  # cells x trees

PATHS: dict[type, Callable[[Model, Job, Any], Shortcut]] = {
    Additive: AdditivePath,
    Gaussians: GaussianPath,
    Tables: TablePath,
}


@dataclass(frozen=True)
class Trial:
    """A job, and the cells of its examples on which paths are compared with the model."""

    job: Job
    at: Array
    which: Array
    whole_curves: bool
    n_cells: int

    def cells(self) -> pd.DataFrame:
        """In fresh memory."""
        return pair_up(self.job.examples, self.at, self.job.points, self.which)


def choose_path(
    model: Model,
    rows: pd.DataFrame,
    points: pd.DataFrame,
    cells: int,
    threads: int,
    whole_curves: bool,
    telling: Callable[[], EdgeCaseRows],
) -> tuple[PredictPath, str]:
    """The path for that many `cells` of `rows` by `points`, and why it was taken."""
    if len(points) == 1:
        return PredictPath(model, points), "each row is predicted once"
    if cells < MIN_CELLS:
        return PredictPath(model, points), "the job is too small for a shortcut to pay"
    # Every point is checked, on random rows and on the telling ones.
    random, checked = np.random.default_rng(0), telling()
    told = checked.rows
    drawn = random.choice(len(rows), min(len(rows), CHECKED_ROWS), replace=False)
    if len(checked.gaps):  # the first example should be an ordinary row
        drawn = drawn[np.argsort(rows.iloc[drawn].isna().to_numpy().sum(axis=1), kind="stable")]
    at = np.r_[
        len(drawn) + np.arange(len(told)).repeat(CELLS_A_TELLING_ROW),
        random.integers(len(drawn), size=max(CHECKED_CELLS, len(points))),
    ]
    job = Job(points, rows.iloc[np.r_[drawn, told]], threads)

    which = random.permutation(len(at)) % len(points)
    return _best(model, Trial(job, at, which, whole_curves, cells))


def _best(model: Model, trial: Trial) -> tuple[PredictPath, str]:
    reasons: list[str] = []
    for attempt, merit in ((_by_structure, "its structure"), (_by_stages, "its steps")):
        try:
            path = attempt(model, trial)
        except NoShortcut as refusal:
            reasons.append(str(refusal))
        except Exception as error:  # the general path will raise it again if the model is at fault
            reasons.append(f"a shortcut failed with {error!r}")
        else:
            reasons.append(f"{merit} could be used, and a sample of cells matched the model")
            return path, "; ".join(reasons)
    return PredictPath(model, trial.job.points), "; ".join(dict.fromkeys(reasons))


def _by_structure(model: Model, trial: Trial) -> PredictPath:
    swept = list(trial.job.points)
    if model.n_trees:
        model.stages(swept)  # its refusal comes before any cost
        if trial.n_cells * model.n_trees < MIN_SWEEP_WORK:
            raise NoShortcut("the job is too small to repay starting the tree sweep")
        return _verified(TreeSweep(model, trial.job), trial)
    structure = model.structure(swept)
    if isinstance(structure, Parts):
        return _by_parts(model, structure, trial)
    if not trial.whole_curves and not isinstance(structure, Additive):
        raise NoShortcut("each row is asked about few points")
    return _verified(PATHS[type(structure)](model, trial.job, structure), trial)


def _by_stages(model: Model, trial: Trial) -> PredictPath:
    if not trial.whole_curves:
        raise NoShortcut("each row is asked about few points")
    if model.stages(list(trial.job.points))[1] is model:
        raise NoShortcut("there is no preprocessing to share")
    return _verified(PipelinePath(model, trial.job.points, trial.job.examples.iloc[:1]), trial)


def _by_parts(model: Model, structure: Parts[Model], trial: Trial) -> PredictPath:
    paths, reasons = [], []
    for part in structure.parts:
        points = points_for(part, trial.job.points)
        job = replace(trial.job, points=points, examples=rows_for(part, trial.job.examples))
        path, reason = PredictPath(part.model, points), "a part does not take the feature"
        if len(points) > 1:
            path, reason = _best(part.model, replace(trial, job=job))
        paths.append(path)
        reasons.append(reason)
    if all(type(path) is PredictPath and len(path.points) > 1 for path in paths):
        raise NoShortcut("; ".join(dict.fromkeys(reasons)))
    # The parts' paths have been checked. What remains is the way that they are combined.
    own = [part.model.checked_predict(rows_for(part, trial.cells())) for part in structure.parts]
    _compare(structure.combine(*own), model.checked_predict(trial.cells()), 1e-5, "its parts")
    return PartsPath(model, trial.job, structure, paths)


def _verified(path: PredictPath, trial: Trial) -> PredictPath:
    if not trial.whole_curves and not path.serves_cells:
        raise NoShortcut("each row is asked about few points")
    expected = path.model.checked_predict(trial.cells())
    if path.rounding > 1e-10 * _typical(expected) > 0:
        raise NoShortcut("some leaves are so large that rounding would swamp the others")
    found = np.concatenate([*path.blocks(trial.job.examples)])[trial.at, trial.which]
    _compare(found, expected, path.tolerance, f"the {path.name} path")
    return path


def _compare(found: Array, expected: Array, tolerance: float, source: str) -> None:
    room = 4 * tolerance * _typical(expected)
    if found.shape != expected.shape or not np.allclose(found, expected, tolerance, room, True):
        raise NoShortcut(f"{source} did not match the model on a sample of cells")


def _typical(predicted: Array) -> float:
    sizes = np.abs(predicted[np.isfinite(predicted) & (predicted != 0)])
    return np.median(sizes) if len(sizes) else 0
