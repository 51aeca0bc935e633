"""Functions, and objects that have only `predict`."""

import numpy as np
import pandas as pd
import pytest
from oracles import close, grid_of, matches_loop, simulated, values

from geom_ice import ice, pdp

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


def test_categorical_makes_levels_of_numbers():
    assert len(grid_of(pdp(lambda d: d.k, DATA, "k", n_grid=3, categorical=True))) == 6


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
