"""Confidence bands, by the delta method and from refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from oracles import close, grid_of, loop, simulated, values
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from geom_ice import ale, bootstrap, pdp

X, Y = simulated(300)
DATA = X.assign(y=Y, sold=(Y + np.random.default_rng(1).logistic(size=300) > 1) * 1)


def band(result):
    return result.to_frame()[["lower", "upper"]].to_numpy()


@pytest.mark.parametrize("weights", [None, "b"])
@pytest.mark.parametrize(
    "model",
    [
        smf.logit("sold ~ a * g + b", DATA),
        smf.glm("k ~ a + g", DATA, family=sm.families.Poisson()),
    ],
    ids=["Logit", "GLM"],
)
def test_equals_the_averaged_get_prediction(model, weights):
    result, grid = model.fit(disp=0), [-1, 0, 2]
    shares = None if weights is None else (DATA.b / DATA.b.mean()).to_numpy()
    expected = [
        result.get_prediction(DATA.assign(a=value), which="mean", average=True, agg_weights=shares)
        .conf_int(alpha=0.1)
        .ravel()
        for value in grid
    ]
    found = pdp(result, DATA, "a", grid=grid, se=True, level=0.9, weights=weights)
    close(band(found), expected, 1e-7)


@pytest.mark.parametrize("statistic", [pdp, ale])
def test_centred_and_derivative_bands_follow_the_coefficient(statistic):
    result = smf.ols("y ~ a + b + g", DATA).fit()
    interval = result.conf_int().loc["a"].to_numpy()
    centred = statistic(result, DATA, "a", center=True, se=True)
    close(band(centred), np.outer(grid_of(centred) - grid_of(centred)[0], interval), 1e-7)
    close(band(statistic(result, DATA, "a", derivative=True, se=True)) - interval, 0, 1e-7)


def test_covers_the_truth():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"const": 1.0, "x": random.normal(size=400), "z": random.normal(size=400)})

    def chance(d):
        return expit(0.8 * d.x - d.z - 0.3)

    truth, covered = loop(chance, data, "x", [-1, 0, 1]).mean(axis=0), []
    for _ in range(1000):
        result = sm.Logit(random.binomial(1, chance(data)), data).fit(disp=0)
        lower, upper = band(pdp(result, data, "x", grid=[-1, 0, 1], se=True)).T
        covered.append((lower < truth) & (truth < upper))
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize("statistic", [pdp, ale])
def test_refits_give_percentiles(statistic):
    model = LinearRegression()
    refits = bootstrap(model, X[["a", "b"]], Y, n=12)
    assert not hasattr(model, "coef_")
    each = [values(statistic(refit, X, "a")) for refit in refits]
    result = statistic(refits, X, "a", se=True, level=0.8)
    close(band(result), np.quantile(each, [0.1, 0.9], axis=0).T)
    close(values(result), np.mean(each, axis=0))
    assert np.diff(band(result)).min() > 0


def test_refits_keep_a_rare_class():
    refits = bootstrap(LogisticRegression(), X[["a"]], np.arange(300) == 0, n=10)
    assert all(len(refit.classes_) == 2 for refit in refits)


def test_clustered_errors_have_their_own_degrees_of_freedom():
    result = smf.ols("y ~ a", DATA).fit(cov_type="cluster", cov_kwds={"groups": DATA.k}, use_t=True)
    close(
        band(pdp(result, DATA, "a", grid=[1], center=0, se=True))[0],
        result.conf_int().loc["a"],
        1e-7,
    )
