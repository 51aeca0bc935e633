"""What touches only a few of many rows is noticed all the same."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from oracles import close, matches_loop, simulated, values
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from geom_ice import ice, pdp

pytestmark = pytest.mark.usefixtures("shortcuts")
DATA, Y = simulated(5000)
X = DATA[["a", "b"]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("value", "message"), [(np.nan, "contains NaN"), (1e39, "too large")])
def test_a_row_that_the_model_refuses_is_refused_by_the_sweep(value, message):
    model = GradientBoostingRegressor(n_estimators=3).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        pdp(model, X.assign(b=X.b.mask(X.index == 1234, value)), "a")


def test_a_missing_value_of_the_feature_itself_is_never_sent():
    model, data = LinearRegression().fit(X, Y), X.assign(a=X.a.mask(X.index < 4000))
    matches_loop(ice(model, data, "a", n_grid=3), model.predict, data, "a")


def test_a_wrapped_booster_keeps_its_reading_of_a_sparse_matrix():
    data = DATA.assign(b=DATA.b.mask(DATA.index % 1000 == 500, 0))
    encode = make_column_transformer(
        (OneHotEncoder(), ["g"]), remainder="passthrough", sparse_threshold=1
    )
    model = make_pipeline(encode, TransformedTargetRegressor(xgboost.XGBRegressor(n_estimators=9)))
    model.fit(data, Y + 30 * (data.b == 0))
    matches_loop(ice(model, data, "a", n_grid=3), model.predict, data, "a", 1e-6)


def test_rare_levels_beyond_ascii():
    names = np.where(DATA.index % 700 < 3, np.array(list("éüz"))[DATA.index % 3], "a")
    data = X.assign(g=pd.Categorical(names))
    model = xgboost.XGBRegressor(n_estimators=9, enable_categorical=True)
    model.fit(data, Y + 9 * data.g.cat.codes)
    matches_loop(ice(model, data, "a", n_grid=3), model.predict, data, "a", 1e-5)


def test_a_huge_leaf_does_not_swamp_later_points():
    model = RandomForestRegressor(1, bootstrap=False).fit(X, Y.mask(X.a == X.a.min(), 1e20))
    grid = [X.a.min(), 0, 1]
    matches_loop(ice(model, X, "a", grid=grid), model.predict, X, "a")


@pytest.mark.slow
def test_the_sweep_needs_no_place_for_its_cache():
    code = """
import numba.core.caching
numba.core.caching.CacheImpl._locator_classes = []  # as when nowhere can be written to
from sklearn.tree import DecisionTreeRegressor
import geom_ice
from geom_ice.engine.shortcuts import choice
choice.MIN_CELLS = choice.MIN_SWEEP_WORK = 0
data = geom_ice.data.titanic[["pclass", "fare", "sibsp"]].dropna()
model = DecisionTreeRegressor().fit(data, data.fare)
print(geom_ice.pdp(model, data, "fare", grid=range(400)).diagnostics.path)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "tree sweep\n"


@pytest.mark.slow
def test_workers_get_formulas_and_scikit_learns_configuration():
    import sklearn

    formula = smf.ols("y ~ bs(a, df=4) + b", X.assign(y=Y)).fit()
    found, expected = (pdp(formula, X, "a", se=True, n_jobs=n) for n in (2, 1))
    close(values(found, "upper"), values(expected, "upper"))
    with sklearn.config_context(transform_output="pandas"):
        by_name = FunctionTransformer(lambda d: d[["a"]] * d[["b"]].to_numpy())
        model = make_pipeline(sklearn.preprocessing.StandardScaler(), by_name, LinearRegression())
        model.fit(X, Y)
        matches_loop(ice(model, X, "a", n_grid=3, n_jobs=2), model.predict, X, "a")


@pytest.mark.parametrize("value", [1e39, np.inf])
def test_a_first_row_that_the_model_refuses_only_as_it_stands(value):
    model = DecisionTreeRegressor(max_depth=4).fit(X, Y)
    data = X.assign(a=np.r_[value, X.a[1:]])
    found, expected = (pdp(model, own, "a", grid=[-1, 0, 1]) for own in (data, X))
    close(values(found), values(expected))
