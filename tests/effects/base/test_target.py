"""The observed target's scale, and the intervals of its means."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import close
from policies import GLM, POLICIES
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import geom_ice as gi


@pytest.mark.parametrize("fixed", [{"exposure": 1}, {"exposure": 2, "weights": "years"}])
def test_totals_are_never_set_against_a_fixed_exposure(fixed):
    with pytest.raises(ValueError, match="per="):
        gi.mplot(GLM, POLICIES, "area", observed="claims", **fixed)


def test_rates_and_totals_of_ones_own():
    data = POLICIES.assign(rate=POLICIES.claims / POLICIES.years)
    of_rate = smf.ols("I(claims / years) ~ area", data).fit()
    for model, settings in [
        (GLM, {"observed": "rate", "exposure": 1, "weights": "years"}),
        (GLM, {"observed": "claims", "exposure": "years"}),
        (of_rate, {"observed": "rate"}),
    ]:
        frame = gi.mplot(model, data, "area", **settings).to_frame()
        close(frame.prediction, frame.observed, 1e-6)
    with pytest.raises(ValueError, match=r"scale of I\(claims / years\).*per="):
        gi.mplot(of_rate, data, "area", observed="claims")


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
