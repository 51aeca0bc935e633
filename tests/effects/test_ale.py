"""Accumulated local effects, against R's iml and the definition."""

import numpy as np
import pandas as pd
import pytest
from drawing import Drawn
from oracles import (
    COMPLETE,
    close,
    grid_of,
    peak_megabytes,
    reference,
    reference_model,
    simulated,
    uniform,
    values,
)
from plotnine import ggplot
from sklearn.linear_model import LogisticRegression

import geom_ice as gi

DATA, Y = simulated(400)
MANY_ROWS = uniform(["x", "z"], 4_000).assign(group=np.arange(4_000) % 400)


def model(d):
    return d.a**2 * d.b + d.k * (d.g == "p")


def by_definition(predict, data, feature, edges):
    steps, counts = [0], []
    for i in range(1, len(edges)):
        above = data[feature] >= edges[0] if i == 1 else data[feature] > edges[i - 1]
        rows = data[above & (data[feature] <= edges[i])]
        upper, lower = (predict(rows.assign(**{feature: edges[j]})) for j in (i, i - 1))
        steps.append((upper - lower).mean())
        counts.append(len(rows))
    running = np.cumsum(steps)
    return running - np.average((running[1:] + running[:-1]) / 2, weights=counts)


def test_numeric_equals_iml():
    frame = gi.ale(reference_model, COMPLETE, "age").to_frame()
    close(frame[["value", "prediction"]], reference("ale_age"), 1e-9)


def test_categorical_equals_iml():
    result, expected = gi.ale(reference_model, COMPLETE, "embarked"), reference("ale_embarked")
    way = 1 if grid_of(result)[0] == expected.value[0] else -1
    assert grid_of(result).tolist()[::way] == expected.value.tolist()
    close(values(result)[::way], expected.ale, 1e-9)


def test_pair_equals_iml():
    frame = gi.ale2d(reference_model, COMPLETE, ("age", "fare"), n_bins=5).to_frame()
    expected = reference("ale_age_fare").sort_values(["value", "value2"])
    close(frame[["value", "value2", "prediction"]], expected, 1e-9)


def test_heavy_ties_and_missing_values():
    data = DATA.assign(a=DATA.a.clip(0.5).where(DATA.index >= 80))
    result = gi.ale(model, data, "a")
    edges = grid_of(result)
    assert len(edges) == 20
    close(values(result), by_definition(model, data, "a", edges))
    assert (result.diagnostics.left_out, values(result, "n").sum()) == (80, 320)


def test_levels_keep_a_declared_order_and_drop_unused_ones():
    data = DATA.assign(g=pd.Categorical(DATA.g, list("qzpr"), ordered=True))
    result = gi.ale(lambda d: 3.0 * (d.g == "p"), data, "g")
    assert grid_of(result).tolist() == list("qpr")
    close(values(result), np.array([0, 3, 0]) - 3 * (DATA.g == "p").mean())


def test_levels_without_an_order_go_by_likeness():
    data = DATA.assign(g=pd.cut(DATA.a + DATA.b / 2, 4, labels=list("cadb")).astype(str))
    assert "".join(grid_of(gi.ale(model, data, "g"))) in ("cadb", "bdac")


def test_dates():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=31)})
    result = gi.ale(lambda d: 2 * d.day.dt.day, data, "day", center=True)
    close(values(result), 2 * grid_of(result).dt.day - 2)


def test_groups_add_mean_and_classes():
    frame = gi.ale(lambda d: d.b * d.g.cat.codes, DATA, "b", by="g", derivative=True).to_frame()
    close(frame.prediction, frame.g.cat.codes, 1e-9)
    shift = values(gi.ale(model, DATA, "a", add_mean=True)) - values(gi.ale(model, DATA, "a"))
    close(shift, model(DATA).mean())
    three = LogisticRegression().fit(DATA[["a", "b"]], pd.qcut(Y, 3, labels=False))
    close(gi.ale(three, DATA, "a").to_frame().groupby("value").prediction.sum(), 0)


def test_a_group_crosses_its_empty_bins_as_the_model_does():
    data = DATA.assign(outer=(DATA.b - 2).abs() > 1, k=pd.cut(DATA.b, 6, labels=False))
    for feature in ("b", "k"):
        result = gi.ale(
            lambda d: (d.b > 2) + (d.k > 2) * 1,
            data,
            feature,
            by="outer",
            categorical=feature == "k",
        )
        close(result.to_frame().groupby("outer").prediction.agg(np.ptp), [1, 1])


