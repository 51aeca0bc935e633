"""Ratios: divisions of plain predictions, and powers of those on a log scale."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from oracles import BAND, close, curves, loop, reference, values
from policies import GLM, POLICIES, bent

import geom_ice as gi

LINK = {"response": "link"}


def test_relativities_are_the_exponentiated_coefficients():
    frame = gi.pdp(GLM, POLICIES, "area", ratio=True, se=True, per="years").to_frame()
    names = ["area[T.B]", "area[T.C]"]
    close(frame[BAND][1:], np.exp(np.c_[GLM.params[names], GLM.conf_int().loc[names]]), 1e-7)
    close(frame[BAND][:1], 1)
    moved = gi.pdp(GLM, POLICIES, "age", grid=[40], center=30, ratio=True, se=True, per="years")
    close(
        moved.to_frame()[BAND].iloc[0],
        np.exp(10 * np.r_[GLM.params.age, GLM.conf_int().loc["age"]]),
        1e-7,
    )
    assert "relative to age = 30" in repr(moved)


def test_a_curve_is_divided_by_its_own_value_and_a_mean_by_its_own():
    plain = loop(bent, POLICIES, "age", [20, 50, 70])
    settings = {"grid": [20, 50, 70], "ratio": True}
    close(curves(gi.ice(bent, POLICIES, "age", **settings)), plain / plain[:, :1])
    close(
        values(gi.pdp(bent, POLICIES, "age", center=50, **settings)),
        plain.mean(0) / plain[:, 1].mean(),
    )
    close(
        values(gi.pdp(bent, POLICIES, "age", summary="sd", **settings)),
        (plain / plain[:, :1]).std(0),
    )


def test_each_refit_has_its_own_ratio():
    fits = [lambda d, k=k: k + d.age for k in (0, 10, 80)]
    frame = gi.pdp(fits, POLICIES, "age", grid=[20, 40], ratio=True, se=True, level=0.5).to_frame()
    ratios = [2, 5 / 3, 1.2]
    close(frame[BAND].iloc[1], [np.mean(ratios), *np.quantile(ratios, [0.25, 0.75])])


def with_limits(fit, term, change):
    """The ratio for a change in a term, and its limits, from the coefficient."""
    return np.exp(change * np.r_[fit.params[term], fit.conf_int().loc[term]])


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("log", ["np.log", "np.log10"])
def test_a_logged_target_gives_a_ratio_of_geometric_means(log, unit):
    data = POLICIES.assign(pay=unit * np.exp(POLICIES.unused + (POLICIES.sex == "male")))
    result = gi.pdp(smf.ols(f"{log}(pay) ~ sex", data).fit(), data, "sex", ratio=True, se=True)
    natural = smf.ols("np.log(pay) ~ sex", data).fit()
    close(result.to_frame()[BAND].iloc[1], with_limits(natural, "sex[T.male]", 1), 1e-6)
    assert "ratio of geometric means of pay" in repr(result).lower()


def test_a_transformed_target_that_kept_its_name_is_known_by_its_values():
    design = sm.add_constant(POLICIES[["age"]])
    logged = sm.OLS(np.log(POLICIES.years), design).fit()
    result = gi.pdp(logged, POLICIES, "age", grid=[20, 50], ratio=True, se=True)
    close(result.to_frame()[BAND].iloc[1], with_limits(logged, "age", 30), 1e-6)
    with pytest.raises(ValueError, match="scale of transformed years"):
        gi.mplot(sm.OLS(POLICIES.years**0.5, design).fit(), POLICIES, "age", observed="years")


def test_log_odds_and_a_log_link_give_odds_and_rate_ratios():
    data = POLICIES.assign(claimed=1 * (POLICIES.claims > 0))
    logit = smf.logit("claimed ~ age + sex", data).fit(disp=0)
    for fit, name, per in [(logit, "odds ratio", {}), (GLM, "rate ratio", {"exposure": 1})]:
        result = gi.pdp(fit, data, "sex", ratio=True, se=True, **LINK, **per)
        close(result.to_frame()[BAND].iloc[1], with_limits(fit, "sex[T.male]", 1), 1e-6)
        assert name in repr(result).lower()


def test_hazard_ratios_match_r():
    X, y = pytest.importorskip("sksurv.datasets").load_veterans_lung_cancer()
    data = pd.DataFrame({"karno": X.Karnofsky_score, "age": X.Age_in_years})
    fit = sm.PHReg(y["Survival_in_days"], data, status=y["Status"], ties="breslow").fit()
    expected = reference("cox_hazard_ratio")
    result = gi.pdp(fit, data, "karno", grid=expected.karno, center=60, ratio=True, se=True)
    close(result.to_frame()[BAND], expected.iloc[:, 1:], 1e-6)
    assert "hazard ratio" in repr(result).lower()


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (lambda d: d.age - 40, {}, "never negative"),
        (smf.ols("np.sqrt(years) ~ age", POLICIES).fit(), {}, r"predicts sqrt\(years\)"),
        (smf.probit("I(1 * (claims > 0)) ~ age", POLICIES).fit(disp=0), LINK, "center= without"),
        (bent, {"derivative": True}, "cannot be combined"),
    ],
)
def test_ratios_that_mean_nothing(model, settings, words):
    with pytest.raises(ValueError, match=words):
        gi.pdp(model, POLICIES, "age", ratio=True, **settings)
