"""Results that need more than one design matrix."""

import numpy as np
import patsy
import pytest
import statsmodels.api as sm
from matrix import assert_like_a_loop
from patients import PATIENTS
from scipy.special import expit
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.gam.api import BSplines, CyclicCubicSplines, GLMGam
from statsmodels.othermod.betareg import BetaModel

import geom_ice as gi

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels")
random = np.random.default_rng(1)
DATA = PATIENTS.assign(age=(PATIENTS.age - 55) / 20, span=random.uniform(1, 2, len(PATIENTS)))
mean = np.exp(1 + DATA.age / 2 + 0.4 * (DATA.arm == "drug"))
DATA["visits"] = random.negative_binomial(4, 4 / (4 + mean * DATA.span))
DATA["visits"] *= random.random(len(DATA)) < expit(DATA.dose)
DATA["share"] = random.beta(mean, 3)
QUIET = {"disp": 0, "maxiter": 300}


def design(d, *names):
    return d[list(names)].assign(const=1.0)


def inflated(kind, infl, **options):
    fit = kind.from_formula("visits ~ age + arm", DATA, exog_infl=infl(DATA), **options).fit(
        **QUIET
    )
    more = (lambda d: {"exposure": d.span}) if options else (lambda d: {})
    return fit, lambda d: fit.predict(d, exog_infl=infl(d), **more(d))


def simple(fit, inputs=lambda d: d):
    return fit, lambda d: fit.predict(inputs(d))


def additive(fit, inputs, smoothed):
    return fit, lambda d: fit.predict(inputs(d), d[smoothed])


def splines(x):
    return BSplines(x, df=[5] * x.shape[1], degree=[3] * x.shape[1])


KINDS = {
    "zero-inflated": lambda: inflated(sm.ZeroInflatedPoisson, lambda d: None),
    "by a frame": lambda: inflated(sm.ZeroInflatedPoisson, lambda d: design(d, "dose", "age")),
    "by an array": lambda: inflated(sm.ZeroInflatedPoisson, lambda d: design(d, "dose").to_numpy()),
    "by a formula": lambda: inflated(
        sm.ZeroInflatedPoisson, lambda d: patsy.dmatrix("I(dose ** 2)", d, return_type="dataframe")
    ),
    "exposure": lambda: inflated(
        sm.ZeroInflatedPoisson, lambda d: design(d, "dose"), exposure=DATA.span
    ),
    "negative binomial": lambda: inflated(
        sm.ZeroInflatedNegativeBinomialP, lambda d: design(d, "dose")
    ),
    "hurdle": lambda: simple(
        HurdleCountModel.from_formula("visits ~ age + arm", DATA).fit(**QUIET)
    ),
    "hurdle on a frame": lambda: simple(
        HurdleCountModel(DATA.visits, design(DATA, "age", "dose")).fit(**QUIET),
        lambda d: design(d, "age", "dose"),
    ),
    "beta": lambda: simple(BetaModel.from_formula("share ~ age + arm", DATA, "dose").fit(**QUIET)),
    "gam": lambda: additive(
        GLMGam.from_formula(
            "visits ~ arm",
            DATA,
            smoother=splines(DATA[["age", "dose"]]),
            alpha=[1, 1],
            family=sm.families.Poisson(),
        ).fit(),
        lambda d: d,
        ["age", "dose"],
    ),
    "gam on a frame": lambda: additive(
        GLMGam(DATA.share, design(DATA, "dose"), splines(DATA[["age"]].to_numpy())).fit(),
        lambda d: design(d, "dose"),
        ["age"],
    ),
    "smooth alone": lambda: additive(
        GLMGam(DATA.share, smoother=CyclicCubicSplines(DATA[["age"]], df=[4])).fit(),
        lambda d: None,
        ["age"],
    ),
}


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize("name", KINDS)
def test_predictions_and_bands_are_the_models_own(name):
    fit, predict = KINDS[name]()
    settings = {"exposure": "span"} if name == "exposure" else {}
    others = {"by a frame": ["dose", "arm"], "by a formula": ["dose"], "gam": ["dose", "arm"]}
    assert_like_a_loop(fit, predict, DATA, ["age", *others.get(name, [])], **settings)

    # The delta method by hand, through the model's own predict.
    moved, params, slopes = DATA.assign(age=0.5), fit._results.params, []
    for step in 1e-6 * np.eye(len(params)):
        fit._results.params = params + step
        higher = np.mean(predict(moved))
        fit._results.params = params
        slopes.append((higher - np.mean(predict(moved))) / 1e-6)
    error = np.sqrt(slopes @ np.asarray(fit.cov_params()) @ slopes)
    band = gi.pdp(fit, DATA, "age", grid=[0.5], se=True, level=0.01, **settings).to_frame()
    assert (band.upper - band.lower).item() / (2 * 0.0125335) == pytest.approx(error, rel=2e-3)


def test_a_mean_of_two_parts_has_no_link():
    for name in ("zero-inflated", "hurdle"):
        with pytest.raises(ValueError, match="no response='link'"):
            gi.pdp(KINDS[name]()[0], DATA, "age", response="link")
    with pytest.raises(ValueError, match="cannot take offset="):
        gi.pdp(KINDS["hurdle"]()[0], DATA, "age", offset=1)
    with pytest.raises(ValueError, match="fitted with an exposure"):
        gi.pdp(KINDS["exposure"]()[0], DATA, "age")


@pytest.mark.parametrize("times", [-1, [], "5y", [1, np.nan], range(1001)])
def test_bad_times(times):
    with pytest.raises(ValueError, match="times= must be"):
        gi.pdp(lambda d: d.age, DATA, "age", times=times)


def test_times_need_a_survival_model():
    with pytest.raises(ValueError, match="needs a survival model"):
        gi.pdp(lambda d: d.age, DATA, "age", times=2)
