"""Every kind of model on every kind of frame, against a loop over the model's own predictions."""

from copy import deepcopy
from functools import cache

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
import xgboost
from oracles import close, loop, simulated
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from geom_ice import ice

CLEAN, Y = simulated(150)
FRAMES = {
    "clean": CLEAN,
    "gaps": CLEAN.assign(a=CLEAN.a.where(CLEAN.index % 5 > 0)),
    "small": CLEAN.astype({"a": "float32", "k": "int8"}),
    "nullable": CLEAN.astype({"a": "Float64", "k": "Int64"}),
    "arrow": CLEAN.astype({"a": "double[pyarrow]", "k": "int64[pyarrow]"}),
    "flag": CLEAN.assign(k=CLEAN.k > 2),
    "text": CLEAN.astype({"g": object}),
    "other order of levels": CLEAN.assign(g=CLEAN.g.cat.set_categories(list("pzqr"))),
    "repeated index": CLEAN.set_axis([0, 1] * 75),
    "reordered, with the target": CLEAN.assign(y=Y).iloc[:, ::-1],
    "polars": CLEAN,
}
WITH_OTHER_VALUES = ("gaps", "small", "flag")
RECODED = ("text", "other order of levels", "polars")


def plain(data):
    """The inputs in the form that every library takes."""
    numbers = data[["a", "b", "k"]].astype(float).reset_index(drop=True)
    return numbers.assign(g=pd.Categorical(data.g.tolist(), categories=list("rqp")))


def encoded(last):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["g"]), remainder=SimpleImputer()), last
    )


def fitted(estimator):
    def train(X):
        model = deepcopy(estimator).fit(X, Y)
        return model, model.predict

    return train


def formula(X):
    result = smf.ols("y ~ a * g + I(b**2) + k", X.assign(y=Y)).fit()
    return result, result.predict


def native_xgboost(X):
    booster = xgboost.train({}, xgboost.DMatrix(X, Y, enable_categorical=True), 8)
    return booster, lambda d: booster.predict(xgboost.DMatrix(d, enable_categorical=True))


def native_lightgbm(X):
    booster = lightgbm.train({"verbose": -1, **SMALL}, lightgbm.Dataset(X, Y), 8)
    return booster, booster.predict


SMALL = {"min_data_per_group": 5, "min_child_samples": 5}
QUIET = {"verbose": False, "allow_writing_files": False}
MODELS = {
    "linear pipeline": fitted(encoded(Ridge())),
    "forest pipeline": fitted(encoded(RandomForestRegressor(5, random_state=0))),
    "booster pipeline": fitted(encoded(xgboost.XGBRegressor(n_estimators=8))),
    "histogram boosting": fitted(HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=4)),
    "formula": formula,
    "XGBoost": fitted(xgboost.XGBRegressor(n_estimators=8, enable_categorical=True)),
    "native XGBoost": native_xgboost,
    "LightGBM": fitted(lightgbm.LGBMRegressor(n_estimators=20, verbose=-1, **SMALL)),
    "native LightGBM": native_lightgbm,
    "CatBoost": fitted(catboost.CatBoostRegressor(20, cat_features=["g"], **QUIET)),
}


@cache
def fit(kind, frame):
    return MODELS[kind](plain(FRAMES[frame]))


@cache
def by_loop(kind, frame, feature, grid):
    """Frames that hold the same values share one fit and one loop."""
    _, predict = fit(kind, frame)
    rows = plain(FRAMES[frame])
    if kind == "formula" and feature != "a":
        rows = rows.dropna()
    return loop(predict, rows, feature, grid)


@pytest.mark.sweep(quick=12)
@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("kind", MODELS)
def test_ice_equals_a_loop(kind, frame, request):
    if kind.endswith("XGBoost") and xgboost.__version__ < "3.1" and frame in RECODED:
        pytest.skip("this XGBoost knows levels only by their position")
    data = pl.from_pandas(FRAMES[frame]) if frame == "polars" else FRAMES[frame]
    training = frame if frame in WITH_OTHER_VALUES else "clean"
    model, _ = fit(kind, training)

    def check(feature):
        result = ice(model, data, feature, n_grid=6)
        cells = result.to_frame()
        grid = tuple(cells["value"].astype(object).drop_duplicates())
        expected = by_loop(kind, training, feature, grid)
        assert np.ptp(expected, axis=1).max() > 0, "a flat curve would prove little"
        close(cells["prediction"], expected.ravel(), 1e-5)
        return result.diagnostics

    for feature in "akg":
        assert check(feature).path == "general"
    request.getfixturevalue("shortcuts")
    for feature in "akg":
        diagnostics = check(feature)
        # Three levels are too few points for a formula's interaction, or CatBoost's counters.
        if feature != "g" or kind not in ("formula", "CatBoost"):
            assert diagnostics.path != "general", diagnostics.reason
