"""Confidence intervals for the observed mean in each bin, and Kaplan-Meier estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import filter_group, split_rows
from geom_ice.calls.survival import survival_target
from geom_ice.effects.base.bands import POSITIVE, PROPORTION, UNBOUNDED, within_limits
from geom_ice.effects.base.question import Question
from geom_ice.features.bins import Bins

MIN_FLOOR_SHARE = 0.1  # of the rows at the lowest value, for the others to count as events


@dataclass(frozen=True)
class BinnedSample:
    """Some rows' values, weights and bins. For rates, the weights include the `exposure`."""

    values: Array
    weights: Array
    exposure: Array
    bins: Array
    n_bins: int

    def total(self, amounts: Array) -> Array:
        """Sum an amount for each row by bin."""
        return np.bincount(self.bins, amounts, self.n_bins)

    @cached_property
    def weight(self) -> Array:
        """Each bin's summed weight."""
        return self.total(self.weights)

    @cached_property
    def count(self) -> Array:
        """Each bin's number of rows."""
        return self.total(self.weights > 0)

    @cached_property
    def mean(self) -> Array:
        """Each bin's weighted mean."""
        return self.total(self.weights * self.values) / self.weight

    @property
    def variance(self) -> Array:
        """The jackknife variance of each mean, which allows for rows that weigh much more."""
        shifts = self.weights * (self.values - self.mean[self.bins])
        shifts = shifts / (self.weight[self.bins] - self.weights)
        return self.total(shifts**2) * (self.count - 1) / self.count


@dataclass(frozen=True)
class Target:
    """The known values of all rows and their bins, and for a rate their exposure or trials."""

    values: Array
    bins: Array  # numbered apart in each group
    exposure: Array | None
    has_trials: bool

    @cached_property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        return self.values.min(), self.values.max()

    @cached_property
    def floor(self) -> float | None:
        """The value of a row without an event, if the target is of events such as claims."""
        lowest, highest = self.range
        if self.exposure is not None or lowest == 0:
            return 0 if lowest >= 0 else None
        is_common = (self.values == lowest).sum() > max(1, MIN_FLOOR_SHARE * len(self.values))
        return lowest if is_common and lowest < highest else None

    @cached_property
    def is_binary(self) -> bool:
        """Whether it is a share of two values: 0 and 1, or any other two."""
        if self.exposure is not None:
            return False
        lowest, highest = self.range
        if not ((self.values == lowest) | (self.values == highest)).all():
            return False
        return {lowest, highest} <= {0, 1} or (lowest < highest and len(self.values) > 2)

    @cached_property
    def events(self) -> tuple[bool, float]:
        """Whether the rows' totals above the floor are whole numbers, and a typical one's size."""
        exposure = np.ones(len(self.values)) if self.exposure is None else self.exposure
        totals = (self.values - self.floor) * exposure
        are_whole = np.allclose(totals, totals.round(), rtol=1e-9, atol=0)
        # A row without an event could have had one like those of rows with as little exposure.
        is_alike = exposure <= exposure[totals == 0].max(initial=0)
        alike = totals[is_alike & (totals > 0)]
        if not len(alike):
            alike = np.sort(totals[totals > 0])[:1] if not are_whole else np.ones(1)
        return bool(are_whole), float(np.sqrt(np.mean(alike**2)))

    @cached_property
    def is_plain_count(self) -> bool:
        """Whether it counts events that vary within bins as Poisson or binomial counts would."""
        from scipy.stats import chi2

        if self.exposure is None or self.floor is None or not self.events[0]:
            return False
        totals = self.values * self.exposure
        rates = (np.bincount(self.bins, totals) / np.bincount(self.bins, self.exposure))[self.bins]
        variances = self.exposure * rates * (1 - rates * self.has_trials)
        varies = variances > 0
        pearson = np.sum((totals - self.exposure * rates)[varies] ** 2 / variances[varies])
        freedom = varies.sum() - len(np.unique(self.bins[varies]))
        # Totals that hardly vary may be a fixed amount for each event.
        return not freedom or 0.001 < chi2.cdf(pearson, freedom) < 0.95


def mean_interval(sample: BinnedSample, target: Target, confidence: float) -> Array:
    """Return limits for each bin's weighted mean, as (2, bins), within the possible values.

    A bin of one row has none, unless it is a share, a rate of counts, or without an event.
    """
    tail = (1 - confidence) / 2
    with np.errstate(all="ignore"):
        if target.is_binary or target.has_trials:
            return _wilson_interval(sample, target, tail)
        if target.floor is not None:
            return _gamma_interval(sample, target, tail)
        return _t_interval(sample, target, tail)


def _wilson_interval(sample: BinnedSample, target: Target, tail: float) -> Array:
    from scipy.stats import norm, t

    low, high = (0, 1) if target.has_trials or set(target.range) <= {0, 1} else target.range
    share = (sample.mean - low) / (high - low)
    z2_over_n = norm.isf(tail) ** 2 * sample.total(sample.weights**2 / sample.exposure)
    z2_over_n = z2_over_n / sample.weight**2
    if target.has_trials and not target.is_plain_count:  # a row's trials count for fewer
        variance = sample.variance * t.isf(tail, sample.count - 1) ** 2
        z2_over_n = np.fmax(z2_over_n, variance / (share * (1 - share)))
    half_width = np.sqrt(z2_over_n * (share * (1 - share)).clip(0) + z2_over_n**2 / 4)
    shares = (share + z2_over_n / 2 + np.outer([-1, 1], half_width)) / (1 + z2_over_n)
    return low + (high - low) * shares.clip(0, 1)


