"""Calls and memory grow only as the job does."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from drawing import Drawn
from oracles import Recorder, close, uniform, values
from plotnine import aes, ggplot, scale_y_log10

import geom_ice as gi
from geom_ice.effects.bins import bin_of
from geom_ice.engine import curves

DATA = uniform(["x", "z"], 4_000).assign(group=np.arange(4_000) % 400)


def megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


@pytest.mark.parametrize("statistic, options", [(gi.ale, {}), (gi.pdp, {"summary": "median"})])
def test_many_groups_take_few_calls(statistic, options):
    model = Recorder(lambda d: d.x * (1 + d.group % 3))
    frame = statistic(model, DATA, "x", by="group", **options).to_frame().dropna()
    assert len(model.frames) < 60
    for group, own in frame.groupby("group"):
        close(np.diff(own.prediction) / np.diff(own.value), 1 + group % 3, 1e-8)


def test_ale_on_many_bins():
    gi.ale(lambda d: d.x, DATA, "x")
    assert megabytes(lambda: gi.ale(lambda d: d.x, DATA, "x", n_bins=3_000)) < 10


def test_fading_many_levels():
    data = DATA.assign(group=pd.Categorical(DATA.group))
    gi.pdp(lambda d: d.x, data, "x", fade=True)
    assert megabytes(lambda: gi.pdp(lambda d: d.x, data, "group", fade=True)) < 80


def test_the_limit_counts_every_feature_before_any_work(monkeypatch):
    monkeypatch.setattr(curves, "MAX_HELD", 300_000)
    model = Recorder(lambda d: d.x * d.z)
    with pytest.raises(ValueError, match=r"400,000 values.*fewer features"):
        gi.ice(model, DATA, ["x", "z"])
    assert max(map(len, model.frames)) < 1_000
    assert len(values(gi.ice(model, DATA, "x"))) == 200_000


@pytest.mark.parametrize("is_weighted", [False, True])
def test_violins_of_many_rows_keep_their_ends_and_quantiles(is_weighted):
    data = uniform(["x"], 30_001).assign(
        level=list("ab") * 15_000 + ["a"], w=lambda d: 1 + (d.x > 0)
    )
    mapping, shares = aes(weight="w") if is_weighted else aes(), [0.1, 0.5]
    layer = gi.geom_ice_violin(
        model=lambda d: 10 ** (d.x**3 + (d.level == "b")), feature="level", draw_quantiles=shares
    )
    built = Drawn(ggplot(data, mapping) + layer + scale_y_log10()).layers[0]
    logs = data.x.repeat(data.w if is_weighted else 1) ** 3
    for shift, (_, violin) in enumerate(built.groupby("x")):
        close(violin.y[violin.is_quantile], shift + np.quantile(logs, shares))
        close(violin.y.agg(["min", "max"]), shift + logs.agg(["min", "max"]))
        body = violin[~violin.is_quantile]
        close(np.average(body.y, weights=body.density), shift + logs.mean(), 0.01)


@pytest.mark.parametrize("n_edges", [2, 21, 100, 300])
def test_bins_are_those_of_pandas(n_edges):
    numbers = np.r_[np.random.default_rng(0).integers(-5, 320, 70_000), np.nan, np.inf, -np.inf]
    edges = np.arange(n_edges)
    close(bin_of(numbers, edges), pd.cut(numbers, edges, include_lowest=True).codes)
