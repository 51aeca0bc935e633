"""The general path: what the model is sent, in what sizes, and where it runs."""

import os
import sys
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import tqdm
from distributed import Client, LocalCluster
from oracles import Recorder, close, simulated, uniform, values
from plotnine import ggplot

import geom_ice as gi
from geom_ice import ale, ice, pdp
from geom_ice._utils import progress
from geom_ice.engine import batches

DATA, _ = simulated(300)


def product(d):
    return d.a * d.b


def test_no_cell_is_predicted_twice():
    model, data = Recorder(product), pd.concat([DATA, DATA.assign(a=0.0)])
    result = ice(model, data, "a", grid=[1, 2, 2, 3])
    assert len(model.cells()) == result.diagnostics.predictions == 900
    close(values(result), np.outer(data.b, [1, 2, 3]).ravel())


def test_large_batches_keep_dtypes():
    data = simulated(2000)[0].assign(text=pd.Series(["u"] * 2000, dtype=object), count=pd.NA)
    data, model = data.astype({"count": "Int64"}), Recorder(product)
    close(values(ice(model, data, "a", grid=range(50))), np.outer(data.b, range(50)).ravel())
    assert max(map(len, model.frames)) > batches.MIN_CELLS_TO_REPEAT
    assert all(frame.dtypes.equals(data.dtypes) for frame in model.frames)


def test_batches_are_bounded(monkeypatch):
    monkeypatch.setattr(batches, "MAX_VALUES", 5_000)
    model = Recorder(product)
    pdp(model, DATA, "a")
    assert max(frame.size for frame in model.frames) <= 5_000
    assert len(model.cells()) == 300 * 50


@pytest.mark.parametrize("summary", ["mean", "sd"])
def test_a_pdp_never_holds_all_curves(summary):
    data = uniform(["a", "b"], 50_000)
    tracemalloc.start()
    pdp(product, data, "a", n_grid=1000, summary=summary)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 1000 * 8 / 2


def test_an_interrupt_is_not_swallowed():
    def interrupted(d):
        if len(d) > 2:
            raise KeyboardInterrupt
        return d.a

    with pytest.raises(KeyboardInterrupt):
        pdp(interrupted, DATA, "a")


@pytest.mark.parametrize("statistic", [ice, pdp, ale])
def test_workers_change_nothing(statistic):
    found = statistic(lambda d: d.a * d.b, DATA, "a", by="g", n_jobs=2)
    close(values(found), values(statistic(product, DATA, "a", by="g")))


def test_dask_workers_each_get_the_model_once(tmp_path):
    class Logged:
        def __init__(self, folder):
            self.folder = folder

        def __call__(self, d):
            with Path(self.folder, str(os.getpid())).open("a") as log:
                print(id(self), file=log)
            return d.a * d.b

    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    cluster = LocalCluster(n_workers=2, **options)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        found = pdp(Logged(tmp_path), DATA, "a", n_grid=500)
    close(values(found), values(pdp(product, DATA, "a", n_grid=500)))
    copies = [set(log.read_text().split()) for log in tmp_path.iterdir()]
    assert [len(own) for own in copies] == [1, 1, 1]  # this process and the two workers


@pytest.mark.parametrize(
    ("terminal", "delay", "setting", "shown"),
    [
        (True, 0, None, True),
        (True, 60, None, False),
        (False, 0, None, False),
        (True, 0, False, False),
        (False, 60, True, True),
    ],
)
def test_the_bar_is_for_someone_watching(capsys, monkeypatch, terminal, delay, setting, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    pdp(product, DATA, "a", progress=setting)
    assert ("%|" in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    "call",
    [
        lambda: gi.rank_features(product, DATA, progress=True),
        lambda: gi.h_statistic(product, DATA, sample=30, progress=True),
        lambda: pdp([product, product], DATA, ["a", "b"], se=True, progress=True),
        lambda: gi.bootstrap(lambda rows: lambda d: d.a, DATA, n=4, progress=True),
        lambda: gi.plot_interactions(product, DATA, sample=30, progress=True),
        lambda: (
            ggplot(DATA)
            + gi.stat_ice(model=product, feature=["a", "b"], progress=True)
            + gi.stat_pdp()
        ).draw(),
    ],
)
def test_a_whole_call_has_one_bar_that_fills(call, monkeypatch):
    bars = []

    class Bar(tqdm.tqdm):
        def update(self, n):
            super().update(n)
            if not self.disable:
                bars.append((self, self.n))

    monkeypatch.setattr(tqdm, "tqdm", Bar)
    call()
    assert len({id(bar) for bar, _ in bars}) == 1
    shares = [share for _, share in bars]
    assert len(set(shares)) > 3 and shares == sorted(shares) and shares[-1] == pytest.approx(1)
