"""The manual's way to combine partitions is exact, and a worker's memory does not grow."""

import re
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from oracles import close

import geom_ice as gi

PAGE = (Path(__file__).parents[1] / "vignettes/large.qmd").read_text("utf-8")
NAMES = {"dask": dask, "gi": gi, "pd": pd}
exec(re.search(r"def pdp_of.*?(?=```)", PAGE, re.DOTALL)[0], NAMES)
MANUAL = SimpleNamespace(**NAMES)
GRID = [0.0, 0.1, 0.3, 0.7]


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.slow
def test_partitions_combine_into_the_means_of_all_rows(client):
    # Sorted, so that partitions lack bins; and rounded, so that many rows lie on an edge.
    rows = pd.DataFrame(np.random.default_rng(0).random((600, 4)), columns=list("abwy"))
    rows = rows.assign(a=rows.a.round(1)).sort_values("a", ignore_index=True)
    data = dd.from_pandas(rows, npartitions=7)
    data = data[data.a > 0.15]  # which empties a partition
    rows = rows[rows.a > 0.15].assign(prediction=rows.a * rows.b)

    def model(d):
        return d.a * d.b

    frames = MANUAL.on_partitions(MANUAL.pdp_of, data, model, "a", GRID, weights="w")
    combined = MANUAL.combine(frames, ["output", "value"], ["prediction"])
    close(combined.prediction, np.multiply(GRID, np.average(rows.b, weights=rows.w)))
    assert (combined.n == len(rows)).all()

    settings = {"weights": "w", "observed": "y"}
    frames = MANUAL.on_partitions(MANUAL.mplot_of, data, model, "a", GRID, **settings)
    columns = ["value", "prediction", "observed"]
    combined = MANUAL.combine(frames, ["output", "bin"], columns)
    bins = rows.groupby(pd.cut(rows.a, GRID, include_lowest=True), observed=True)
    means = [np.average(part[["a", "prediction", "y"]], 0, part.w) for _, part in bins]
    close(combined[columns], means)
    whole = gi.mplot(model, rows, "a", grid=GRID, **settings).to_frame()
    close(combined[[*columns, "n", "weight"]], whole[[*columns, "n", "weight"]])


@pytest.mark.slow
def test_ten_times_the_rows_do_not_raise_a_workers_memory(client):
    def partition(seed):
        return pd.DataFrame(np.random.default_rng(seed).random((100_000, 4)), columns=list("abcd"))

    def peak(n_partitions):
        data = dd.from_map(partition, range(n_partitions))
        client.run(lambda: tracemalloc.start())
        for function in (MANUAL.pdp_of, MANUAL.mplot_of):
            MANUAL.on_partitions(function, data, lambda d: d.a * d.b, "a", GRID)
        (most,) = client.run(lambda: tracemalloc.get_traced_memory()[1]).values()
        client.run(lambda: tracemalloc.stop())
        return most

    MANUAL.on_partitions(MANUAL.pdp_of, dd.from_map(partition, [0]), lambda d: d.a, "a", GRID)
    assert peak(20) < 1.25 * peak(2)
