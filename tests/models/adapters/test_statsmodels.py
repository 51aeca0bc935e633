import numpy  # noqa: F401 - for formulas
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from numpy import log  # noqa: F401 - for formulas
from oracles import close, matches_loop, simulated, values
from scipy.special import expit, logit
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.miscmodels.ordinal_model import OrderedModel

from geom_ice import ice, pdp
from geom_ice.models.model import ModelSettings
from geom_ice.models.registry import adapt

pytestmark = pytest.mark.filterwarnings(
    "ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning"
)

X, Y = simulated(300)
RANDOM = np.random.default_rng(1)
NOISY = Y + RANDOM.normal(0, 2, 300)
DATA = X.assign(
    y=Y,
    sold=(NOISY > 1).astype(int),
    answer=np.where(NOISY > 1, "yes", "no"),
    size=pd.qcut(NOISY, 3, labels=["small", "medium", "large"]),
    years=RANDOM.uniform(1, 50, 300),
).assign(
    claims=lambda d: RANDOM.poisson(d.years * np.exp(d.a / 2 - 2 + RANDOM.normal(0, 0.4, 300)))
)
BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()


@pytest.fixture(autouse=True, params=["patsy", "formulaic"])
def formula_engine(request, monkeypatch):
    if hasattr(statsmodels.formula, "options"):
        monkeypatch.setattr(statsmodels.formula.options, "formula_engine", request.param)
    elif request.param != "patsy":
        pytest.skip("this statsmodels has only patsy")


def matches(result, predict, feature="a", data=DATA, **settings):
    matches_loop(ice(result, data, feature, n_grid=6, **settings), predict, data, feature, 1e-9)


FITS = {
    "OLS": lambda: smf.ols("y ~ a * g + np.log(b) + C(k)", DATA).fit(),
    "splines": lambda: smf.ols("y ~ bs(a, df=5) + center(b) + g", DATA).fit(),
    "gamma": lambda: smf.glm(
        "years ~ a + g", DATA, family=sm.families.Gamma(sm.families.links.Log())
    ).fit(),
    "Logit": lambda: smf.logit("sold ~ a + g", DATA).fit(disp=0),
    "Probit": lambda: smf.probit("sold ~ a + g", DATA).fit(disp=0),
    "Poisson": lambda: smf.poisson("claims ~ a + g", DATA).fit(disp=0),
    "negative binomial": lambda: smf.negativebinomial("claims ~ a + g", DATA).fit(disp=0),
    "mixed": lambda: smf.mixedlm("y ~ a + g", DATA, groups="k").fit(),
    "quantile": lambda: smf.quantreg("y ~ a + g", DATA).fit(),
    "GEE": lambda: smf.gee("sold ~ a + g", "k", DATA, family=BINOMIAL).fit(),
}


@pytest.mark.sweep(quick=4)
@pytest.mark.parametrize("kind", FITS)
def test_formulas(kind):
    result = FITS[kind]()
    for feature in "ag":
        matches(result, result.predict, feature)
    band = pdp(result, DATA, "a", se=True).to_frame()
    assert ((band.lower < band.prediction) & (band.prediction < band.upper)).all()


def test_link():
    result = FITS["Logit"]()
    matches(result, lambda d: logit(result.predict(d)), response="link")
    assert "log-odds of sold = 1" in repr(pdp(result, DATA, "a", response="link"))


@pytest.mark.parametrize(("target", "label"), [("answer", "answer = yes"), ("C(sold)", "sold = 1")])
def test_a_binomial_on_levels_predicts_the_first(target, label):
    result = smf.glm(f"{target} ~ a", DATA, family=BINOMIAL).fit()
    matches(result, lambda d: 1 - result.predict(d))
    assert f"P({label})" in repr(pdp(result, DATA, "a"))


def test_a_transformed_target_is_named():
    assert "log(years)" in repr(pdp(smf.ols("np.log(years) ~ a", DATA).fit(), DATA, "a"))


