"""Chooses which curves to draw, when a panel has more than `max_curves`."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.analysis.clusters import distances_from_mean, without_level
from geom_ice.effects.base.alignment import compute_aligned
from geom_ice.effects.base.effect import RowCurves
from geom_ice.effects.base.question import Question
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.pipeline.groups import RowGroup
from geom_ice.grammar.pipeline.long_frame import make_task
from geom_ice.grammar.pipeline.notes import add_to_caption
from geom_ice.settings.layer_keywords import LAYER_SETTINGS

MAX_SCREENED_VALUES = 10_000_000  # of curves that are held at once
N_UNUSUAL = 5
SMALL_SHARE = 0.1  # a group with at most this share of a panel's curves is small


def thin(drawing: Drawing, groups: list[RowGroup]) -> list[RowGroup]:
    """Keep each panel's extreme curves, then its small groups whole, then rows at random."""
    limit = drawing.spec.settings.get("max_curves", LAYER_SETTINGS["max_curves"].default)
    if limit is None or not drawing.draws_each_row or drawing.spec.statistic.shape is not RowCurves:
        return groups
    by_panel = defaultdict(list)
    for group in groups:
        by_panel[group.panel, group.series].append(group)
    n_series = Counter(panel for panel, _ in by_panel)
    random = np.random.default_rng(drawing.call.settings["random_state"])
    ranks = random.permutation(len(drawing.call.rows.frame))  # the same in every layer
    screen = cache(partial(_screen, drawing, np.argsort(ranks)))

    thinned, n_drawn, n_curves = [], 0, 0
    for (panel, index), members in by_panel.items():
        rows, n_kept = np.concatenate([g.rows for g in members]), max(1, limit // n_series[panel])
        is_kept = has_curve = np.ones(len(rows), dtype=bool)
        sizes = np.array([len(group.rows) for group in members])
        if len(rows) > n_kept:
            is_small = sizes <= n_kept * min(SMALL_SHARE, 1 / len(sizes))
            priority = np.where(is_small.repeat(sizes), -1, ranks[rows])
            scores = screen()[index][rows]
            has_curve = ~np.isnan(scores[:, 0])
            is_kept = ~has_curve  # so that they are left out, and counted, as in any layer
            is_kept[_choose(scores, priority, n_kept)] = True
        n_drawn += (is_kept & has_curve).sum()
        n_curves += has_curve.sum()
        for group, mask in zip(members, np.split(is_kept, sizes.cumsum()[:-1]), strict=True):
            thinned.append(RowGroup(index, panel, group.group, group.rows[mask]))
    if n_drawn < n_curves:
        note = f"{n_drawn:,} of {n_curves:,} curves are drawn, including the most extreme."
        add_to_caption(drawing.plot, note)
    return [group for group in thinned if len(group.rows)]


def _choose(scores: Array, priority: Array, count: int) -> Array:
    """Return the positions of the highest scores, and then of the lowest priorities."""
    order = np.argsort(priority, kind="stable")
    order = order[~np.isnan(scores[order, 0])]
    # Sorting the shuffled rows breaks ties at random.
    highest, lowest, unusual = order[
        np.argsort(-scores[order], axis=0, kind="stable")[:N_UNUSUAL]
    ].T
    return pd.unique(np.r_[highest[:1], lowest[:1], unusual[: 1 + count // 10], order])[:count]


def _screen(drawing: Drawing, shuffled: Array) -> list[Array]:
    """For each series, score how high, how low and how unusual each row's curve is: (rows, 3).

    Very many rows go in random batches, each of which stands for all in what is usual.
    """
    call, statistic = drawing.call, drawing.spec.statistic
    call = replace(call, settings=call.settings.replace(fade=False))
    asked = list(dict.fromkeys((series.source, series.features) for series in drawing.series))
    n_values = sum(statistic.n_values(Question(call, *each, [shuffled])) for each in asked)
    scores = [np.full((len(shuffled), 3), np.nan) for _ in drawing.series]
    for batch in np.array_split(shuffled, 1 + n_values // MAX_SCREENED_VALUES):
        tasks = [make_task(statistic, Question(call, *each, [np.sort(batch)])) for each in asked]
        effects = dict(zip(asked, compute_aligned(tasks).effects, strict=True))
        for series, table in zip(drawing.series, scores, strict=True):
            effect = effects[series.source, series.features]
            curves = effect.prediction[:, :, series.output]
            weights = None if call.rows.weights is None else call.rows.weights[effect.units]
            distances = distances_from_mean(without_level(curves, call.settings), weights)
            table[effect.units] = np.c_[curves.max(axis=1), -curves.min(axis=1), distances]
    return scores
