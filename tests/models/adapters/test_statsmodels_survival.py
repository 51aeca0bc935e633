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

    def survival(d):
        options = {"exog": d, "strata": strata and d[strata], "pred_type": "surv"}
        return np.transpose(
            [fit.predict(np.full(len(d), t), **options).predicted_values for t in TIMES]
        )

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


def test_strata_are_found_though_rows_were_dropped():
    gappy = DATA.assign(age=DATA.age.mask(DATA.index == 4))

    def survival(rows):
        fit = sm.PHReg(rows.years, rows[["age"]], rows.died, strata=rows.site).fit()
        return values(gi.pdp(fit, rows, "site", times=2))

    close(survival(gappy), survival(gappy.dropna()))


def test_strata_that_cannot_be_found_are_refused():
    fit = sm.PHReg(DATA.years, DATA[["age"]], DATA.died, strata=DATA.site).fit()
    assert len(gi.pdp(fit, DATA, "site", times=2).to_frame()) == 2
    with pytest.raises(ValueError, match="which column it was given as strata"):
        gi.pdp(fit, pd.DataFrame({"age": [0, 1], "site": 3}), "age", times=2)
