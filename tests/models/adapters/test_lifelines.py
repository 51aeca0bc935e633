"""Skipped without the `libraries` extra."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matrix import assert_like_a_loop
from oracles import BAND, close, values
from patients import PATIENTS, TIMES
from sksurv import linear_model, util
from sksurv.datasets import load_veterans_lung_cancer

import geom_ice as gi
from geom_ice.models.model import ModelSettings
from geom_ice.models.registry import adapt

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
        d = d.astype({"arm": str})
        if not hasattr(model, "predict_log_partial_hazard"):
            return model.predict_survival_function(d, times=TIMES)[d.index].T
        steps = model.predict_survival_function(d)[d.index]
        return steps.reindex(TIMES, method="ffill").fillna(1).T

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


@pytest.mark.parametrize("name", ["cox", "strata", "formula", "weibull", "log-normal"])
def test_margins_of_rows_that_all_lack_an_input(name):
    model = adapt(fitted(name)[0], PATIENTS, ModelSettings(times=2))
    rows = model.to_model_input(PATIENTS[:2].assign(dose=np.nan))
    assert np.isnan(model.from_margin(model.structure(["age"]).margins(rows, None))).all()


def test_a_stratum_that_was_never_seen_gives_the_error_of_lifelines(shortcuts):
    # A single row that lands there may be missed by the cells that check a shortcut.
    rows = PATIENTS[(PATIENTS.arm != "drug") | (PATIENTS.site == 7)]
    rows = rows[[*MIXED, "site", "years", "died"]].astype({"arm": str})
    model = lifelines.CoxPHFitter().fit(rows, "years", "died", strata=["arm", "site"])
    others = rows[rows.arm != "drug"].sample(3000, replace=True, random_state=0)
    for data in (rows, pd.concat([others, rows[rows.arm == "drug"][:1]])):
        with pytest.raises(ValueError, match=r"stratum \('drug', .*3\)+ was not found"):
            gi.pdp(model, data, "site", times=2)


def test_a_smooth_baseline_is_not_extended_past_its_stratum():
    rows = PATIENTS.loc[(PATIENTS.site == 7) | (PATIENTS.years < 3), ["age", "site", "years"]]
    model = lifelines.CoxPHFitter(baseline_estimation_method="piecewise", breakpoints=[1])
    model.fit(rows, "years", strata="site")
    with pytest.raises(ValueError, match="stratum site = 3 ends at"):
        gi.pdp(model, rows, "age", times=9)


def test_renamed_private_attributes_cost_speed_or_raise(shortcuts, monkeypatch):
    weibull = fitted("weibull")[0]
    expected = gi.pdp(weibull, PATIENTS, "age", times=2)
    renamed = copy(weibull)
    renamed.predict_survival_function = weibull.predict_survival_function
    renamed._cumulative_hazard = None
    result = gi.pdp(renamed, PATIENTS, "age", times=2)
    assert (expected.diagnostics.path, result.diagnostics.path) == ("additive", "general")
    close(values(result), values(expected))

    stratified = fitted("strata")[0]
    monkeypatch.delattr(stratified._model, "_predicted_partial_hazards_")
    with pytest.raises(AttributeError, match="_predicted_partial_hazards_"):
        gi.pdp(stratified, PATIENTS, "age", times=2)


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
        for refits in (gi.bootstrap(fit, PATIENTS, 10), gi.bootstrap(cox, PATIENTS[NUMBERS], Y, 10))
    )
    close(*(values(band, "upper") for band in bands), 1e-3)


def veterans():
    X, y = load_veterans_lung_cancer()
    columns = {"karno": X.Karnofsky_score, "age": X.Age_in_years, "cell": X.Celltype}
    return pd.DataFrame({**columns, "days": y["Survival_in_days"], "died": y["Status"]})


@pytest.mark.parametrize("options", [{}, {"strata": "cell"}])
def test_hazard_ratios_have_the_limits_of_the_summary(options):
    data = veterans()
    cox = lifelines.CoxPHFitter().fit(data, "days", "died", formula="age + karno", **options)
    result = gi.pdp(cox, data, "karno", grid=[60, 61], center=60, ratio=True, se=True)
    limits = ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]
    close(result.to_frame()[BAND], [[1, 1, 1], cox.summary.loc["karno", limits]], 1e-7)
    assert "hazard ratio" in repr(result).lower()


def test_a_curved_terms_band_is_that_of_statsmodels():
    data = veterans().assign(days=lambda d: d.days + d.index / 1000)  # without ties
    formula = "karno + I(karno**2) + age"
    cox = lifelines.CoxPHFitter().fit(data, "days", "died", formula=formula)
    same = smf.phreg(f"days ~ {formula}", data, status=1 * data.died).fit()
    ours, theirs = (gi.pdp(m, data, "karno", center=60, ratio=True, se=True) for m in (cox, same))
    close(ours.to_frame()[BAND], theirs.to_frame()[BAND], 1e-3)


@pytest.mark.parametrize(("penalizer", "robust"), [(0.1, False), (0, True)])
def test_a_covariance_that_would_mislead_is_refused(penalizer, robust):
    data = veterans().drop(columns="cell")
    cox = lifelines.CoxPHFitter(penalizer=penalizer).fit(data, "days", "died", robust=robust)
    with pytest.raises(ValueError, match="bootstrap"):
        gi.pdp(cox, data, "karno", center=60, se=True)


def test_a_baseline_that_ignores_late_entry_is_refused():
    data = veterans().drop(columns="cell").assign(entry=lambda d: d.days * (d.index % 3) / 4)
    cox = lifelines.CoxPHFitter().fit(data, "days", "died", entry_col="entry")
    with pytest.raises(ValueError, match="PHReg"):
        gi.pdp(cox, data, "karno", times=100)
    ratio = gi.pdp(cox, data, "karno", grid=[61], center=60, ratio=True)
    close(values(ratio), [cox.hazard_ratios_["karno"]])


def test_the_call_for_a_band_of_survival_works_as_it_is_printed():
    data = veterans()
    model = lifelines.CoxPHFitter().fit(data, "days", "died", formula="age + karno")
    with pytest.raises(ValueError, match="bootstrap") as raised:
        gi.pdp(model, data, "karno", times=100, se=True)
    call = str(raised.value).partition("model=")[2].removesuffix(").") + ", 10)"
    refits = eval(call, {"bootstrap": gi.bootstrap, "data": data, **vars(lifelines)})
    close(refits.original.params_, model.params_)
