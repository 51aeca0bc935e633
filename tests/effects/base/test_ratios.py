"""Ratios: divisions of plain predictions, and powers of those on a log scale."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import BAND, close, curves, loop, reference, values
from patsy import dmatrix
from plotnine import aes, ggplot, scale_y_continuous
from policies import GLM, POLICIES, bent
from scipy.stats import norm
from statsmodels.miscmodels.ordinal_model import OrderedModel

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


CLAIMED = POLICIES.assign(
    claimed=1 * (POLICIES.claims > 0),
    size=np.exp(POLICIES.unused / 3 + POLICIES.age / 50),
    many=pd.cut(POLICIES.claims, [-1, 0, 1, 99], labels=["none", "one", "more"]),
)
LINKS = sm.families.links
RATIO_MODELS = {
    "odds ratio": ("claimed", sm.families.Binomial()),
    "hazard ratio": ("claimed", sm.families.Binomial(LINKS.CLogLog())),
    "rate ratio": ("claims", sm.families.Poisson()),
    "ratio of means": ("size", sm.families.Gamma(LINKS.Log())),
}


def by_t_test(fit, first, second):
    """Exponentiate statsmodels' test of the mean difference between two sets of rows."""
    spec = getattr(fit.model.data, "model_spec", None) or fit.model.data.design_info
    first, second = (np.asarray(dmatrix(spec, rows)).mean(axis=0) for rows in (first, second))
    test = fit.t_test(first - second)
    return np.exp(np.r_[test.effect, test.conf_int()[0]])


@pytest.mark.parametrize("name", RATIO_MODELS)
@pytest.mark.parametrize("center", [False, 40])
def test_the_ratio_of_a_contrast_along_a_feature(name, center):
    target, family = RATIO_MODELS[name]
    fit = smf.glm(f"{target} ~ age * sex + area", CLAIMED, family=family).fit()
    change = gi.contrast(fit, "sex", "female", "male")
    result = gi.pdp(
        change, CLAIMED, "age", grid=[20, 60], center=center, ratio=True, se=True, **LINK
    )
    for age, band in zip([20, 60], result.to_frame()[BAND].to_numpy(), strict=True):
        women, men = (CLAIMED.assign(age=age, sex=sex) for sex in ("female", "male"))
        if center:  # a ratio of ratios, in which only the interaction is left
            close(np.sort(band), np.sort(with_limits(fit, "age:sex[T.male]", center - age)), 1e-6)
        else:
            levels = {"sex": CLAIMED.sex.dtype}
            close(band, by_t_test(fit, women.astype(levels), men.astype(levels)), 1e-6)
    words = " ".join(repr(result).split())
    assert name in words and "(female against male)" in words and "geometric" not in words
    assert ("relative to age = 40" in words) == bool(center)


def test_a_contrast_of_plain_predictions_is_divided_row_by_row():
    fit = smf.glm("claims ~ age * sex + area", CLAIMED, family=sm.families.Poisson()).fit()
    change, ask = gi.contrast(fit, "sex", "female", "male"), {"grid": [20, 60], "ratio": True}
    plain, link = (gi.pdp(change, CLAIMED, "age", se=True, **ask, **scale) for scale in ({}, LINK))
    close(plain.to_frame()[BAND], link.to_frame()[BAND], 1e-6)
    women, men = (loop(bent, CLAIMED.assign(sex=s), "age", [20, 60]) for s in ("female", "male"))
    change = gi.contrast(bent, "sex", "female", "male")
    close(curves(gi.ice(change, CLAIMED, "age", **ask)), women / men)
    result = gi.pdp(change, CLAIMED, "age", **ask)
    close(values(result), np.exp(np.log(women / men).mean(axis=0)))
    assert "geometric mean" in repr(result)


def test_ordered_and_multinomial_logits_give_odds_ratios():
    ask = {"grid": [20, 50], "ratio": True, "se": True, **LINK}
    ordered = OrderedModel.from_formula("many ~ age", CLAIMED, distr="logit").fit(
        disp=0, method="bfgs"
    )
    result = gi.pdp(ordered, CLAIMED, "age", **ask)
    close(result.to_frame()[BAND].iloc[1], with_limits(ordered, "age", 30), 1e-6)
    assert "odds ratio for higher many" in repr(result)
    classes = smf.mnlogit("code ~ age", CLAIMED.assign(code=CLAIMED.claims.clip(0, 2))).fit(disp=0)
    result = gi.pdp(classes, CLAIMED, "age", output=2, **ask)
    slope, error = classes.params.iloc[1, 1], classes.bse.iloc[1, 1]
    limits = slope + norm.ppf(0.975) * error * np.array([0, -1, 1])
    close(result.to_frame()[BAND].iloc[1], np.exp(30 * limits), 1e-6)
    assert "odds ratio for code = 2 against 0" in repr(result)


def test_a_figure_names_the_anchor_has_a_log_axis_and_says_if_rows_differ():
    fit = smf.logit("claimed ~ age * sex", CLAIMED).fit(disp=0)
    plot = ggplot(CLAIMED) + gi.stat_pdp(
        model=fit, feature="age", grid=[20, 60], ratio=True, **LINK
    )
    ratio = by_t_test(fit, CLAIMED.assign(age=60), CLAIMED.assign(age=20))[0]
    drawn = Drawn(plot)
    words = " ".join(" ".join(drawn.words).split())
    close(drawn.layers[0].y, np.log10([1, ratio]))
    assert "Odds ratio for claimed = 1, relative to age = 20" in words and "geometric mean" in words
    close(Drawn(plot + scale_y_continuous()).layers[0].y, [1, ratio])
    assert "geometric" not in " ".join(Drawn(plot + aes(color="sex")).words)
