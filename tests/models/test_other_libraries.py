"""Libraries that hold pandas back. They are skipped without the `libraries` extra."""

import numpy as np
import pytest
from oracles import matches_loop, simulated
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from geom_ice import ice, pdp

DATA, Y = simulated(200)
X, COUNT = DATA[["a", "b"]], np.random.default_rng(0).poisson(np.exp(Y / 4))
REORDERED = DATA.assign(y=COUNT).iloc[:, ::-1]


def matches(model, predict, data=REORDERED, feature="a", **settings):
    result = ice(model, data, feature, n_grid=6, **settings)
    matches_loop(result, predict, DATA, feature, 1e-8)
    return repr(result)


def test_glum_is_fed_by_name_and_knows_its_link():
    glum = pytest.importorskip("glum")
    model = glum.GeneralizedLinearRegressor(family="poisson", alpha=0.01).fit(DATA, COUNT)
    matches(model, model.predict)
    matches(model, model.predict, REORDERED.astype({"g": str}), "g")
    assert "log of prediction" in matches(model, model.linear_predictor, response="link")
    wrapped = TransformedTargetRegressor(model).fit(DATA, COUNT)
    matches(wrapped, wrapped.predict)


def test_an_ebm_knows_its_link():
    glassbox = pytest.importorskip("interpret.glassbox")
    options = {"outer_bags": 1, "max_rounds": 20, "n_jobs": 1, "interactions": 0}
    model = glassbox.ExplainableBoostingRegressor(objective="poisson_deviance", **options)
    model.fit(DATA, COUNT)
    assert "log of" in matches(model, lambda d: np.log(model.predict(d)), response="link")


def test_pygam_gives_probabilities():
    model = pytest.importorskip("pygam").LogisticGAM().fit(X, Y > 1)
    assert "P(" in matches(model, lambda d: model.predict_proba(d[list(X)]), X)
    with pytest.raises(ValueError, match="columns="):
        pdp(model, REORDERED, "a")


def test_a_cox_model_is_not_called_a_time():
    pytest.importorskip("sksurv")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    times = Surv.from_arrays(np.ones(200, bool), np.exp(Y))
    for model in (
        CoxPHSurvivalAnalysis(),
        make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()),
    ):
        model.fit(X, times)
        words = matches(model, lambda d, model=model: model.predict(d[list(X)]), observed="y")
        assert "log of relative hazard" in words
