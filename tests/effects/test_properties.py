"""Invariants, on seeded random data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import close, curves, simulated, values
from sklearn.ensemble import HistGradientBoostingRegressor

from geom_ice import ale, ale2d, h_statistic, ice, mplot, pdp, pdp2d, rank_features

STATISTICS = {
    "pdp": lambda *args, **settings: values(pdp(*args, ["a", "k", "g"], n_grid=9, **settings)),
    "median": lambda *args, **settings: values(pdp(*args, "b", summary="median", **settings)),
    "sd": lambda *args, **settings: values(pdp(*args, "a", summary="sd", center=True, **settings)),
    "pair": lambda *args, **settings: values(pdp2d(*args, ("a", "g"), n_grid=5, **settings)),
    "ale": lambda *args, **settings: values(ale(*args, ["a", "k"], **settings)),
    "ale2d": lambda *args, **settings: values(ale2d(*args, ("a", "b"), n_bins=3, **settings)),
    "mplot": lambda *args, **settings: values(mplot(*args, ["a", "g"], **settings)),
    "rank": lambda *args, **settings: rank_features(*args, n_grid=9, **settings).importance,
    "h": lambda *args, **settings: h_statistic(*args, ["a", "g"], **settings).strength,
}
each_statistic = pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)


@pytest.fixture(scope="module", params=range(3))
def case(request):
    data, target = simulated(80, request.param)
    model = HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=4).fit(data, target)
    return model, data, np.random.default_rng(request.param)


@pytest.mark.sweep(quick=9)
@each_statistic
def test_order_index_and_extra_columns_change_nothing(case, statistic):
    model, data, random = case
    messy = data.iloc[random.permutation(80), random.permutation(4)].assign(id=range(80), note="")
    messy.index = random.integers(0, 9, 80)
    close(statistic(model, messy), statistic(model, data))


@pytest.mark.sweep(quick=9)
@each_statistic
def test_integer_weights_equal_repeated_rows(case, statistic):
    model, data, random = case
    data = data.assign(w=random.integers(0, 4, 80))
    close(
        statistic(model, data, weights="w"), statistic(model, data.loc[data.index.repeat(data.w)])
    )


@pytest.mark.sweep(quick=9)
@each_statistic
def test_the_frame_and_the_model_are_untouched(case, statistic, shortcuts):
    model, data, _ = case
    frame, stored = data.copy(), pickle.dumps(model)
    statistic(model, data)
    pd.testing.assert_frame_equal(data, frame)
    assert pickle.dumps(model) == stored


@pytest.mark.parametrize(
    "settings", [{}, {"center": "mean"}, {"center": 0.3}, {"derivative": True}]
)
def test_the_pdp_is_the_mean_of_ice(case, settings):
    model, data, _ = case
    mean = curves(ice(model, data, "a", **settings)).mean(axis=0)
    close(values(pdp(model, data, "a", **settings)), mean)
