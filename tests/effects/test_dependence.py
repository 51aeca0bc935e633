"""ICE and PDP against scikit-learn, R's iml and closed forms."""

import numpy as np
import pandas as pd
import pytest
from oracles import (
    COMPLETE,
    close,
    criss_cross,
    curves,
    grid_of,
    loop,
    reference,
    reference_model,
    simulated,
    uniform,
    values,
)
from sklearn.inspection import partial_dependence

from geom_ice import ice, pdp, pdp2d
from geom_ice.data import titanic

INPUTS = titanic.drop(columns="survived")
DATA, _ = simulated(60)


def model(d):
    return d.a**2 * d.b + d.k


@pytest.mark.parametrize("feature", ["age", "fare", "sex"])
def test_ice_and_pdp_equal_scikit_learn(forest, feature):
    result = ice(forest, titanic, feature, n_grid=12)
    grid = {feature: grid_of(result).to_numpy()}
    brute = partial_dependence(
        forest, INPUTS, [feature], custom_values=grid, method="brute", kind="both"
    )
    close(curves(result), brute["individual"][0])
    close(values(pdp(forest, titanic, feature, n_grid=12)), brute["average"][0])


def test_pair_equals_scikit_learn(forest):
    grid = {"age": [5.0, 30.0, 60.0], "fare": [8.0, 80.0]}
    brute = partial_dependence(forest, INPUTS, list(grid), custom_values=grid, method="brute")
    frame = pdp2d(forest, titanic, ("age", "fare"), grid=grid).to_frame()
    close(frame.pivot(index="value", columns="value2", values="prediction"), brute["average"][0])


def test_pdp_equals_iml():
    grid, expected = reference("pdp_age").to_numpy().T
    close(values(pdp(reference_model, COMPLETE, "age", grid=grid)), expected)


def test_derivatives_of_an_additive_model_coincide():
    result = ice(lambda d: d.x1**2 + d.x2, uniform(["x1", "x2"], 100), "x1", derivative=True)
    close(curves(result), np.tile(curves(result)[0], (100, 1)))
    close(curves(result)[0, 5:-5], 2 * grid_of(result)[5:-5], 0.01)


def test_a_falling_curve_never_gets_a_rising_slope():
    slopes = curves(ice(lambda d: -1.0 * (d.b > d.k * 0.7 + 0.2), DATA, "b", derivative=True))
    assert slopes.min() < -1 < slopes.max() < 1e-12


def test_a_flat_pdp_hides_opposite_slopes():
    data = uniform(["x1", "x2", "x3"], 2000)
    assert np.ptp(values(pdp(criss_cross, data, "x2"))) < 0.5
    slopes = curves(ice(criss_cross, data, "x2", derivative=True))
    close(slopes.T, np.tile(np.where(data.x3 >= 0, 5, -5), (50, 1)))
    spread = values(pdp(criss_cross, data, "x2", derivative=True, summary="sd"))
    close(spread, slopes.std(axis=0))


@pytest.mark.parametrize("smooth", [0, 0.05, 0.25, 1])
def test_slope_of_a_line_is_exact_on_any_grid(smooth):
    grid = [-7, -6.99, 0, 0.001, 2, 500]
    result = ice(lambda d: d.a * d.b, DATA, "a", grid=grid, derivative=True, smooth=smooth)
    close(curves(result).T, np.tile(DATA.b, (6, 1)), 1e-8)


def test_slope_of_a_date_is_per_day():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30)})
    close(values(pdp(lambda d: 3 * d.day.dt.day, data, "day", derivative=True)), 3)


@pytest.mark.parametrize(
    ("center", "baseline"),
    [(True, 1), ("first", 1), ("last", 9), ("mean", 14 / 3), (0, 0), (2, 4), (2.5, 6.25)],
)
def test_centring(center, baseline):
    result = ice(model, DATA, "a", grid=[1, 2, 3], center=center)
    close(curves(result), np.outer(DATA.b, np.array([1, 4, 9]) - baseline))


def test_centring_on_a_level():
    result = pdp(lambda d: d.g.cat.codes * 2.0, DATA, "g", center="q")
    close(values(result), [-2, 0, 2])


@pytest.mark.parametrize(
    ("summary", "function"),
    [("mean", np.mean), ("median", np.median), ("sd", np.std), (max, np.max)],
)
def test_summaries_come_after_centring(summary, function):
    raw = loop(model, DATA, "a", [0, 1, 2])
    result = pdp(model, DATA, "a", grid=[0, 1, 2], center="last", summary=summary)
    close(values(result), function(raw - raw[:, -1:], axis=0))


def test_groups_and_weights():
    frame = pdp(model, DATA, "a", grid=[0, 2], by="g", weights="b").to_frame()
    assert frame.g.unique().tolist() == list("rqp")
    for level, rows in DATA.groupby("g", observed=True):
        expected = np.average(loop(model, rows, "a", [0, 2]), axis=0, weights=rows.b)
        close(frame[frame.g == level].prediction, expected)


def test_several_models_and_features():
    frame = pdp({"one": model, "two": lambda d: 2 * model(d)}, DATA, ["a", "k"]).to_frame()
    one, two = (frame[frame.model == name] for name in ("one", "two"))
    close(two.prediction, 2 * one.prediction)
    close(one[one.feature == "k"].prediction, loop(model, DATA, "k", range(6)).mean(axis=0))


def test_sample_is_seeded():
    first, again, other = (
        set(values(ice(model, DATA, "a", sample=9, **seed), "row"))
        for seed in ({}, {}, {"random_state": 1})
    )
    assert len(first) == 9
    assert first == again != other


def test_result_describes_itself(forest):
    result = ice(forest, titanic, "age", n_grid=5, observed="survived", sample=40)
    assert list(result.to_frame()) == ["model", "output", "feature", "row", "value", "prediction"]
    assert "ICE of P(survived = 1) over 'age'" in repr(result)
    found = result.diagnostics
    assert (found.rows, found.grid, found.path, found.left_out) == (40, 5, "general", 0)


def test_writing_to_the_frame_leaves_the_result():
    result = pdp(model, DATA, "a", fade=True)
    before, frame = result.to_frame().copy(), result.to_frame()
    frame.loc[:, ["value", "prediction", "support", "n"]] = 0
    pd.testing.assert_frame_equal(result.to_frame(), before)


def test_rows_without_weight():
    data = DATA[:3].assign(w=[1, 0, 0])
    result = pdp(model, data, "a", weights="w")
    close(values(result), loop(model, data[:1], "a", sorted(data.a))[0])
    with pytest.raises(ValueError, match="sample has a weight of 0"):
        pdp(model, DATA.assign(w=1 * (DATA.index == 0)), "a", weights="w", sample=2)
