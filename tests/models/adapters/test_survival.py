"""Survival is the same step function in statsmodels, lifelines and scikit-survival."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from oracles import close, values
from patients import PATIENTS

import geom_ice as gi
from geom_ice.models.configured import Configured

REFERENCE = pd.read_csv(Path(__file__).parents[2] / "reference/cox_adjusted.csv")
ROWS = PATIENTS[["age", "dose", "site", "years", "died"]]
UNEQUAL = ROWS[(ROWS.site == 7) | (ROWS.years <= 2)]  # site 3 is followed for two years


def inputs_of(rows, strata=None):
    return [name for name in rows if name not in ("years", "died", strata)]


def phreg(rows, strata=None, ties="efron"):
    formula = "years ~ " + " + ".join(inputs_of(rows, strata))
    return sm.PHReg.from_formula(formula, rows, status="died", strata=strata, ties=ties).fit()


def lifelines_cox(rows, strata=None, ties="efron"):
    lifelines = pytest.importorskip("lifelines")
    assert ties == "efron"
    options = {"precision": 1e-14, "r_precision": 1e-20}
    return lifelines.CoxPHFitter().fit(rows, "years", "died", strata=strata, fit_options=options)


def fit_sksurv(estimator, rows):
    target = pytest.importorskip("sksurv.util").Surv.from_arrays(rows.died, rows.years)
    return estimator.fit(rows[inputs_of(rows)], target)


def sksurv_cox(rows, strata=None, ties="efron"):
    assert strata is None
    linear_model = pytest.importorskip("sksurv.linear_model")
    return fit_sksurv(linear_model.CoxPHSurvivalAnalysis(ties=ties), rows)


def sksurv_forest(rows):
    ensemble = pytest.importorskip("sksurv.ensemble")
    return fit_sksurv(ensemble.RandomSurvivalForest(7, bootstrap=False, random_state=0), rows)


def as_refit(fit):
    return Configured(fit, {"is_refit": True})


@pytest.fixture(params=["general", "shortcuts"])
def any_path(request):
    if request.param == "shortcuts":
        request.getfixturevalue("shortcuts")


@pytest.mark.parametrize("fit", [phreg, lifelines_cox, sksurv_cox, sksurv_forest])
def test_twenty_rows(fit, any_path):
    years = np.repeat([1, 5, 10], [4, 8, 8])
    rows = pd.DataFrame({"x": [0.0, 1.0] * 10, "years": years, "died": years < 10})
    first, second = (0.8, 0.4) if fit is sksurv_forest else np.exp([-4 / 20, -4 / 20 - 8 / 16])
    survival = values(gi.pdp(fit(rows), rows, "x", grid=[0, 1], times=[0, 1, 3, 5, 10]))
    close(survival, np.repeat([1, first, first, second, second], 2))
    assert survival[0] == 1


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize("origin", [0, 2000], ids=["age", "far from zero"])
@pytest.mark.parametrize("fit", [lifelines_cox, sksurv_cox])
def test_one_cox_fit_draws_one_curve(fit, origin, any_path):
    rows = ROWS.assign(age=ROWS.age - origin)
    settings = {"feature": "dose", "n_grid": 4, "times": np.linspace(0, ROWS.years.max(), 60)}
    expected = values(gi.ice(phreg(ROWS), ROWS[:20], **settings))
    for model in (phreg(rows), fit(rows)):
        close(values(gi.ice(model, rows[:20], **settings)), expected, 1e-6)


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize(
    ("fit", "ties", "strata"),
    [
        (phreg, "breslow", None),
        (phreg, "breslow", "cell"),
        (phreg, "efron", None),
        (phreg, "efron", "cell"),
        (lifelines_cox, "efron", None),
        (lifelines_cox, "efron", "cell"),
        (sksurv_cox, "breslow", None),
        (sksurv_cox, "efron", None),
    ],
)
def test_adjusted_curves_match_r(fit, ties, strata, any_path):
    X, y = pytest.importorskip("sksurv.datasets").load_veterans_lung_cancer()
    rows = pd.DataFrame({"karno": X.Karnofsky_score, "age": X.Age_in_years})
    rows = rows.assign(years=y["Survival_in_days"], died=y["Status"])
    if strata:
        rows[strata] = X.Celltype
    reference = REFERENCE[(REFERENCE.ties == ties) & (REFERENCE.strata == bool(strata))]
    model = fit(rows, strata, ties)
    shortest_follow_up = 186 if strata else 999
    for subject, last_time in [(model, shortest_follow_up), (as_refit(model), 999)]:
        expected = reference[reference.time <= last_time].sort_values(["time", "karno"])
        result = gi.pdp(subject, rows, "karno", grid=[30, 80], times=expected.time.unique())
        np.testing.assert_allclose(values(result), expected.survival, rtol=1e-6)


@pytest.mark.parametrize("fit", [phreg, lifelines_cox])
def test_a_stratum_is_refused_past_its_follow_up_only_if_it_is_used(fit, any_path):
    model = fit(UNEQUAL, "site")
    long = UNEQUAL[UNEQUAL.site == 7]
    for rows, settings in [
        (UNEQUAL, {"feature": "age"}),
        (UNEQUAL, {"feature": "site"}),
        (long, {"feature": "site", "reference": UNEQUAL}),
        (pd.concat([long] * 20 + [UNEQUAL[UNEQUAL.site == 3][:1]]), {"feature": "age"}),
    ]:
        with pytest.raises(ValueError, match="follow-up of the stratum site = 3 ends at"):
            gi.pdp(model, rows, times=[1, 9], **settings)

    everyone = values(gi.pdp(model, UNEQUAL.assign(site=7), "age", grid=[40, 60], times=9))
    close(values(gi.pdp(model, UNEQUAL, "age", grid=[40, 60], at={"site": 7}, times=9)), everyone)
    close(
        values(gi.pdp(model, UNEQUAL, "site", grid=[7], times=9)),
        values(gi.pdp(model, UNEQUAL.assign(site=7), "site", grid=[7], times=9)),
    )


@pytest.mark.parametrize("fit", [phreg, lifelines_cox, sksurv_cox, sksurv_forest])
def test_a_refit_carries_its_last_value_on(fit, any_path):
    rows = ROWS[ROWS.years < 5]
    model = fit(rows)
    settings = {"data": rows, "feature": "age", "n_grid": 4}
    last = values(gi.pdp(model, times=rows.years.max(), **settings))
    close(values(gi.pdp(as_refit(model), times=9, **settings)), last)
    with pytest.raises(ValueError, match="follow-up"):
        gi.pdp(model, times=9, **settings)


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize(
    ("fit", "strata"), [(phreg, "site"), (lifelines_cox, "site"), (sksurv_cox, None)]
)
def test_the_original_fit_decides_the_follow_up_of_a_bootstrap(fit, strata):
    refits = gi.bootstrap(lambda rows: fit(rows, strata), ROWS, 10)
    end = ROWS.groupby("site").years.max().min() if strata else ROWS.years.max()
    band = gi.pdp(refits, ROWS, "age", grid=[40, 60], times=[0, end], se=True).to_frame()
    close(band.loc[band.output == 0, ["lower", "prediction", "upper"]], 1)
    assert (band.lower < band.upper)[band.output == end].all()
    with pytest.raises(ValueError, match="follow-up"):
        gi.pdp(refits, ROWS, "age", times=end + 0.01, se=True)
