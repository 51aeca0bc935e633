"""Memory, growth with the rows, and what a new process pays."""

import os
import subprocess
import sys
import tracemalloc
from statistics import median
from tempfile import TemporaryDirectory

from timing import row, table, timed
from workloads import job

import geom_ice as gi

FIRST_FIGURE = """
import io, sys, time
from plotnine import ggplot
from sklearn.ensemble import RandomForestClassifier
import geom_ice as gi
from geom_ice.engine import choice

data = gi.data.titanic.drop(columns=["sex", "embarked"])
model = RandomForestClassifier(random_state=0).fit(data.drop(columns="survived"), data.survived)
if sys.argv[1] == "without":
    choice.STARTUP_WORK = float("inf")
began = time.perf_counter()
(ggplot(data) + gi.stat_ice(model=model, feature="age")).save(io.BytesIO(), "png", verbose=False)
print(time.perf_counter() - began)
"""
IMPORT = """
import time, plotnine
began = time.perf_counter()
import geom_ice
print(time.perf_counter() - began)
"""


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
        tracemalloc.start()
        gi.pdp(model, data, feature, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        times = (f"{seconds:.2f} s" for seconds, _ in runs)
        row(f"{runs[1][1].diagnostics.path}, {summary}", *times, f"{peak / 1e6:.0f} MB")


def in_a_new_process(code, *arguments):
    with TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        return float(
            subprocess.check_output([sys.executable, "-c", code, *arguments], env=environment)
        )


def start():
    table("A new process with an empty cache", "work", "time")
    jobs = {
        "first Titanic figure": (FIRST_FIGURE, "with"),
        "the same with the sweep turned off": (FIRST_FIGURE, "without"),
        "`import geom_ice` after plotnine": (IMPORT,),
    }
    # In turns, so that a slow spell of the machine falls on all alike.
    rounds = [[in_a_new_process(*arguments) for arguments in jobs.values()] for _ in range(7)]
    for work, seconds in zip(jobs, zip(*rounds, strict=True), strict=True):
        row(work, f"{median(seconds):.2f} s")
