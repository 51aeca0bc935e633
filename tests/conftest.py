import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run side by side

import matplotlib
import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from geom_ice.data import titanic
from geom_ice.engine.shortcuts import choice, startup

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    """The path that a job takes must not depend on the tests before it, or on the clock."""
    monkeypatch.setattr(startup, "seconds_so_far", 0.0)
    monkeypatch.setattr(startup, "LOAD_SECONDS", 1e9)
    monkeypatch.setattr(startup, "COMPILE_SECONDS", 1e9)


@pytest.fixture
def shortcuts(fresh_process, monkeypatch):
    """Take the fast paths however small the job."""
    monkeypatch.setattr(startup, "seconds_so_far", np.inf)
    monkeypatch.setattr(choice, "FEWEST_CELLS", 0)


@pytest.fixture(scope="session")
def forest():
    prepare = make_column_transformer(
        (OneHotEncoder(), ["sex", "embarked"]), remainder=SimpleImputer()
    )
    trees = RandomForestClassifier(15, min_samples_leaf=5, random_state=0)
    return make_pipeline(prepare, trees).fit(titanic.drop(columns="survived"), titanic.survived)
