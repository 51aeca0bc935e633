"""Observed means, their intervals, and rates per unit of exposure."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import close, values
from policies import FORMULA, GLM, POISSON, POLICIES, RATES
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import geom_ice as gi

SUMS = POLICIES.groupby("area")[["claims", "years"]].sum()
LOGGED = POLICIES.assign(log_years=np.log(POLICIES.years))


def test_rates_are_sums_over_sums():
    result = gi.observed_mean(POLICIES, "area", **RATES)
    close(values(result), SUMS.claims / SUMS.years)
    close(values(result, "weight"), SUMS.years)
    close(values(result, "n"), POLICIES.groupby("area").size())
    close(result.weights, POLICIES.years)
    assert "weighted by 'years'" in repr(result)


@pytest.mark.parametrize(
    "model",
    [
        GLM,
        gi.as_model(GLM, exposure="years"),
        smf.glm(FORMULA, LOGGED, family=POISSON, offset=LOGGED.log_years).fit(),
        gi.as_model(
            smf.poisson(FORMULA, LOGGED, offset=LOGGED.log_years).fit(disp=0), offset="log_years"
        ),
        smf.glm(
            FORMULA.replace("claims", "I(claims / years)"),
            POLICIES,
            family=POISSON,
            var_weights=POLICIES.years,
        ).fit(),
        lambda d: GLM.predict(d, exposure=1),
    ],
)
def test_a_calibrated_model_meets_the_observed_rates(model):
    frame = gi.mplot(model, LOGGED, "area", **RATES).to_frame()
    close(frame.observed, SUMS.claims / SUMS.years)
    close(frame.prediction, frame.observed, 1e-6)


def test_a_booster_that_needs_an_exposure_gets_one():
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=9, verbose=-1)
    model.fit(POLICIES[["age"]], POLICIES.claims, init_score=LOGGED.log_years)
    by_hand = gi.pdp(model, POLICIES, "age", exposure=1, weights="years")
    close(values(gi.pdp(model, POLICIES, "age", per="years")), values(by_hand))


def test_weights_and_exposure():
    data = POLICIES.assign(w=POLICIES.age % 3)
    repeated = data.loc[data.index.repeat(data.w)]
    expected = values(gi.observed_mean(repeated, "area", **RATES))
    close(values(gi.observed_mean(data, "area", weights="w", **RATES)), expected)
    close(
        values(gi.observed_mean(data, "area", weights="years", **RATES)), SUMS.claims / SUMS.years
    )
    for function in (gi.pdp, gi.ale, gi.mplot):
        assert values(function(GLM, data, "area", per="years"), "weight").max() > 100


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


def test_refusals():
    other = smf.glm(FORMULA, LOGGED, family=POISSON, offset=LOGGED.unused).fit()
    logit = smf.logit("I(1 * (claims > 0)) ~ age", POLICIES).fit(disp=0)
    for model, data, settings, words in [
        (GLM, POLICIES, RATES | {"exposure": 2}, "Leave out exposure="),
        (GLM, POLICIES.assign(years=POLICIES.years.round()), RATES, "no 'years'"),
        (GLM, POLICIES.assign(years=-1), RATES, "per='years' must be finite"),
        (GLM, POLICIES, {"per": "years", "se": True}, "need observed="),
        (other, POLICIES, RATES, "fitted with an offset"),
        (logit, POLICIES, RATES, "predicts classes"),
    ]:
        with pytest.raises(ValueError, match=words):
            gi.mplot(model, data, "age", **settings)
    with pytest.raises(ValueError, match="need observed="):
        gi.observed_mean(POLICIES, "age")


def test_any_column_on_the_same_bins():
    both = gi.mplot(GLM, POLICIES, "unused", n_bins=4, se=True, **RATES).to_frame()
    alone = gi.observed_mean(POLICIES, "unused", n_bins=4, se=True, **RATES).to_frame()
    close(
        both[["value", "observed", "lower", "upper"]],
        alone[["value", "prediction", "lower", "upper"]],
    )
    sums = POLICIES.assign(fitted=GLM.fittedvalues).sort_values("unused")[["fitted", "years"]]
    sums = sums.groupby(np.arange(4).repeat(both.n)).sum()
    close(both.prediction, sums.fitted / sums.years)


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


def test_classes_and_missing_targets():
    data = POLICIES.assign(area=POLICIES.area.mask(POLICIES.age > 70))
    frame = gi.observed_mean(data, "sex", observed="area").to_frame()
    shares = pd.crosstab(data.area, data.sex, normalize="columns")
    close(frame.prediction, shares.to_numpy().ravel())
    assert frame.output.tolist() == list("AABBCC") and frame.n[:2].sum() == data.area.count()
