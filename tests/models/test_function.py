"""Functions, and objects that have only `predict`."""

import numpy as np
import pandas as pd
import pytest
from oracles import close, grid_of, matches_loop, simulated, values

from geom_ice import contrast, ice, pdp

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


class ByPosition:
    """Takes any frame of two columns as its design, as linearmodels' results do."""

    def predict(self, frame):
        return frame.to_numpy() @ [1, 10]


def test_an_object_that_reads_by_position_needs_columns():
    rows = DATA[["b", "a"]]
    with pytest.raises(ValueError, match=r"change places.*columns="):
        pdp(ByPosition(), rows, "a")
    matches_loop(
        ice(ByPosition(), rows, "a", columns=["a", "b"]), lambda d: d.a + 10 * d.b, rows, "a"
    )


def test_a_classifier_that_reads_by_position_needs_columns():
    class Classifier:
        def predict_proba(self, frame):
            return 1 / (1 + np.exp(frame.to_numpy() @ [1, 2]))

    with pytest.raises(ValueError, match="change places"):
        pdp(Classifier(), DATA[["b", "a"]], "a")


def test_a_function_may_read_by_position():
    rows = DATA[["b", "a"]]
    for function in (lambda d: d.to_numpy() @ [1, 10], ByPosition().predict):
        matches_loop(ice(function, rows, "a"), lambda d: d.b + 10 * d.a, rows, "a")


def test_an_object_may_insist_on_its_order():
    class Strict(ByPosition):
        def predict(self, frame):
            assert list(frame) == ["a", "b"]
            return super().predict(frame)

    rows = DATA[["a", "b"]]
    matches_loop(ice(Strict(), rows, "a"), lambda d: d.a + 10 * d.b, rows, "a")


def test_a_contrast_finds_a_label_that_occurs_only_at_one_side():
    def decide(d):
        return np.select([d.a + d.k > 50, d.a > 0], ["reject", "review"], "accept")

    frame = pdp(contrast(decide, "a", 48.0, -1.0), DATA, "k", grid=[0, 5]).to_frame()
    close(frame.query("output == 'reject'").prediction, [0, 1])
