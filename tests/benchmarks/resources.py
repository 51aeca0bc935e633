"""How time and memory grow."""

import re
import tracemalloc
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from plotnine import ggplot
from sklearn.linear_model import Ridge
from timing import row, save, table, timed
from workloads import job

import geom_ice as gi


def peak(call, *arguments, **options):
    tracemalloc.start()
    call(*arguments, **options)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{most / 1e6:.0f} MB"


def memory():
    table("PDP on 100 points", "path", "100,000 rows", "1,000,000 rows", "peak above the data")
    for name, summary in (
        ("LightGBM", "mean"),
        ("LightGBM", "sd"),
        ("ridge pipeline", "mean"),
        (None, "mean"),
    ):
        model, data, feature, grid = job(name or "LightGBM", "friedman", 1_000_000)
        model = model if name else lambda d: d.x0 * d.x1
        options = {"grid": grid, "summary": summary}
        runs = [timed(gi.pdp, model, data[:n], feature, **options) for n in (100_000, 1_000_000)]
        times = (f"{seconds:.2f} s" for seconds, _ in runs)
        most = peak(gi.pdp, model, data, feature, **options)
        row(f"{runs[1][1].diagnostics.path}, {summary}", *times, most)
    model, data = job("LightGBM", "friedman", 1_000_000)[:2]
    seconds, _ = timed(lambda: save(gi.plot_overview(model, data)))
    most = peak(lambda: save(gi.plot_overview(model, data)))
    row("`plot_overview` as PNG", "", f"{seconds:.0f} s", most)


def growth():
    table("Growth", "work", "n", "at n", "at 10 n")
    model, data, feature, _ = job("LightGBM", "friedman", 50_000)

    def grouped(count):
        return data.assign(group=data.index % count)

    def levels(rows, count):
        own = job("LightGBM", "friedman", rows)[1][["x0"]]
        return own.assign(level=pd.Categorical(own.index % count))

    def of_levels(d):
        return d.x0 + np.sqrt(d.level.cat.codes)

    def figure(rows, stat, **options):
        save(ggplot(rows) + stat(model=of_levels, feature="level", **options))

    for work, size, run in (
        ("mean by n groups", 200, lambda n: gi.pdp(model, grouped(n), feature, by="group")),
        (
            "median by n groups",
            200,
            lambda n: gi.pdp(model, grouped(n), feature, by="group", summary="median"),
        ),
        ("ALE by n groups", 200, lambda n: gi.ale(model, grouped(n), feature, by="group")),
        ("ALE on n bins", 900, lambda n: gi.ale(model, data, feature, n_bins=n)),
        ("violins of n rows at 20 levels", 100_000, lambda n: figure(levels(n, 20), gi.stat_ice)),
        ("`fade` with n levels", 50, lambda n: figure(levels(50_000, n), gi.stat_pdp, fade=True)),
    ):
        cells = (f"{timed(run, n)[0]:.2f} s, {peak(run, n)}" for n in (size, 10 * size))
        row(work, f"{size:,}", *cells)


def wide_rows(seed, n_rows=100_000, n_columns=100):
    return pd.DataFrame(np.random.default_rng(seed).random((n_rows, n_columns))).add_prefix("x")


def three_inputs():
    rows = wide_rows(0, 1_000, 3)
    return Ridge().fit(rows, rows.sum(axis=1))


def peak_rss():
    """In MB. Unlike `getrusage`, this does not start from the peak of the parent process."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def lazy_peak(reader, files):
    model = three_inputs()
    module, name = reader.rsplit(".", 1)
    lazy = getattr(import_module(module), name)(files)
    gi.pdp(model, wide_rows(0, 1_000, 3), "x0")
    before = peak_rss()
    gi.pdp(model, lazy, "x0", sample=500)
    return f"{peak_rss() - before:.0f} MB"


def worker_peak(n_partitions):
    import dask
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    page = (Path(__file__).parents[2] / "vignettes/large.qmd").read_text("utf-8")
    manual = {"dask": dask, "gi": gi, "pd": pd}
    exec(re.search(r"def pdp_of.*?(?=```)", page, re.DOTALL)[0], manual)
    data = dd.from_map(wide_rows, range(n_partitions), n_columns=10)
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        for name in ("pdp_of", "mplot_of"):
            manual["on_partitions"](manual[name], data, three_inputs(), "x0", np.linspace(0, 1, 21))
        return f"{max(client.run(peak_rss).values()):.0f} MB"


def large():
    table("Large data", "work", "memory")
    model = three_inputs()
    at = {"x1": list(np.linspace(0, 1, 50))}
    most = peak(gi.pdp, model, wide_rows(0, 1_000_000, 30), "x0", at=at, sample=100)
    row("`at=` with 50 values and `sample=100`, 1,000,000 rows of 30 columns", most)
    for n_columns in (3, 2_000):
        data = wide_rows(0, 1_000, n_columns)
        most = peak(gi.pdp, model, data, "x0", linked={"x1": lambda d: d.x0**2})
        row(f"`linked=`, 1,000 rows of {n_columns:,} columns", most)
    with TemporaryDirectory() as folder:
        for seed in range(10):
            wide_rows(seed).to_parquet(f"{folder}/{seed}.parquet", use_dictionary=False)
        for reader in ("polars.scan_parquet", "dask.dataframe.read_parquet", "duckdb.read_parquet"):
            with get_context("spawn").Pool(1) as pool:
                most = pool.apply(lazy_peak, (reader, f"{folder}/*.parquet"))
            row(f"`{reader}`, `sample=500`, 1,000,000 rows of 100 columns: added RSS", most)
    for count in (10, 100):
        row(f"a Dask worker, {count} partitions of 100,000 rows: RSS", worker_peak(count))
