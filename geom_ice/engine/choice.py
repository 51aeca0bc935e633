"""Chooses the fastest path that reproduces the model's own predictions."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..base.columns import Array
from ..models.model import Model, NoShortcut
from ..models.trees import Ensemble
from .batches import pair_up
from .paths import PipelinePath, PredictPath
from .sweep import TreeSweep
from .telling import Telling

CHECKED_ROWS, CHECKED_CELLS = 64, 512
CELLS_A_TELLING_ROW = 4
FEWEST_CELLS = 5_000  # below this, checking a shortcut costs as much as it saves
STARTUP_WORK = 3e7  # cells x trees that a model predicts in about the time numba takes to load

# Small jobs add up: once they have cost as much as loading numba, later ones are swept too.
work_so_far = 0.0


def choose_path(
    model: Model,
    rows: pd.DataFrame,
    points: pd.DataFrame,
    cells: int,
    read: Callable[[Model], Ensemble],
    threads: int,
    whole_curves: bool,
    telling: Callable[[], Telling],
) -> tuple[PredictPath, str]:
    """The path for that many `cells` of `rows` by `points`, and why it was taken."""
    global work_so_far
    example = rows.iloc[:1]
    if len(points) == 1:
        return PredictPath(model, points), "each row is predicted once"
    if cells < FEWEST_CELLS:
        return PredictPath(model, points), "the job is too small for a shortcut to pay"
    work_so_far += cells * model.n_trees

    def sweep() -> PipelinePath:
        if not model.n_trees:
            raise NoShortcut(f"{model.name} is not a tree model that can be read")
        if model.response == "class":
            raise NoShortcut("rounding could turn a tie between classes")
        if work_so_far < STARTUP_WORK:
            raise NoShortcut("the job is too small to repay starting the tree sweep")
        return TreeSweep(model, points, example, read, threads)

    def staged() -> PipelinePath:
        if not whole_curves:
            raise NoShortcut("each row is asked about few points")
        if model.stages(list(points))[1] is model:
            raise NoShortcut("there is no preprocessing to share")
        return PipelinePath(model, points, example)

    reasons: list[str] = []
    for attempt, merit in ((sweep, "the trees were read"), (staged, "steps go column by column")):
        try:
            path = attempt()
            _verify(path, rows, telling().rows)
        except NoShortcut as refusal:
            reasons.append(str(refusal))
        except Exception as error:  # the general path will raise it again if the model is at fault
            reasons.append(f"a shortcut failed with {error!r}")
        else:
            return path, "; ".join([*reasons, f"{merit}, and a sample of cells matched the model"])
    return PredictPath(model, points), "; ".join(dict.fromkeys(reasons))


def _verify(path: PipelinePath, rows: pd.DataFrame, telling: Array) -> None:
    """Compare a shortcut with the model: at every point, on random rows and on the telling ones."""
    model, points, random = path.model, path.points, np.random.default_rng(0)
    drawn = random.choice(len(rows), min(len(rows), CHECKED_ROWS), replace=False)
    sample = rows.iloc[np.r_[telling, drawn]]
    at = np.r_[
        np.arange(len(telling)).repeat(CELLS_A_TELLING_ROW),
        random.integers(len(telling), len(sample), size=max(CHECKED_CELLS, len(points))),
    ]
    which = random.permutation(len(at)) % len(points)
    expected = model.checked_predict(pair_up(sample, at, points, which))
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = np.median(sizes) if len(sizes) else 0
    if path.rounding > 1e-10 * typical > 0:
        raise NoShortcut("some leaves are so large that rounding would swamp the others")
    found = np.concatenate([*path.blocks(sample)])[at, which]
    if not np.allclose(
        found, expected, path.tolerance, 4 * path.tolerance * typical, equal_nan=True
    ):
        raise NoShortcut(f"the {path.name} did not match the model on a sample of cells")
