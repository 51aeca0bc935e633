"""Partial dependence, against scikit-learn, R's iml and closed forms."""

import numpy as np
import pandas as pd
import pytest
from oracles import (
    COMPLETE,
    Recorder,
    close,
    loop,
    peak_megabytes,
    polynomial,
    reference,
    reference_model,
    simulated,
    uniform,
    values,
)
from sklearn.inspection import partial_dependence

import geom_ice as gi
from geom_ice.data import titanic

INPUTS = titanic.drop(columns="survived")
DATA, _ = simulated(60)
MANY_ROWS = uniform(["x", "z"], 4_000).assign(group=np.arange(4_000) % 400)


def test_pair_equals_scikit_learn(forest):
    grid = {"age": [5.0, 30.0, 60.0], "fare": [8.0, 80.0]}
    brute = partial_dependence(forest, INPUTS, list(grid), custom_values=grid, method="brute")
    frame = gi.pdp2d(forest, titanic, ("age", "fare"), grid=grid).to_frame()
    close(frame.pivot(index="value", columns="value2", values="prediction"), brute["average"][0])


def test_pdp_equals_iml():
    grid, expected = reference("pdp_age").to_numpy().T
    close(values(gi.pdp(reference_model, COMPLETE, "age", grid=grid)), expected)


@pytest.mark.parametrize(
    ("summary", "function"),
    [("mean", np.mean), ("median", np.median), ("sd", np.std), (max, np.max)],
)
def test_summaries_come_after_centring(summary, function):
    raw = loop(polynomial, DATA, "a", [0, 1, 2])
    result = gi.pdp(polynomial, DATA, "a", grid=[0, 1, 2], center="last", summary=summary)
    close(values(result), function(raw - raw[:, -1:], axis=0))


def test_groups_and_weights():
    frame = gi.pdp(polynomial, DATA, "a", grid=[0, 2], by="g", weights="b").to_frame()
    assert frame.g.unique().tolist() == list("rqp")
    for level, rows in DATA.groupby("g", observed=True):
        expected = np.average(loop(polynomial, rows, "a", [0, 2]), axis=0, weights=rows.b)
        close(frame[frame.g == level].prediction, expected)


@pytest.mark.parametrize("statistic, options", [(gi.ale, {}), (gi.pdp, {"summary": "median"})])
def test_many_groups_take_few_calls(statistic, options):
    model = Recorder(lambda d: d.x * (1 + d.group % 3))
    frame = statistic(model, MANY_ROWS, "x", by="group", **options).to_frame().dropna()
    assert len(model.frames) < 60
    for group, curve in frame.groupby("group"):
        close(np.diff(curve.prediction) / np.diff(curve.value), 1 + group % 3, 1e-8)


def test_fading_many_levels():
    data = MANY_ROWS.assign(group=pd.Categorical(MANY_ROWS.group))
    gi.pdp(lambda d: d.x, data, "x", fade=True)
    assert peak_megabytes(lambda: gi.pdp(lambda d: d.x, data, "group", fade=True)) < 80


@pytest.mark.parametrize(("setting", "word"), [("derivative", "slope"), ("center", "change")])
def test_a_printed_result_does_not_call_shaped_curves_predictions(setting, word):
    result = gi.pdp(lambda d: d.x, pd.DataFrame({"x": np.arange(20.0)}), "x", **{setting: True})
    assert f"the {word} of the rows' predictions" in repr(result)
