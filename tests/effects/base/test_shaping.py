"""Derivatives, centring and ratios."""

import numpy as np
import pandas as pd
import pytest
from oracles import (
    BAND,
    close,
    criss_cross,
    curves,
    grid_of,
    loop,
    polynomial,
    simulated,
    uniform,
    values,
)
from policies import GLM, POLICIES, bent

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


def test_slope_of_a_date_is_per_day():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30)})
    close(values(gi.pdp(lambda d: 3 * d.day.dt.day, data, "day", derivative=True)), 3)


@pytest.mark.parametrize(
    ("center", "baseline"),
    [(True, 1), ("first", 1), ("last", 9), ("mean", 14 / 3), (0, 0), (2, 4), (2.5, 6.25)],
)
def test_centring(center, baseline):
    result = gi.ice(polynomial, DATA, "a", grid=[1, 2, 3], center=center)
    close(curves(result), np.outer(DATA.b, np.array([1, 4, 9]) - baseline))


def test_centring_on_a_level():
    result = gi.pdp(lambda d: d.g.cat.codes * 2.0, DATA, "g", center="q")
    close(values(result), [-2, 0, 2])


def test_relativities_are_the_exponentiated_coefficients():
    frame = gi.pdp(GLM, POLICIES, "area", ratio=True, se=True, per="years").to_frame()
    names = ["area[T.B]", "area[T.C]"]
    close(frame[BAND][1:], np.exp(np.c_[GLM.params[names], GLM.conf_int().loc[names]]), 1e-7)
    close(frame[BAND][:1], 1)
    moved = gi.pdp(GLM, POLICIES, "age", grid=[40], center=30, ratio=True, se=True, per="years")
    close(
        moved.to_frame()[BAND].iloc[0],
        np.exp(10 * np.r_[GLM.params.age, GLM.conf_int().loc["age"]]),
        1e-7,
    )
    assert "relative to age = 30" in repr(moved)


def test_a_curve_is_divided_by_its_own_value_and_a_mean_by_its_own():
    plain = loop(bent, POLICIES, "age", [20, 50, 70])
    settings = {"grid": [20, 50, 70], "ratio": True}
    close(curves(gi.ice(bent, POLICIES, "age", **settings)), plain / plain[:, :1])
    close(
        values(gi.pdp(bent, POLICIES, "age", center=50, **settings)),
        plain.mean(0) / plain[:, 1].mean(),
    )
    close(
        values(gi.pdp(bent, POLICIES, "age", summary="sd", **settings)),
        (plain / plain[:, :1]).std(0),
    )


def test_each_refit_has_its_own_ratio():
    fits = [lambda d, k=k: k + d.age for k in (0, 10, 80)]
    frame = gi.pdp(fits, POLICIES, "age", grid=[20, 40], ratio=True, se=True, level=0.5).to_frame()
    ratios = [2, 5 / 3, 1.2]
    close(frame[BAND].iloc[1], [np.mean(ratios), *np.quantile(ratios, [0.25, 0.75])])


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (lambda d: d.age - 40, {}, "never negative"),
        (GLM, {"response": "link", "per": "years"}, "means nothing"),
        (bent, {"derivative": True}, "cannot be combined"),
    ],
)
def test_ratios_that_mean_nothing(model, settings, words):
    with pytest.raises(ValueError, match=words):
        gi.pdp(model, POLICIES, "age", ratio=True, **settings)
