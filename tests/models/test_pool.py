import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from oracles import BAND, close
from scipy import stats
from statsmodels.imputation.mice import MICE, MICEData

import geom_ice as gi

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(80, 2)), columns=["x", "z"])
DATA["y"] = DATA.x + DATA.z + RANDOM.normal(size=80)
DATA["hit"] = 1 * (DATA.y > 0)
COMPLETED = [DATA.assign(z=DATA.z.where(DATA.index > 25, RANDOM.normal(size=80))) for _ in range(5)]
FITS = [smf.ols("y ~ x + z", rows).fit() for rows in COMPLETED]


def by_hand(estimates, variances, freedom):
    m, mean = len(estimates), np.mean(estimates)
    added = (1 + 1 / m) * np.var(estimates, ddof=1)
    total = np.mean(variances) + added
    degrees = (m - 1) * (total / added) ** 2
    if np.isfinite(freedom):
        observed = (freedom + 1) / (freedom + 3) * freedom * (1 - added / total)
        degrees = degrees * observed / (degrees + observed)
    return mean + np.array([0, -1, 1]) * stats.t.ppf(0.975, degrees) * np.sqrt(total)


def test_the_band_follows_rubins_rules():
    table = gi.pdp(gi.pool(FITS), DATA, "z", grid=[2.0], se=True).to_frame()
    row = np.array([1, DATA.x.mean(), 2])
    variances = [row @ fit.cov_params() @ row for fit in FITS]
    close(table[BAND].iloc[0], by_hand([row @ fit.params for fit in FITS], variances, 77), 1e-6)
    assert table.model[0] == "OLS, 5 imputations pooled"


def test_odds_ratios_are_pooled_on_the_log_scale():
    fits = [smf.logit("hit ~ x + z", rows).fit(disp=False) for rows in COMPLETED]
    settings = {"grid": [0, 1], "ratio": True, "response": "link"}
    table = gi.pdp(gi.pool(fits), DATA, "z", se=True, **settings).to_frame()
    logs = by_hand([fit.params.z for fit in fits], [fit.bse.z**2 for fit in fits], np.inf)
    close(table[BAND], [[1, 1, 1], np.exp(logs)], 1e-6)
    close(gi.pdp(gi.pool(fits), DATA, "z", **settings).to_frame().prediction, table.prediction)


def test_inside_a_contrast():
    result = gi.pdp(
        gi.contrast(gi.as_model(gi.pool(FITS)), "z", 1, 0), DATA, "x", grid=[0], se=True
    )
    expected = by_hand([fit.params.z for fit in FITS], [fit.bse.z**2 for fit in FITS], 77)
    close(result.to_frame()[BAND].iloc[0], expected, 1e-6)
    assert "95% confidence" in repr(result)


@pytest.mark.filterwarnings("ignore")
def test_a_result_of_mice():
    data = DATA[["x", "z", "y"]].assign(z=DATA.z.where(DATA.index > 25))
    result = MICE("y ~ x + z", sm.OLS, MICEData(data)).fit(1, 3)
    table = gi.pdp(gi.pool(result), data, "z", grid=[0, 1], center=0).to_frame()
    close(table.prediction[1], np.asarray(result.params)[2])


@pytest.mark.parametrize("fits", [FITS[0], FITS[:1], {"a": FITS[0], "b": FITS[1]}])
def test_it_needs_several_fits(fits):
    with pytest.raises(ValueError, match="two or more fits"):
        gi.pool(fits)
