"""Running on joblib's and Dask's workers."""

import os
from pathlib import Path

import joblib
import pytest
from distributed import Client, LocalCluster
from oracles import close, simulated, values

from geom_ice import ale, ice, pdp

DATA, _ = simulated(300)


def product(d):
    return d.a * d.b


@pytest.mark.parametrize("statistic", [ice, pdp, ale])
def test_workers_change_nothing(statistic):
    found = statistic(lambda d: d.a * d.b, DATA, "a", by="g", n_jobs=2)
    close(values(found), values(statistic(product, DATA, "a", by="g")))


@pytest.mark.slow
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