@pytest.mark.parametrize("pair", [("a", "b"), ("a", "g"), ("g", "b"), ("g", "h")])
def test_a_pair_shows_the_interaction_alone(pair):
    data = DATA.assign(h=DATA.k > 2)

    def parts(d):
        numbers = d.assign(g=d.g.cat.codes)
        return [numbers[name].astype(float) for name in pair]

    def both(d):
        return np.exp(parts(d)[0]) + parts(d)[1] + parts(d)[0] * parts(d)[1]

    close(values(gi.ale2d(lambda d: sum(parts(d)), data, pair)), 0)
    alone = values(gi.ale2d(lambda d: parts(d)[0] * parts(d)[1], data, pair))
    close(values(gi.ale2d(both, data, pair)), alone)
    assert np.ptp(alone) > 0.5


def test_empty_cells_borrow_from_the_nearest():
    edges = [0, 1, 2, 3, 4]
    data = DATA.assign(a=(DATA.b + DATA.a / 5).clip(0, 4))
    frame = gi.ale2d(
        lambda d: d.a * d.b, data, ("a", "b"), grid={"a": edges, "b": edges}
    ).to_frame()
    assert frame.query("value == 4 and value2 == 1").n.item() == 0
    surface = frame.prediction.to_numpy().reshape(5, 5)
    close(np.diff(np.diff(surface, axis=0), axis=1), 1)


def test_ale_survives_a_model_that_is_wrong_off_the_data():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x1": random.uniform(0, 1, 2000)})
    data["x2"] = data.x1 + random.normal(0, 0.01, 2000)

    def fitted(d):
        return d.x1 + d.x2 + 30 * (d.x1 - d.x2 - 0.3).clip(0)

    local, marginal = (f(fitted, data, "x1", center=True).to_frame() for f in (gi.ale, gi.pdp))
    close(local.prediction, local.value - local.value[0])
    assert (marginal.prediction - marginal.value).max() > 5


def test_limits_and_an_anchor_between_edges():
    result = gi.ale(lambda d: 2 * d.b, DATA, "b", limits=(1, 3), n_bins=3, center=1.9)
    close(values(result), 2 * (grid_of(result) - 1.9))
    assert result.diagnostics.left_out == (~DATA.b.between(1, 3)).sum()


def test_ties_do_not_use_up_bins():
    data = pd.DataFrame({"x": np.r_[np.zeros(960), np.linspace(1, 100, 40)]})
    for statistic in (gi.ale, gi.mplot):
        result = statistic(lambda d: 10 * np.sin(np.pi * d.x / 100), data, "x")
        assert 9.9 < np.ptp(values(result)) <= 10
        assert len(grid_of(result)) == 20


SKEWED = pd.DataFrame(
    {"x": np.r_[np.linspace(0, 1, 995), np.linspace(50, 90, 5)], "z": np.arange(1000) % 7}
)
END = np.sort(SKEWED.x)[989]


def test_a_far_tail_gets_a_bin_of_its_own():
    assert grid_of(gi.ale(lambda d: d.x, SKEWED, "x")).tolist()[-2:] == [END, 90]
    assert len(grid_of(gi.ale(lambda d: d.x, SKEWED, "x", n_bins=20))) == 21


@pytest.mark.parametrize("n_bins", [None, 5])
def test_figures_end_before_a_far_tail(n_bins):
    settings = {"model": lambda d: 2 * d.x * (1 + d.z), "n_bins": n_bins}
    (line,) = Drawn(ggplot(SKEWED) + gi.stat_ale(feature="x", **settings)).layers
    whole = gi.ale(data=SKEWED, feature="x", **settings)
    assert line.x.max() == END
    close(line.y, np.interp(line.x, grid_of(whole), values(whole)))
    assert Drawn(ggplot(SKEWED) + gi.stat_mplot(feature="x", **settings)).layers[0].x.max() <= END
    assert (
        Drawn(ggplot(SKEWED) + gi.stat_ale2d(features=("x", "z"), **settings)).layers[0].xmax.max()
        == END
    )
    assert (
        Drawn(ggplot(SKEWED) + gi.stat_ale(feature="x", quantiles=(0, 1), **settings))
        .layers[0]
        .x.max()
        == 90
    )


@pytest.mark.parametrize("seed", range(5))
def test_weighted_levels_equal_repeated_rows(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"g": random.choice(list("pqrstu"), 60), "x": random.normal(size=60)})
    counts = random.integers(4, size=60) * (data.g != "s")

    def model(d):
        return d.x * d.g.map(ord) % 5

    weighted = gi.ale(model, data.assign(w=counts), "g", weights="w", columns=["g", "x"])
    repeated = gi.ale(model, data.loc[data.index.repeat(counts)], "g")
    assert grid_of(weighted).tolist() == grid_of(repeated).tolist()
    close(values(weighted), values(repeated))


def test_ale_on_many_bins():
    gi.ale(lambda d: d.x, MANY_ROWS, "x")
    assert peak_megabytes(lambda: gi.ale(lambda d: d.x, MANY_ROWS, "x", n_bins=3_000)) < 10
