"""M-plots: the mean prediction in each bin."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import close, grid_of, simulated, values
from policies import FORMULA, GLM, LOGGED, POISSON, POLICIES, RATES, SUMS
from sklearn.linear_model import LogisticRegression

import geom_ice as gi

DATA, Y = simulated(400)


def model(d):
    return d.a**2 * d.b + d.k * (d.g == "p")


def test_mplot_is_the_mean_of_each_bin():
    data = DATA.assign(y=Y.where(DATA.index > 9), predicted=model(DATA))
    edges = grid_of(gi.ale(model, data, "a", n_bins=5))
    for feature, bins in (
        ("a", pd.cut(data.a, edges, include_lowest=True)),
        ("g", "g"),
        ("k", "k"),
    ):
        frame = gi.mplot(model, data, feature, n_bins=5 if feature == "a" else None, observed="y")
        groups = data.dropna(subset="y").groupby(bins, observed=True)
        close(frame.to_frame()[["prediction", "observed"]], groups[["predicted", "y"]].mean())
        close(values(frame, "n"), groups.size())


def test_mplot_observes_the_class_that_is_drawn():
    data = DATA.assign(fate=np.where(Y > 1, "dead", "alive"))
    fitted = LogisticRegression().fit(data[["a", "k"]], data.fate)
    result = gi.mplot(fitted, data, "k", observed="fate", output="alive")
    close(values(result, "observed"), (Y <= 1).groupby(data.k).mean())
    with pytest.raises(ValueError, match="scale of log-odds"):
        gi.mplot(fitted, data, "k", observed="fate", response="link")


def test_an_mplot_has_a_bin_for_missing_numbers():
    data = pd.DataFrame({"x": [1, 2, np.nan, np.nan], "z": [1, 2, 3, 5]})
    result = gi.mplot(lambda d: d.z, data, "x", missing=True)
    close(result.to_frame()[["value", "prediction", "n"]], [[1, 1, 1], [2, 2, 1], [np.nan, 4, 2]])


@pytest.mark.parametrize(
    "model",
    [
        GLM,
        gi.as_model(GLM, exposure="years"),
        smf.glm(FORMULA, LOGGED, family=POISSON, offset=LOGGED.log_years).fit(),
        gi.as_model(
            smf.poisson(FORMULA, LOGGED, offset=LOGGED.log_years).fit(disp=0), offset="log_years"
        ),
        smf.glm(
            FORMULA.replace("claims", "I(claims / years)"),
            POLICIES,
            family=POISSON,
            var_weights=POLICIES.years,
        ).fit(),
        lambda d: GLM.predict(d, exposure=1),
    ],
)
def test_a_calibrated_model_meets_the_observed_rates(model):
    frame = gi.mplot(model, LOGGED, "area", **RATES).to_frame()
    close(frame.observed, SUMS.claims / SUMS.years)
    close(frame.prediction, frame.observed, 1e-6)


def test_refusals():
    other = smf.glm(FORMULA, LOGGED, family=POISSON, offset=LOGGED.unused).fit()
    logit = smf.logit("I(1 * (claims > 0)) ~ age", POLICIES).fit(disp=0)
    for model, data, settings, words in [
        (GLM, POLICIES, RATES | {"exposure": 2}, "Leave out exposure="),
        (GLM, POLICIES.assign(years=POLICIES.years.round()), RATES, "no 'years'"),
        (GLM, POLICIES.assign(years=-1), RATES, "per='years' must be finite"),
        (GLM, POLICIES, {"per": "years", "se": True}, "need observed="),
        (other, POLICIES, RATES, "fitted with an offset"),
        (logit, POLICIES, RATES, "predicts classes"),
    ]:
        with pytest.raises(ValueError, match=words):
            gi.mplot(model, data, "age", **settings)
    with pytest.raises(ValueError, match="need observed="):
        gi.observed_mean(POLICIES, "age")