@pytest.mark.parametrize("fit", [smf.poisson, lambda *a, **k: smf.glm(*a, **k, family=POISSON)])
def test_exposure_and_offset(fit):
    gappy = DATA.assign(b=DATA.b.where(DATA.index > 9))
    result = fit("claims ~ a + b", gappy, exposure=gappy.years).fit(disp=0)
    matches(result, lambda d: result.predict(d) * d.years, exposure="years")
    matches(result, lambda d: result.predict(d) * d.years, "years", exposure="years")
    matches(result, result.predict, exposure=1)
    with pytest.raises(ValueError, match="Pass exposure="):
        pdp(result, DATA, "a")
    shifted = fit("claims ~ a", DATA, offset=DATA.b).fit(disp=0)
    matches(shifted, lambda d: shifted.predict(d) * np.exp(d.b), offset="b")
    with pytest.raises(ValueError, match="Pass offset="):
        pdp(shifted, DATA, "a")


@pytest.mark.parametrize("prepend", [True, False])
@pytest.mark.parametrize("named", [True, False])
def test_arrays_keep_their_constant(prepend, named):
    design = sm.add_constant(DATA[["b", "a"]], prepend=prepend)
    result = sm.OLS(Y, design if named else design.to_numpy()).fit()
    settings = {} if named else {"columns": ["b", "a"]}
    matches(result, lambda d: result.predict(d.assign(const=1)[design.columns]), **settings)


def test_multinomial_outputs_are_labels():
    design = sm.add_constant(DATA[["a"]])
    result = sm.MNLogit(DATA["size"].astype(str), design).fit(disp=0)
    matches(result, lambda d: result.predict(d.assign(const=1)[["const", "a"]])[2], output="small")
    coded = smf.mnlogit("code ~ a", DATA.assign(code=DATA["size"].cat.codes * 5 + 5)).fit(disp=0)
    matches(coded, lambda d: coded.predict(d)[0], output=5)


def test_ordered_outputs_are_labels():
    result = OrderedModel.from_formula("size ~ a + g", DATA, distr="logit").fit(
        disp=0, method="bfgs"
    )
    matches(result, lambda d: result.predict(d)[2], output="large")
    arrays = OrderedModel(DATA["size"], DATA[["a", "b"]]).fit(disp=0, method="bfgs")
    matches(arrays, lambda d: arrays.predict(d[["a", "b"]])[0], output="small")


def test_gaps_with_a_repeated_index():
    result = smf.ols("y ~ a + b", DATA).fit()
    messy = DATA.assign(b=DATA.b.where(DATA.index > 9)).set_axis([0] * 300)
    found, expected = (pdp(result, d, "a", grid=[0, 1], se=True) for d in (messy, DATA[10:]))
    close(values(found, "upper"), values(expected, "upper"))
    assert found.diagnostics.left_out == 10


def test_a_spline_beyond_its_knots_names_the_way_out():
    with pytest.raises(ValueError, match="limits="):
        pdp(FITS["splines"](), DATA, "a", grid=[0, 99])


@pytest.mark.parametrize("term", ["a - a.mean()", "a > a.quantile(0.9)", "a / a.max()"])
def test_a_term_that_depends_on_the_batch_is_refused(term):
    with pytest.raises(ValueError, match="alone"):
        pdp(smf.ols(f"y ~ I({term})", DATA).fit(), DATA, "a")


def test_quoted_names():
    data = DATA.rename(columns={"a": "my a"})
    result = smf.ols("y ~ Q('my a') + b", data).fit()
    matches(result, result.predict, "my a", data)


def test_unfitted():
    with pytest.raises(ValueError, match="not fitted"):
        pdp(smf.ols("y ~ a", DATA), DATA, "a")


def test_an_arrays_constant_may_be_among_the_columns():
    design = sm.add_constant(DATA[["b", "a"]])
    result = sm.OLS(Y.to_numpy(), design.to_numpy()).fit()
    matches(result, result.predict, data=design)


