"""Observed survival in bins, for a target that is a time and an event."""

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import filter_group, split_rows
from geom_ice.calls.survival import survival_target
from geom_ice.effects.base.question import Question
from geom_ice.features.bins import Bins


def kaplan_meier(question: Question, bins: Bins) -> Array:
    """Estimate survival past each output's time, and its limits: (3, groups, bins, outputs)."""
    time, event = survival_target(question.outputs, question.data, question.settings)
    times = np.array([output.time for output in question.outputs], dtype=float)
    is_usable = ~np.isnan(time + event) & (question.weights > 0)
    table = np.full((3, len(question.groups), len(bins), len(times)), np.nan)
    for number, group in enumerate(question.groups):
        usable = filter_group(group, is_usable)
        for code, members in enumerate(split_rows(bins.codes[usable])):
            rows = usable[members]
            if len(rows):
                sample = time[rows], event[rows], question.weights[rows]
                table[:, number, code] = _estimate(*sample, times, question.settings["level"])
    return table


def _estimate(time: Array, event: Array, weights: Array, times: Array, confidence: float) -> Array:
    """Return the estimate and its log-log limits at some times; NaN where they are unknown."""
    from scipy.stats import norm
    from statsmodels.duration.survfunc import SurvfuncRight

    # Sampling weights add no rows, so they are scaled to the effective size of the sample.
    weights = weights * weights.sum() / (weights**2).sum()
    fit = SurvfuncRight(time, event, freq_weights=weights)
    n_steps = np.searchsorted(fit.surv_times, times, side="right")
    survival = np.r_[1, fit.surv_prob][n_steps]
    tail = (1 - confidence) / 2
    with np.errstate(all="ignore"):
        greenwood = np.cumsum(fit.n_events / (fit.n_risk * (fit.n_risk - fit.n_events)))
        half_width = norm.isf(tail) * np.sqrt(np.r_[0, greenwood][n_steps]) / -np.log(survival)
        lower, upper = survival ** np.exp(half_width), survival ** np.exp(-half_width)
        # With no event yet that interval has no width, so the binomial limit stands in.
        n_at_risk = weights @ (time[:, None] >= times)
        lower = np.where(n_steps == 0, tail ** (1 / n_at_risk), lower)
    table = np.where(times <= time.max(), [survival, lower, upper], np.nan)
    if event.all():  # nobody was censored, so nobody is left after the last event
        table[:, times >= time.max()] = np.c_[[0, 0, 1 - tail ** (1 / weights.sum())]]
    return table
