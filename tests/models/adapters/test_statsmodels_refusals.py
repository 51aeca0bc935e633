"""Fits whose curves or bands would mislead, and their harmless neighbours."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from oracles import close, matches_loop, simulated, values
from statsmodels.base._penalized import PenalizedMixin
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.imputation.mice import MICE, MICEData
from statsmodels.sandbox.regression.penalized import TheilGLS

from geom_ice import bootstrap, ice, mplot, pdp

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore:The design matrix is rank")

X, Y = simulated(200)
RANDOM = np.random.default_rng(2)
DATA = X.assign(y=Y, e=RANDOM.uniform(1, 3, 200), sold=(Y > 1).astype(int))
DATA["visits"] = RANDOM.poisson(3, 200) * (RANDOM.random(200) < 1 / DATA.e)
POISSON = sm.families.Poisson()


def splines(x):
    return BSplines(x, df=[5], degree=[3])


def design(frame):
    return sm.add_constant(frame, has_constant="add")


FITS_BY_ROLE = {
    "smoother": lambda e: GLMGam(Y, design(DATA[["a"]]), splines(e)).fit(),
    "formula's smoother": lambda e: GLMGam.from_formula("y ~ a", DATA, smoother=splines(e)).fit(),
    "inflation": lambda e: sm.ZeroInflatedPoisson(DATA.visits, design(DATA[["a"]]), e).fit(disp=0),
    "formula's inflation": lambda e: sm.ZeroInflatedPoisson.from_formula(
        "visits ~ a", DATA, exog_infl=e
    ).fit(disp=0),
    "design": lambda e: sm.OLS(Y, design(DATA[["a"]].join(e))).fit(),
}


@pytest.mark.parametrize("role", FITS_BY_ROLE)
def test_a_transformed_column_that_kept_its_name(role):
    fit = FITS_BY_ROLE[role](np.sqrt(DATA[["e"]]))
    for settings in ({}, {"sample": 50}):
        with pytest.raises(ValueError, match="other values than those of the column 'e'"):
            pdp(fit, DATA, "a", **settings)


@pytest.mark.parametrize("role", [role for role in FITS_BY_ROLE if role != "design"])
def test_a_transform_that_changes_the_ranks(role):
    fit = FITS_BY_ROLE[role]((DATA[["e"]] - 2) ** 2)
    with pytest.raises(ValueError, match="other values than those of the column 'e'"):
        pdp(fit, DATA, "a")


@pytest.mark.parametrize("role", FITS_BY_ROLE)
def test_an_untransformed_column_works_on_any_rows(role):
    fit = FITS_BY_ROLE[role](DATA[["e"]])
    expected = values(pdp(fit, DATA, "a", grid=[0]))
    close(values(pdp(fit, DATA[::-1], "a", grid=[0])), expected)
    new_rows = X.assign(e=RANDOM.uniform(1.5, 2.5, 200))
    for rows, settings in ((new_rows, {}), (DATA[:9], {}), (DATA, {"at": {"e": 2.0}})):
        assert np.isfinite(values(pdp(fit, rows, "a", grid=[0], **settings))).all()


def test_the_reference_says_that_a_changed_column_is_meant():
    fit, raised = FITS_BY_ROLE["design"](DATA[["e"]]), DATA.assign(e=DATA.e * 1.1)
    result = ice(fit, raised, "a", reference=DATA)
    matches_loop(result, lambda d: fit.predict(design(d[["a", "e"]])), raised, "a")


@pytest.mark.parametrize("coding", ["Treatment", "Sum"])
def test_a_cell_that_cannot_be_estimated(coding, shortcuts):
    rows = DATA[(DATA.k != 4) | (DATA.g != "q")]
    fit = smf.ols(f"y ~ C(k, {coding}) * C(g, {coding}) + a", rows).fit()
    for feature in "kg":
        with pytest.raises(ValueError, match=r"cannot estimate .* k = 4, g = 'q':"):
            pdp(fit, rows, feature)
    matches_loop(ice(fit, rows, "a"), fit.predict, rows, "a")
    matches_loop(ice(fit, rows, "k", grid=[0, 5]), fit.predict, rows, "k")


def test_refits_may_lack_a_rare_dummy():
    rows = DATA.assign(rare=(DATA.index == 0).astype(int))
    refits = bootstrap(lambda d: smf.ols("y ~ a + rare", d).fit(), rows, n=10)
    assert np.isfinite(values(pdp(refits, rows, "a", se=True), "upper")).all()


def test_harmless_collinearity():
    rows = DATA.assign(g=DATA.g.cat.add_categories("unused"), year=2000 + 5 * DATA.b)
    for terms in ("a + I(2 * a) + g", "a + year + I(year ** 2) + I(year ** 3)"):
        fit = smf.ols(f"y ~ {terms}", rows).fit()
        matches_loop(ice(fit, rows, "a"), fit.predict, rows, "a", 1e-6)
    assert len(values(pdp(fit, rows, "year", grid=[1990, 2030]))) == 2

    coded = pd.get_dummies(DATA[["a", "g"]], dtype=float)
    fit = sm.OLS(Y, design(coded)).fit()
    expected = values(pdp(smf.ols("y ~ a + g", DATA).fit(), DATA, "g"))
    close(values(pdp(fit, coded, "g", dummies=["g_r", "g_q", "g_p"])), expected)
    with pytest.raises(ValueError, match="dummies="):
        pdp(fit, coded, "g_q")


@pytest.mark.parametrize("is_formula", [True, False])
@pytest.mark.parametrize("max_hits", [1, 9])
def test_counts_of_successes_need_their_trials(is_formula, max_hits):
    hits = np.random.default_rng(0).integers(0, max_hits + 1, 200)
    rows = DATA.assign(hits=hits, misses=10 + DATA.k)
    rows["trials"] = rows.hits + rows.misses
    family = sm.families.Binomial()
    if is_formula:
        fit = smf.glm("hits + misses ~ C(k)", rows, family=family).fit()
    else:
        fit = sm.GLM(rows[["hits", "misses"]], design(rows[["k"]]), family=family).fit()
    with pytest.raises(ValueError, match="per="):
        mplot(fit, rows, "k", observed="hits")
    shares = mplot(fit, rows, "k", observed="hits", per="trials", categorical=True).to_frame()
    totals = rows.groupby("k")[["hits", "trials"]].sum()
    close(shares.observed, totals.hits / totals.trials)
    if is_formula:  # it has a parameter for each level
        close(shares.prediction, shares.observed, 1e-6)


class PenalizedLogit(PenalizedMixin, sm.Logit):
    pass


PENALIZED = {
    "ridge": lambda: smf.ols("y ~ a + b", DATA).fit_regularized(alpha=1, L1_wt=0),
    "selected": lambda: smf.ols("y ~ a + b", DATA).fit_regularized(alpha=0.1, refit=True),
    "L1": lambda: smf.logit("sold ~ a", DATA).fit_regularized(alpha=2, trim_mode="off", disp=0),
    "mixin": lambda: PenalizedLogit(DATA.sold, design(DATA[["a"]])).fit(disp=0),
    "Theil": lambda: TheilGLS(Y, design(DATA[["a"]])).fit(pen_weight=100),
    "mixed": lambda: sm.MixedLM(Y.to_numpy(), design(X.a.to_numpy()), X.k).fit_regularized(
        alpha=20
    ),
}


@pytest.mark.parametrize("kind", PENALIZED)
def test_a_penalized_fit_has_curves_but_no_band(kind):
    fit, rows = PENALIZED[kind](), DATA[["a"]] if kind == "mixed" else DATA
    assert np.ptp(values(pdp(fit, rows, "a"))) > 0
    with pytest.raises(ValueError, match=r"penalty.*bootstrap"):
        pdp(fit, rows, "a", se=True)


def test_pooled_imputations_name_their_fits():
    rows = DATA[["y", "a", "b"]]
    gappy = rows.assign(b=rows.b.mask(rows.index < 9))
    result = MICE("y ~ a + b", sm.OLS, MICEData(gappy)).fit(n_burnin=1, n_imputations=2)
    with pytest.raises(ValueError, match=r"pool\(result\)"):
        pdp(result, rows, "a")
    curve = pdp(result.model.results_list, rows, "a", grid=[0, 1])
    close(np.diff(values(curve)), result.params[1])


def test_a_renamed_record_of_classes_is_an_error():
    fit = smf.mnlogit("code ~ a", DATA.assign(code=DATA.k % 3 + 5)).fit(disp=0)
    assert set(values(pdp(fit, DATA, "a"), "output")) == {5, 6, 7}
    del fit.model._ynames_map
    with pytest.raises(AttributeError, match="_ynames_map"):
        pdp(fit, DATA, "a")


@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize("role", ["offset", "exposure"])
def test_an_offset_is_not_forgotten_with_the_data(role, is_renamed):
    fit = smf.glm("visits ~ a", DATA, family=POISSON, **{role: DATA.e}).fit()
    fit.remove_data()
    if is_renamed:
        vars(fit.model).pop(f"_has_{role}", None)
    with pytest.raises(ValueError, match=f"Pass {role}="):
        pdp(fit, DATA, "a")
