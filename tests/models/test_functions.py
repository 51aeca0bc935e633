"""Functions, plain objects, and models made from other models."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from oracles import close, curves, grid_of, loop, matches_loop, simulated, values
from sklearn.linear_model import LinearRegression, LogisticRegression

from geom_ice import ale, difference, ice, pdp, rank_features

DATA, Y = simulated(90)


def test_an_object_with_predict():
    class Own:
        def predict(self, frame):
            return (frame.a * frame.b).to_numpy()[:, None]

    matches_loop(ice(Own(), DATA, "a"), lambda d: d.a * d.b, DATA, "a")


def test_named_outputs():
    def both(d):
        return pd.DataFrame({"low": d.a - 1, "high": d.a + 1})

    frame = pdp(both, DATA, "a", grid=[0]).to_frame()
    assert dict(zip(frame.output, frame.prediction, strict=True)) == {"low": -1, "high": 1}


def test_labels():
    result = pdp(lambda d: np.where(d.a > d.k, "up", "down"), DATA, "a", grid=[2.5])
    close(values(result), [(DATA.k < 2.5).mean()])


def test_columns_limit_what_a_function_is_sent():
    close(values(pdp(lambda d: d.iloc[:, 0], DATA, "b", columns=["b", "a"], grid=[7])), [7])


def test_linked_columns_move_with_the_feature():
    data = DATA.assign(a2=DATA.a**2)
    model = LinearRegression().fit(data[["a2", "b"]], 3 * data.a2)
    result = pdp(model, data, "a", linked={"a2": lambda d: d.a**2}, grid=[-2, 1])
    close(values(result), [12, 3])
    with pytest.raises(ValueError, match="does not take 'k'"):
        pdp(model, data, "k", linked={"a2": lambda d: d.a**2})


@pytest.mark.parametrize("statistic", [pdp, ale])
def test_dummies_include_the_dropped_level(statistic):
    coded = pd.get_dummies(DATA, drop_first=True)
    model = LinearRegression().fit(coded, 2 * coded.g_q + 5 * coded.g_p)
    result = statistic(model, coded.assign(g=DATA.g), "g", dummies=["g_q", "g_p"], center="r")
    found = pd.Series(values(result), grid_of(result).tolist())
    close(found[list("rqp")], [0, 2, 5])
    ranks = rank_features(model, coded, dummies={"g": ["g_q", "g_p"]})
    assert ranks.feature[0] == "g"


def test_categorical_makes_levels_of_numbers():
    assert len(grid_of(pdp(lambda d: d.k, DATA, "k", n_grid=3, categorical=True))) == 6


def test_difference_matches_classes_by_label():
    first = LogisticRegression().fit(DATA[["a", "b"]], Y > 1)
    second = LogisticRegression().fit(DATA[["k", "a"]], Y > 1)

    def gap(d):
        return (first.predict_proba(d[["a", "b"]]) - second.predict_proba(d[["k", "a"]]))[:, 1]

    result = ice(difference(first, second), DATA, "a")
    close(curves(result), loop(gap, DATA, "a", grid_of(result)))
    close(difference(first, second).predict(DATA), gap(DATA))
    assert "difference in P(class = True)" in repr(result)


def test_no_unused_library_is_imported():
    code = """
import sys, plotnine
before = set(sys.modules)
import geom_ice
geom_ice.pdp(lambda d: d.age.fillna(0), geom_ice.data.titanic, "age")
print(*{name.split(".")[0] for name in set(sys.modules) - before})
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "geom_ice" in loaded
    heavy = {"xgboost", "lightgbm", "catboost", "statsmodels", "sklearn", "numba", "polars"}
    assert not heavy & set(loaded)


def test_difference_of_a_classifier_and_a_function():
    fitted = LogisticRegression().fit(DATA[["a"]], Y > 1)
    gap = pdp(difference(fitted, lambda d: 0 * d.a + 0.25), DATA, "a")
    close(values(gap), values(pdp(fitted, DATA, "a")) - 0.25)
    with pytest.raises(ValueError, match="like outputs"):
        pdp(difference(fitted, LogisticRegression().fit(DATA[["a"]], DATA.g)), DATA, "a")


@pytest.mark.parametrize(
    "function",
    [
        lambda d: pd.concat([rows.a * rows.b for _, rows in d.groupby("g", observed=True)]),
        lambda d: pd.concat({k: rows.a * rows.b for k, rows in d.groupby("k")}),
        lambda d: d.sort_values("b").eval("a * b").to_frame(),
        lambda d: (d.a * d.b).set_axis(d.k),
    ],
)
def test_a_result_is_aligned_on_its_index(function):
    data = DATA.set_axis(DATA.index[::-1])
    matches_loop(ice(function, data, "a"), lambda d: d.a * d.b, data, "a")


def test_a_label_that_occurs_only_on_the_grid():
    def decide(d):
        return np.select([d.a + d.k > 50, d.a > 0], ["reject", "review"], "accept")

    frame = pdp(decide, DATA, "a", grid=[-1, 48]).to_frame().query("output == 'reject'")
    close(frame.prediction, [0, (DATA.k > 2).mean()])