def _t_interval(sample: BinnedSample, target: Target, tail: float) -> Array:
    """Student's interval, on the log of a positive target and the logit of a proportion."""
    from scipy.stats import t

    low, high = target.range
    limits = UNBOUNDED
    if low >= 0:
        limits = PROPORTION if high <= 1 else POSITIVE
    half_width = t.isf(tail, sample.count - 1) * np.sqrt(sample.variance)
    return within_limits(sample.mean, half_width, limits)


def _gamma_interval(sample: BinnedSample, target: Target, tail: float) -> Array:
    """Fay and Feuer's (1997) interval, whose upper limit allows for one more event."""
    from scipy.stats import norm, t

    are_whole, event_size = target.events
    mean = (sample.mean - target.floor).clip(0)
    is_at_floor = sample.values == target.floor
    has_no_event = sample.total(sample.weights * ~is_at_floor) == 0
    # What an event of size 1 in a typical row adds to the mean.
    sampling_weights = sample.weights / sample.exposure
    unit = sample.total(sampling_weights**2) / sample.total(sampling_weights) / sample.weight

    # The variance is estimated, so it is widened as Student's t would be.
    variance = sample.variance * (t.isf(tail, sample.count - 1) / norm.isf(tail)) ** 2
    extra_event = unit * event_size * sample.total(is_at_floor) / sample.count
    bounds = _gamma_bounds(
        np.where(has_no_event, 0, mean), np.where(has_no_event, 0, variance), extra_event, tail
    )
    if are_whole and target.exposure is not None:  # counts vary at least as Poisson counts do
        poisson_variance = sample.total(sampling_weights * sample.weights * sample.values)
        exact = _gamma_bounds(mean, poisson_variance / sample.weight**2, unit, tail)
        if target.is_plain_count:
            return exact
        bounds = np.array([np.fmin(bounds[0], exact[0]), np.fmax(bounds[1], exact[1])])
    is_proportion = target.exposure is None and target.range == (0, 1)
    return (target.floor + bounds).clip(max=1 if is_proportion else np.inf)


def _gamma_bounds(mean: Array, variance: Array, extra_event: Array, tail: float) -> Array:
    from scipy.stats import gamma

    def quantile(share: float, mean: Array, variance: Array) -> Array:
        return np.where(
            variance == 0, mean, gamma.ppf(share, mean**2 / variance, scale=variance / mean)
        )

    upper = quantile(1 - tail, mean + extra_event, variance + extra_event**2)
    return np.array([quantile(tail, mean, variance), upper])


def kaplan_meier(question: Question, bins: Bins) -> Array:
    """Estimate survival past each output's time, and its limits: (3, groups, bins, outputs)."""
    entry, time, event = survival_target(question.outputs, question.data, question.settings)
    times = np.array([output.time for output in question.outputs], dtype=float)
    is_usable = ~np.isnan(time + event) & (question.weights > 0)
    table = np.full((3, len(question.groups), len(bins), len(times)), np.nan)
    for number, group in enumerate(question.groups):
        usable = filter_group(group, is_usable)
        for code, members in enumerate(split_rows(bins.codes[usable])):
            rows = usable[members]
            if len(rows):
                sample = entry[rows], time[rows], event[rows] == 1, question.weights[rows]
                table[:, number, code] = _estimate(*sample, times, question.settings["level"])
    return table


def _estimate(
    entry: Array, time: Array, has_event: Array, weights: Array, times: Array, confidence: float
) -> Array:
    """Return the estimate and its log-log limits at some times; NaN where they are unknown."""
    from scipy.stats import norm

    # Sampling weights add no rows, so they are scaled to the effective size of the sample.
    weights = weights * weights.sum() / (weights**2).sum()

    def total_before(moments: Array, ends: Array) -> Array:
        order = np.argsort(ends)
        return np.r_[0, weights[order].cumsum()][ends[order].searchsorted(moments)]

    def at_risk(moments: Array) -> Array:
        return total_before(moments, entry) - total_before(moments, time)

    knots, codes = np.unique(time[has_event], return_inverse=True)
    n_at_risk = at_risk(knots)
    hazards = np.bincount(codes, weights[has_event], len(knots)) / n_at_risk
    hazards[np.isclose(hazards, 1, rtol=1e-9)] = 1  # the sums of weights have rounding errors
    n_steps, tail = knots.searchsorted(times, side="right"), (1 - confidence) / 2
    survival = np.r_[1, np.cumprod(1 - hazards)][n_steps]
    with np.errstate(all="ignore"):
        greenwood = np.r_[0, np.cumsum(hazards / (1 - hazards) / n_at_risk)][n_steps]
        half_width = norm.isf(tail) * np.sqrt(greenwood) / -np.log(survival)
        lower, upper = survival ** np.exp(half_width), survival ** np.exp(-half_width)
        # At 1 and at 0 that interval has no width, so the binomial limit stands in.
        lower = np.where(survival == 1, tail ** (1 / at_risk(times).clip(0)), lower)
        table = np.where(survival == 0, 0, [survival, lower, upper])
        table[2, survival == 0] = 1 - tail ** (1 / weights[has_event].sum())
    is_followed = (entry.min() <= times) & (times <= time.max())
    return np.where(is_followed | (survival == 0), table, np.nan)