def test_multinomial_link_is_against_the_first_class():
    result = sm.MNLogit(DATA["size"].cat.codes, DATA[["a", "b"]]).fit(disp=0)
    matches(result, lambda d: d[["a", "b"]] @ result.params[1], output=2, response="link")


def test_a_level_whose_rows_the_fit_dropped():
    gappy = DATA.assign(y=DATA.y.where(DATA.g != "q"), g=DATA.g.astype(str))
    result = smf.ols("y ~ a + g", gappy).fit()
    matches(result, result.predict, data=gappy.dropna())


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize("kind", ["OLS", "gamma", "Logit", "Poisson"])
def test_a_result_without_its_data(kind):
    result, expected = FITS[kind](), pdp(FITS[kind](), DATA, "a", se=True)
    result.cov_params()
    result.remove_data()
    close(values(pdp(result, DATA, "a", se=True), "upper"), values(expected, "upper"))


def test_without_its_data_an_exposure_is_still_remembered():
    result = smf.glm("claims ~ a", DATA, family=POISSON, exposure=DATA.years).fit()
    on_arrays = sm.OLS(Y.to_numpy(), X[["a", "b"]].to_numpy()).fit()
    for fit in (result, on_arrays):
        fit.remove_data()
    matches(on_arrays, lambda d: on_arrays.predict(d[["a", "b"]].to_numpy()), columns=["a", "b"])
    with pytest.raises(ValueError, match="Pass exposure="):
        pdp(result, DATA, "a")


def test_rows_beyond_a_splines_knots_name_its_bounds():
    data, y = simulated(100)
    fit = smf.ols("y ~ bs(a, df=4) + b", data.assign(y=y)[data.a < 1]).fit()
    with pytest.raises(ValueError, match=r"lower.bound"):
        pdp(fit, data, "b")


@pytest.mark.parametrize("function", ["np.log", "log", "np.log10", "np.log2", "numpy.log"])
def test_a_logged_target_keeps_its_column(function):
    fit = smf.ols(f"{function}(years) ~ a", DATA).fit()
    (output,) = adapt(fit, DATA, ModelSettings()).outputs
    assert output.target == f"{function.rpartition('.')[2]}(years)"
    assert output.made_from == ("years",)


def test_a_gam_with_only_a_constant_beside_its_smooth():
    smoother = BSplines(DATA[["a"]], df=[5], degree=[3])
    fit = GLMGam.from_formula("y ~ 1", DATA, smoother=smoother).fit()
    matches(fit, lambda d: fit.predict(d, d[["a"]]))


@pytest.mark.filterwarnings("ignore:::statsmodels")
@pytest.mark.parametrize(
    ("kind", "target", "inverse", "words"),
    [
        (sm.PoissonBayesMixedGLM, "I(k // 2)", np.exp, "log of predicted"),
        (sm.BinomialBayesMixedGLM, "sold", expit, "log-odds of sold = 1"),
    ],
)
def test_bayesian_mixed_models(kind, target, inverse, words):
    model = kind.from_formula(f"{target} ~ a", {"g": "0 + C(g)"}, DATA)
    fit = model.fit_map()
    intercept, slope = fit.fe_mean
    matches(fit, lambda d: inverse(intercept + slope * d.a))
    matches(fit, lambda d: intercept + slope * d.a, response="link")
    assert "from fixed effects" in repr(pdp(fit, DATA, "a"))
    band = pdp(fit, DATA, "a", grid=[0, 1], center=True, response="link", se=True)
    assert words in repr(band)
    assert "from fixed effects" in repr(band)
    close(values(band, "upper")[1], slope + 1.959964 * fit.fe_sd[1], 1e-4)
    with pytest.raises(ValueError, match="fit_map"):
        pdp(model.fit_vb(), DATA, "a", se=True)
