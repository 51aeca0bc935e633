"""Whole-model calls against the last release, which runs the same jobs in a process of its own."""

import json
import os
import pickle
import subprocess
import sys
import tarfile
import warnings
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import row, save, table, timed
from whole_model import TABLES, load, models

import geom_ice as gi

RELEASE = "f310b2d"  # 0.3.0


def seconds_by_work(model, inputs):
    features = list(inputs)
    works = {
        "`rank_features`": lambda: gi.rank_features(model, inputs),
        "`ice`": lambda: gi.ice(model, inputs, features),
        "one row": lambda: gi.ice(model, inputs[:1], features, reference=inputs),
        "`plot_overview` as PNG": lambda: save(gi.plot_overview(model, inputs)),
    }
    gi.rank_features(model, inputs[:500])  # compiles or loads the tree sweep
    return {work: timed(call)[0] for work, call in works.items()}


def released():
    table("Every feature, against 0.3.0", "work", "geom_ice", "0.3.0", "ratio")
    root = Path(__file__).parents[2]
    archive = subprocess.check_output(["git", "archive", RELEASE, "geom_ice"], cwd=root)
    with TemporaryDirectory() as folder:
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for name in TABLES:
            inputs, target = load(name)
            jobs = {kind: (model, inputs) for kind, model in models(inputs, target)}
            printed = subprocess.check_output(
                [sys.executable, __file__],
                input=pickle.dumps(jobs),
                env=os.environ | {"PYTHONPATH": folder},
            )
            for kind, theirs in json.loads(printed).items():
                for work, ours in seconds_by_work(*jobs[kind]).items():
                    times = f"{ours:.2f} s", f"{theirs[work]:.2f} s"
                    row(f"{work}, {kind}, {name}", *times, f"{theirs[work] / ours:.1f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    given = pickle.load(sys.stdin.buffer)
    print(json.dumps({kind: seconds_by_work(*job) for kind, job in given.items()}))
