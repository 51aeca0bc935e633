"""Cox regression by PHReg."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matrix import assert_like_a_loop
from oracles import close, values
from patients import PATIENTS, TIMES

import geom_ice as gi

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels")
DATA = PATIENTS.assign(age=(PATIENTS.age - 55) / 20)


@pytest.mark.parametrize("strata", [None, "site"])
def test_cox_regression(strata):
    fit = sm.PHReg.from_formula("years ~ age + arm", DATA, status="died", strata=strata).fit()

    def risks(d):
        return np.exp(fit.predict(exog=d).predicted_values)

    def baseline(rows, time):
        events = rows.years[rows.died & (rows.years <= time)]
        return sum(1 / rows.risk[rows.years >= event].sum() for event in events)

    def stratum_of(d):
        return d[strata] if strata else np.zeros(len(d))

    training = DATA.assign(risk=risks(DATA)).groupby(stratum_of(DATA))
    baselines = {stratum: [baseline(rows, time) for time in TIMES] for stratum, rows in training}

    def survival(d):
        return np.exp(-np.c_[risks(d)] * [baselines[stratum] for stratum in stratum_of(d)])

    features = ["age", "arm"]
    assert_like_a_loop(fit, survival, DATA, features + ["site"] * bool(strata), times=TIMES)
    words = assert_like_a_loop(fit, lambda d: fit.predict(exog=d).predicted_values, DATA, features)
    assert "log of relative hazard" in words
    band = gi.pdp(fit, DATA, "age", grid=[0, 1], center=True, se=True).to_frame()
    close(band[["lower", "upper"]].iloc[1], fit.conf_int()[-1], 1e-6)
    with pytest.raises(ValueError, match="bootstrap"):
        gi.pdp(fit, DATA, "age", times=2, se=True)
    with pytest.raises(ValueError, match="follow-up"):
        gi.pdp(fit, DATA, "age", times=99)


def test_the_baseline_is_that_of_statsmodels_one_event_sooner():
    entry = (DATA.years * np.linspace(0, 0.9, len(DATA))).round(1)
    fit = sm.PHReg(DATA.years, DATA[["age"]], DATA.died, entry, offset=DATA.dose).fit()
    ((event_times, _, survival),) = fit.baseline_cumulative_hazard
    result = gi.pdp(fit, DATA, "age", grid=[0], offset=0, times=event_times[:-1])
    close(values(result), survival[1:])


def test_nobody_dies_in_a_stratum_without_events():
    rows = DATA.assign(died=DATA.died & (DATA.site == 7))
    fit = sm.PHReg.from_formula("years ~ age", rows, status="died", strata="site").fit()
    close(values(gi.pdp(fit, rows, "site", grid=[3], times=2)), [1])


def test_a_stratum_that_was_never_seen_is_refused():
    fit = sm.PHReg.from_formula("years ~ age", DATA, status="died", strata="site").fit()
    with pytest.raises(ValueError, match="without the stratum site = 5"):
        gi.pdp(fit, DATA.replace({"site": {3: 5}}), "age", times=2)


def test_strata_are_found_though_rows_were_dropped():
    gappy = DATA.assign(age=DATA.age.mask(DATA.index == 4))

    def survival(rows):
        fit = sm.PHReg(rows.years, rows[["age"]], rows.died, strata=rows.site).fit()
        return values(gi.pdp(fit, rows, "site", times=2))

    close(survival(gappy), survival(gappy.dropna()))


def test_strata_that_cannot_be_found_are_refused():
    fit = sm.PHReg(DATA.years, DATA[["age"]], DATA.died, strata=DATA.site).fit()
    assert len(gi.pdp(fit, DATA, "site", times=2).to_frame()) == 2
    with pytest.raises(ValueError, match=r"as strata.*from_formula"):
        gi.pdp(fit, pd.DataFrame({"age": [0, 1], "site": 3}), "age", times=2)
