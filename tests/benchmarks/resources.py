"""How time and memory grow."""

import tracemalloc

import numpy as np
import pandas as pd
from plotnine import ggplot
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
