"""Skipped without the `libraries` extra."""

import pytest
from matrix import assert_like_a_loop
from oracles import close, values
from patients import PATIENTS, TIMES
from sksurv import linear_model, util

import geom_ice as gi

lifelines = pytest.importorskip("lifelines")
Y = util.Surv.from_arrays(PATIENTS.died, PATIENTS.years)
NUMBERS, MIXED = ["age", "dose"], ["age", "dose", "arm"]
FITTERS = {
    "cox": (lifelines.CoxPHFitter(), NUMBERS, {}),
    "strata": (lifelines.CoxPHFitter(), MIXED, {"strata": "arm"}),
    "two strata": (lifelines.CoxPHFitter(), [*MIXED, "site"], {"strata": ["arm", "site"]}),
    "formula": (lifelines.CoxPHFitter(), MIXED, {"formula": "bs(age, df=4) + dose * arm"}),
    "splines": (
        lifelines.CoxPHFitter(baseline_estimation_method="spline", n_baseline_knots=2),
        NUMBERS,
        {},
    ),
    "weibull": (lifelines.WeibullAFTFitter(), NUMBERS, {}),
    "ancillary": (
        lifelines.WeibullAFTFitter(),
        MIXED,
        {"formula": "age + arm", "ancillary": "dose"},
    ),
    "log-normal": (
        lifelines.LogNormalAFTFitter(),
        MIXED,
        {"formula": "age + np.sqrt(dose) + C(arm)"},
    ),
    "log-logistic": (lifelines.LogLogisticAFTFitter(), NUMBERS, {}),
}


def fitted(name):
    model, inputs, options = FITTERS[name]
    return model.fit(PATIENTS[[*inputs, "years", "died"]], "years", "died", **options), inputs


@pytest.mark.parametrize("fast", [False, True], ids=["default", "shortcuts"])
@pytest.mark.parametrize("name", FITTERS)
def test_lifelines(name, fast, request):
    if fast:
        request.getfixturevalue("shortcuts")
    model, inputs = fitted(name)
    features = inputs[:3]

    def survival(d):
        return model.predict_survival_function(d.astype({"arm": str}), times=TIMES)[d.index].T

    assert_like_a_loop(model, survival, PATIENTS, features, times=TIMES)
    if fast and name != "splines":
        assert gi.pdp(model, PATIENTS, "age", times=2).diagnostics.path == "additive"
    if name == "splines":
        with pytest.raises(ValueError, match="times="):
            gi.pdp(model, PATIENTS, "age")
        return
    is_cox = isinstance(model, lifelines.CoxPHFitter)
    predict = model.predict_log_partial_hazard if is_cox else model.predict_median
    words = assert_like_a_loop(model, predict, PATIENTS, NUMBERS)
    assert ("log of relative hazard" if is_cox else "median survival time") in words


@pytest.mark.parametrize("fast", [False, True], ids=["default", "shortcuts"])
@pytest.mark.parametrize("name", ["strata", "formula", "log-normal"])
def test_lifelines_on_data_as_people_have_it(name, fast, request):
    if fast:
        request.getfixturevalue("shortcuts")
    model, _ = fitted(name)
    messy = PATIENTS.astype({"arm": "string", "dose": "Float64"})
    messy.loc[3, "arm"] = messy.loc[5, "dose"] = None
    found = gi.pdp(model, messy, "age", grid=[40, 60], times=2)
    close(
        values(found), values(gi.pdp(model, PATIENTS.drop([3, 5]), "age", grid=[40, 60], times=2))
    )


def test_refusals():
    additive = lifelines.AalenAdditiveFitter().fit(
        PATIENTS[["age", "years", "died"]], "years", "died"
    )
    for model, settings, words in [
        (fitted("weibull")[0], {"times": 99}, "follow-up"),
        (additive, {"times": 2}, "ignores times="),
        (fitted("strata")[0], {"feature": "arm"}, "does not take 'arm'"),
        (lifelines.CoxPHFitter(), {}, "not fitted"),
        (lifelines.KaplanMeierFitter(), {}, "no inputs"),
    ]:
        with pytest.raises(ValueError, match=words):
            gi.pdp(model, PATIENTS, **{"feature": "age"} | settings)
    with pytest.raises(ValueError, match="takes 'dose'"):
        gi.pdp(fitted("formula")[0], PATIENTS.drop(columns="dose"), "age", times=2)


def test_both_forms_of_the_bootstrap_agree():
    def fit(rows):
        return lifelines.CoxPHFitter().fit(rows[[*NUMBERS, "years", "died"]], "years", "died")

    cox = linear_model.CoxPHSurvivalAnalysis(ties="efron")
    bands = (
        gi.pdp(refits, PATIENTS, "age", se=True, center=True)
        for refits in (gi.bootstrap(fit, PATIENTS, 5), gi.bootstrap(cox, PATIENTS[NUMBERS], Y, 5))
    )
    close(*(values(band, "upper") for band in bands), 1e-3)
