"""ICE curves, against scikit-learn, and the limit on their size."""

import numpy as np
import pytest
from oracles import Recorder, close, curves, grid_of, uniform, values
from sklearn.inspection import partial_dependence

import geom_ice as gi
from geom_ice.data import titanic

INPUTS = titanic.drop(columns="survived")
MANY_ROWS = uniform(["x", "z"], 4_000).assign(group=np.arange(4_000) % 400)


@pytest.mark.parametrize("feature", ["age", "fare", "sex"])
def test_ice_and_pdp_equal_scikit_learn(forest, feature):
    result = gi.ice(forest, titanic, feature, n_grid=12)
    grid = {feature: grid_of(result).to_numpy()}
    brute = partial_dependence(
        forest, INPUTS, [feature], custom_values=grid, method="brute", kind="both"
    )
    close(curves(result), brute["individual"][0])
    close(values(gi.pdp(forest, titanic, feature, n_grid=12)), brute["average"][0])


def test_the_limit_counts_every_feature_before_any_work(monkeypatch):
    monkeypatch.setattr("geom_ice.engine.curves.MAX_CURVE_VALUES", 300_000)
    model = Recorder(lambda d: d.x * d.z)
    with pytest.raises(ValueError, match=r"400,000 values.*fewer features"):
        gi.ice(model, MANY_ROWS, ["x", "z"])
    assert max(map(len, model.frames)) < 1_000
    assert len(values(gi.ice(model, MANY_ROWS, "x"))) == 200_000
