"""Choose paths for the jobs of several features at once, so that they share their fixed costs."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from geom_ice.engine.batches import MAX_VALUES, Cells, apply_together
from geom_ice.engine.paths import PredictedPath
from geom_ice.engine.shortcuts import choice
from geom_ice.engine.shortcuts.choice import STRATEGIES, TOO_SMALL, Choice
from geom_ice.engine.shortcuts.shared import SharedRows
from geom_ice.engine.shortcuts.trial import Need, Sampler, validate
from geom_ice.models.hooks import NoShortcut

SHARED_COST = 0.1  # of a shortcut among others, as a share of its fixed cost alone

Needs = Mapping[Hashable, Need]
Choices = dict[Hashable, Choice]


def choose_together(sampler: Sampler, needs: Needs) -> Choices:
    """Return paths for some of the jobs. The others are to be chosen alone.

    If anything fails, all are. So a mismatch in one job's sample has every job checked in full,
    and an error is raised by the job that causes it.
    """
    if not sampler.model.is_rowwise or sampler.rows.size > MAX_VALUES:
        return {}
    dtypes = sampler.rows.dtypes.to_dict()
    needs = {
        key: need
        for key, need in needs.items()
        if all(dtypes.get(name) == values.dtype for name, values in need.points.items())
    }
    try:
        chosen = _shortcuts(sampler, needs)
        return chosen | _small_jobs(
            sampler, {key: needs[key] for key in needs if key not in chosen}
        )
    except Exception:
        return {}


def _shortcuts(sampler: Sampler, needs: Needs) -> Choices:
    """Build shortcuts on rows that are prepared once, and validate them in one `predict`."""
    model, rows = sampler.model, sampler.rows
    sizes = {key: _n_cells(need, len(rows)) for key, need in needs.items()}
    large = [key for key, size in sizes.items() if size >= SHARED_COST * choice.MIN_CELLS]
    n_cells = sum(sizes[key] for key in large)
    if len(large) < 2 or n_cells < choice.MIN_CELLS:
        return {}
    trials = {
        key: sampler.trial(needs[key], n_cells, turn, len(large)) for turn, key in enumerate(large)
    }
    chosen: Choices = {}
    for make_path, reason in STRATEGIES.items():
        shared = SharedRows(rows, [trial.job.points for trial in trials.values()])
        paths = {}
        for key, trial in trials.items():
            with suppress(NoShortcut):
                paths[key] = make_path(model, replace(trial, job=replace(trial.job, shared=shared)))
        predicted = apply_together(
            model.predict_outputs, rows, [trials[key].cells for key in paths]
        )
        for (key, path), expected in zip(paths.items(), predicted, strict=True):
            validate(path, trials.pop(key), expected)
            chosen[key] = Choice(path, reason)
    return chosen


def _n_cells(need: Need, n_rows: int) -> int:
    return n_rows * (len(need.points) if need.whole_curves else 2)


def _small_jobs(sampler: Sampler, needs: Needs) -> Choices:
    """Send the model every cell of the small jobs at once."""
    model, rows = sampler.model, sampler.rows
    small = {}
    for key, (points, _) in needs.items():
        if len(rows) * len(points) < choice.MIN_CELLS:
            row_index, point_index = np.divmod(np.arange(len(rows) * len(points)), len(points))
            small[key] = Cells(row_index, points, point_index)
    predicted = apply_together(model.predict_outputs, rows, list(small.values()))
    return {
        key: Choice(PredictedPath(model, needs[key].points, values), TOO_SMALL)
        for key, values in zip(small, predicted, strict=True)
    }
