"""The intervals of observed means."""

import numpy as np
import pandas as pd
import pytest
from oracles import close
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import geom_ice as gi


def interval(target, **settings):
    data = pd.DataFrame({"y": list(target) * 2, "g": np.repeat([0, 1], len(target)), "e": 2})
    return (
        gi.observed_mean(data, "g", observed="y", se=True, **settings)
        .to_frame()[["lower", "upper"]]
        .iloc[0]
    )


def test_intervals_are_the_usual_ones():
    signed = np.random.default_rng(0).normal(size=12)
    close(interval(signed, level=0.9), stats.ttest_1samp(signed, 0).confidence_interval(0.9))
    close(interval([0] * 9 + [1]), proportion_confint(1, 10, method="wilson"))
    close(interval(["no"] * 9 + ["yes"]), proportion_confint(1, 10, method="wilson"))
    assert interval([3.5]).isna().all()


def test_intervals_stay_possible():
    assert interval([0.1] * 9 + [50]).lower > 0
    data = pd.DataFrame({"y": [0, 0, 0, 1, 1, 1], "g": list("aaabbb"), "e": 2})
    frame = gi.observed_mean(data, "g", observed="y", per="e", se=True).to_frame()
    close(frame[["lower", "upper"]].iloc[0], [0, stats.chi2.ppf(0.975, 2) / 2 / 6])
    shares = gi.observed_mean(data, "g", observed="y", se=True).to_frame()
    assert 0 <= shares.lower[0] < shares.upper[0] and shares.lower[1] < shares.upper[1] <= 1


def test_intervals_of_rates_cover():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"g": np.arange(900).repeat(200), "e": random.uniform(0.1, 1, 180_000)})
    data["y"] = random.poisson(0.3 * data.e)
    frame = gi.observed_mean(data, "g", observed="y", per="e", se=True, categorical=True).to_frame()
    assert 0.93 < ((frame.lower < 0.3) & (frame.upper > 0.3)).mean() < 0.97


@pytest.mark.parametrize("cost", [0.25, 500])
def test_the_limit_of_a_bin_without_events_is_in_the_unit_of_the_target(cost):
    """With no event in 6 years, the exact Poisson limit is 3.69 events, each of the usual cost."""
    data = pd.DataFrame({"cost": [0, 0, 0, cost, cost, cost], "g": list("aaabbb"), "years": 2})
    frame = gi.observed_mean(data, "g", observed="cost", per="years", se=True).to_frame()
    most_events = stats.chi2.ppf(0.975, 2) / 2
    close(frame[["lower", "upper"]].iloc[0], [0, most_events * cost / 6])


@pytest.mark.parametrize(("events", "exposure"), [([1, 1], [100, 100]), ([40], [1000])])
def test_a_rate_of_counts_has_at_least_the_exact_poisson_interval(events, exposure):
    data = pd.DataFrame({"y": events * 2, "e": exposure * 2, "g": np.repeat([0, 1], len(events))})
    frame = gi.observed_mean(data, "g", observed="y", per="e", se=True).to_frame()
    exact = stats.chi2.ppf([0.025, 0.975], [2 * sum(events), 2 * sum(events) + 2]) / 2
    close(frame[["lower", "upper"]].iloc[0], exact / sum(exposure))


def test_an_interval_does_not_depend_on_the_coding_or_the_unit():
    close(interval([1] * 9 + [2]), 1 + np.array(proportion_confint(1, 10, method="wilson")))
    costs = pd.DataFrame({"y": [0] * 17 + [130.5, 800.25, 4100.1], "g": np.repeat([0, 1], 10)})
    units, thousands = (
        gi.observed_mean(data, "g", observed="y", se=True).to_frame()[["lower", "upper"]]
        for data in (costs, costs.assign(y=costs.y / 1000))
    )
    close(units, 1000 * thousands)
    assert units.upper[0] > 50  # a bin of zeros could have had a cost


def test_intervals_of_costs_that_are_mostly_zero_cover():
    random = np.random.default_rng(1)
    costs = (random.random(27_000) < 0.1) * random.exponential(1000, 27_000)
    data = pd.DataFrame({"y": costs, "g": np.arange(900).repeat(30)})
    frame = gi.observed_mean(data, "g", observed="y", se=True, categorical=True).to_frame()
    assert ((frame.lower < 100) & (frame.upper > 100)).mean() > 0.9
