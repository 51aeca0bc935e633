"""What a script or a Quarto render pays. Each timing is a process of its own."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from timing import row, table
from workloads import data_set, fitted

START = """
import io, pickle, sys, time
import matplotlib.pyplot as plt, numpy as np
model, data, features = pickle.load(open(sys.argv[1], "rb"))
grids = [np.linspace(*data[name].quantile([0.01, 0.99]), 100) for name in features]
"""
OURS = """
from plotnine import ggplot
import geom_ice as gi
began = time.perf_counter()
for name, grid in zip(features, grids):
    if sys.argv[2] == "curves":
        gi.ice(model, data, name, grid=grid)
    else:
        plot = ggplot(data) + gi.stat_ice(model=model, feature=name, grid=grid) + gi.stat_pdp()
        (plot + gi.geom_feature_rug()).save(io.BytesIO(), "png", dpi=100, verbose=False)
print(time.perf_counter() - began)
"""
THEIRS = """
from sklearn.inspection import PartialDependenceDisplay, partial_dependence
began = time.perf_counter()
for name, grid in zip(features, grids):
    at = list(data).index(name)
    options = {"method": "brute", "custom_values": {at: grid}, "kind": "both"}
    if sys.argv[2] == "curves":
        partial_dependence(model, data, [at], **options)
    else:
        shown = PartialDependenceDisplay.from_estimator(model, data, [at], **options)
        shown.figure_.savefig(io.BytesIO(), format="png", dpi=100)
print(time.perf_counter() - began)
"""
IMPORT = """
import time, plotnine
began = time.perf_counter()
import geom_ice
print(time.perf_counter() - began)
"""


def seconds(code, *arguments, cache=None):
    with TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache or empty, "MPLBACKEND": "agg"}
        command = [sys.executable, "-W", "ignore", "-c", code, *map(str, arguments)]
        return float(subprocess.check_output(command, env=environment))


def new_process():
    columns = "geom_ice", "before numba has compiled", "scikit-learn", "ratio"
    table("A new process", "work", *columns)
    with TemporaryDirectory() as cache:
        file = Path(cache, "job")
        for work, name, rows, count in (
            ("curves", "LightGBM", 20_000, 1),  # the first fills numba's cache
            ("curves", "XGBoost", 1_000, 1),
            ("curves", "XGBoost", 4_000, 1),
            ("curves", "XGBoost", 10_000, 1),
            ("curves", "XGBoost", 25_000, 1),
            ("curves", "ridge pipeline", 1_000, 1),
            ("figure", "XGBoost", 4_000, 1),
            ("ten figures", "XGBoost", 4_000, 10),
            ("ten figures", "LightGBM", 4_000, 10),
        ):
            data = data_set("friedman")[0][:rows]
            file.write_bytes(pickle.dumps((fitted(name, "friedman"), data, list(data)[:count])))
            runs = (START + OURS, cache), (START + OURS, None), (START + THEIRS, None)
            # In turns, so that a slow spell of the machine falls on all alike.
            rounds = [[seconds(code, file, work, cache=at) for code, at in runs] for _ in range(3)]
            times = [median(own) for own in zip(*rounds, strict=True)]
            shown = (f"{own:.2f} s" for own in times)
            row(f"{work}, {name}, {rows:,} rows", *shown, f"{times[2] / times[0]:.1f}x")
    print(f"\n`import geom_ice` after plotnine: {median(seconds(IMPORT) for _ in range(5)):.2f} s")
