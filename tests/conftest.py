import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run side by side

import matplotlib
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from geom_ice.data import titanic
from geom_ice.engine.shortcuts import choice

matplotlib.use("agg")


@pytest.fixture
def shortcuts(monkeypatch):
    """Take the fast paths however small the job."""
    monkeypatch.setattr(choice, "MIN_CELLS", 0)
    monkeypatch.setattr(choice, "MIN_SWEEP_WORK", 0)


@pytest.fixture(scope="session")
def forest():
    prepare = make_column_transformer(
        (OneHotEncoder(), ["sex", "embarked"]), remainder=SimpleImputer()
    )
    trees = RandomForestClassifier(15, min_samples_leaf=5, random_state=0)
    return make_pipeline(prepare, trees).fit(titanic.drop(columns="survived"), titanic.survived)
