"""Slopes and centring."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import (
    BAND,
    close,
    criss_cross,
    curves,
    grid_of,
    polynomial,
    simulated,
    uniform,
    values,
)
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.datasets import engel

import geom_ice as gi

DATA, _ = simulated(60)


def test_derivatives_of_an_additive_model_coincide():
    result = gi.ice(lambda d: d.x1**2 + d.x2, uniform(["x1", "x2"], 100), "x1", derivative=True)
    close(curves(result), np.tile(curves(result)[0], (100, 1)))
    close(curves(result)[0, 5:-5], 2 * grid_of(result)[5:-5], 0.01)


def test_a_falling_curve_never_gets_a_rising_slope():
    slopes = curves(gi.ice(lambda d: -1.0 * (d.b > d.k * 0.7 + 0.2), DATA, "b", derivative=True))
    assert slopes.min() < -1 < slopes.max() < 1e-12


def test_a_flat_pdp_hides_opposite_slopes():
    data = uniform(["x1", "x2", "x3"], 2000)
    assert np.ptp(values(gi.pdp(criss_cross, data, "x2"))) < 0.5
    slopes = curves(gi.ice(criss_cross, data, "x2", derivative=True))
    close(slopes.T, np.tile(np.where(data.x3 >= 0, 5, -5), (50, 1)))
    spread = values(gi.pdp(criss_cross, data, "x2", derivative=True, summary="sd"))
    close(spread, slopes.std(axis=0))


@pytest.mark.parametrize("smooth", [0, 0.05, 0.25, 1])
def test_slope_of_a_line_is_exact_on_any_grid(smooth):
    grid = [-7, -6.99, 0, 0.001, 2, 500]
    result = gi.ice(lambda d: d.a * d.b, DATA, "a", grid=grid, derivative=True, smooth=smooth)
    close(curves(result).T, np.tile(DATA.b, (6, 1)), 1e-8)


def test_a_smooth_model_gets_its_own_slope_and_a_band_around_it():
    data = engel.load_pandas().data
    fit = smf.ols("np.log(foodexp) ~ np.log(income)", data).fit()
    frame = gi.pdp(fit, data, "income", derivative=True, se=True).to_frame()
    elasticity = np.r_[fit.params.iloc[1], fit.conf_int().iloc[1]]
    close(frame[BAND] * frame[["value"]].to_numpy() / elasticity, 1, 1e-4)


@pytest.mark.parametrize(
    "model", [KNeighborsRegressor().fit(DATA[["a", "b"]], DATA.a), lambda d: d.a + (d.a > 0.3)]
)
def test_curves_with_steps_are_smoothed(model):
    default = gi.ice(model, DATA, "a", derivative=True)
    close(curves(default), curves(gi.ice(model, DATA, "a", derivative=True, smooth=0.2)))


def test_slope_of_a_date_is_per_day():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30)})
    close(values(gi.pdp(lambda d: 3 * d.day.dt.day, data, "day", derivative=True)), 3)


@pytest.mark.parametrize(
    ("center", "baseline"),
    [(True, 1), ("first", 1), ("last", 9), (0, 0), (2, 4), (2.5, 6.25)],
)
def test_centring(center, baseline):
    result = gi.ice(polynomial, DATA, "a", grid=[1, 2, 3], center=center)
    close(curves(result), np.outer(DATA.b, np.array([1, 4, 9]) - baseline))


@pytest.mark.parametrize(
    "grid", [{"spacing": "quantile"}, {"spacing": "uniform"}, {"grid": [4, 5]}]
)
def test_the_mean_is_over_the_data_whatever_the_grid(grid):
    data = pd.DataFrame({"x": np.random.default_rng(0).exponential(size=2000)})
    result = gi.pdp(lambda d: d.x.clip(upper=1), data, "x", center="mean", **grid)
    close(values(result)[-1], 1 - data.x.clip(upper=1).mean(), 1e-4)


def test_the_mean_of_levels_counts_each_by_its_weight():
    data = pd.DataFrame({"g": list("aaab"), "w": [1, 1, 1, 2]})
    result = gi.pdp(lambda d: 10.0 * (d.g == "b"), data, "g", center="mean", weights="w")
    close(values(result), [-4, 6])


def test_centring_on_a_level():
    result = gi.pdp(lambda d: d.g.cat.codes * 2.0, DATA, "g", center="q")
    close(values(result), [-2, 0, 2])
