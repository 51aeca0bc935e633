"""The intervals of observed means."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close
from plotnine import ggplot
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


def limits_of(result):
    return result.to_frame()[["lower", "upper"]].to_numpy()


def exact_poisson(events, exposure):
    return (
        np.nan_to_num(stats.chi2.ppf([0.025, 0.975], [2 * events, 2 * events + 2])) / 2 / exposure
    )


@pytest.mark.parametrize("rows_a_level", [1, 3])
def test_differences_between_bins_are_not_overdispersion(rows_a_level):
    deaths = np.array([[0, 0, 0], [100, 92, 113], [400, 421, 388]])[:, :rows_a_level]
    data = pd.DataFrame({"y": deaths.ravel(), "e": 1000, "g": np.repeat([*"abc"], rows_a_level)})
    found = limits_of(gi.observed_mean(data, "g", observed="y", per="e", se=True))
    close(found, [exact_poisson(total, 1000 * rows_a_level) for total in deaths.sum(axis=1)])


def test_successes_beside_a_binomial_model_have_binomial_limits():
    data = pd.DataFrame({"age": [1, 2, 3, 4], "y": [0, 30, 92, 50], "n": [60, 70, 94, 50]})
    rows = data.assign(failures=data.n - data.y)
    model = smf.glm("y + failures ~ age", rows, family=sm.families.Binomial()).fit()
    expected = np.transpose(proportion_confint(data.y, data.n, method="wilson"))
    close(limits_of(gi.mplot(model, data, "age", observed="y", per="n", se=True)), expected)
    line = gi.stat_pdp(model=model, feature="age", observed="y", per="n")
    drawn = Drawn(ggplot(data) + line + gi.stat_observed(se=True))
    close(drawn.layers[-1][["lower", "upper"]], expected)
    assert "Mean share of y" in drawn.words


LATE = pd.DataFrame(
    {
        "entry": [0] * 4 + [6] * 6,
        "time": [2, 4, 8, 10, 7, 9, 10, 10, 10, 10],
        "died": [1, 1] + [0] * 8,
        "x": [0, 1] * 5,
    }
)


def test_late_entry():
    settings = {"observed": ("entry", "time", "died"), "times": 5}
    close(gi.observed_mean(LATE, "x", **settings).to_frame().prediction, [0.5, 0.5])
    cox = smf.phreg("time ~ x", LATE, status="died", entry="entry").fit()
    frame = gi.mplot(cox, LATE, "x", **settings).to_frame()
    close(frame[["prediction", "observed"]], [[0.4931, 0.5], [0.6065, 0.5]], 1e-4)
    with pytest.raises(ValueError, match=r"Pass observed=\(entry, time, event\)"):
        gi.mplot(cox, LATE, "x", observed=("time", "died"), times=5)
    with pytest.raises(ValueError, match="no entry may be after"):
        gi.observed_mean(LATE, "x", observed=("time", "entry", "died"), times=5)


@pytest.mark.parametrize("seed", range(5))
def test_kaplan_meier_with_entries_and_ties_against_a_loop(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"entry": random.integers(4, size=80), "g": np.arange(80) % 2})
    data["time"] = data.entry + random.integers(7, size=80)
    data["died"], data["w"] = random.random(80) < 0.5, random.uniform(1, 3, 80)
    result = gi.observed_mean(data, "g", observed=("entry", "time", "died"), times=5, weights="w")
    expected = [1.0, 1.0]
    for g, t in np.ndindex(2, 6):
        at_risk = data[(data.g == g) & (data.entry < t) & (t <= data.time)]
        deaths = at_risk.w[at_risk.died & (at_risk.time == t)].sum()
        expected[g] *= 1 - deaths / at_risk.w.sum() if deaths else 1
    close(result.to_frame().prediction, expected)


def test_a_bin_whose_survival_has_reached_zero_stays():
    data = pd.DataFrame({"t": [1, 2, 3, 4, 9, 9], "died": [1, 0, 1, 1, 0, 0], "g": [*"aaaabb"]})
    result = gi.observed_mean(data, "g", observed=("t", "died"), times=5, se=True)
    close(result.to_frame().prediction, [0, 1])
    close(limits_of(result), [[0, 1 - 0.025 ** (1 / 3)], [0.025 ** (1 / 2), 1]])
