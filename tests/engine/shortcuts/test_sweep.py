"""The tree sweep gives the model's own numbers, or stands aside and says why."""

import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from oracles import close, curves, grid_of, loop, simulated, values
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

from geom_ice import ale, ale2d, ice, pdp, pdp2d
from geom_ice.engine.shortcuts import choice
from geom_ice.models.adapters.sklearn import estimator as adapter

pytestmark = pytest.mark.usefixtures("shortcuts")
DATA, Y = simulated(400)
X = DATA[["a", "b", "k"]]


def swept(result, path="tree sweep"):
    assert result.diagnostics.path == path, result.diagnostics.reason
    return result


def random_ensemble(family, task, random):
    """An estimator with random settings, and the dtypes that it takes as they are."""
    count, depth = int(random.integers(2, 9)), int(random.integers(1, 9))
    name = family + ("Regressor" if task == "number" else "Classifier")
    if family == "XGB":
        booster = random.choice(["gbtree", "dart"])
        options = {"booster": booster, "num_parallel_tree": int(random.integers(1, 3))}
        options |= {"enable_categorical": True, "max_cat_to_onehot": int(random.integers(1, 6))}
        return getattr(xgboost, name)(n_estimators=count, max_depth=depth, **options)
    if family == "LGBM":
        options = {"boosting_type": random.choice(["gbdt", "dart", "rf"]), "verbose": -1}
        options |= {"subsample": 0.8, "subsample_freq": 1, "min_data_per_group": 5}
        return getattr(lightgbm, name)(n_estimators=count, max_depth=depth, **options)
    if family == "HistGradientBoosting":
        return getattr(ensemble, name)(max_iter=count, max_depth=depth, min_samples_leaf=3)
    if family == "DecisionTree":
        last = getattr(tree, name)(max_depth=3 * depth)
    else:
        last = getattr(ensemble, name)(n_estimators=count, max_depth=depth)
    gaps = SimpleImputer(add_indicator=True) if family == "GradientBoosting" else "passthrough"
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["g"]), remainder=gaps), last)


FAMILIES = "DecisionTree RandomForest ExtraTrees GradientBoosting HistGradientBoosting XGB LGBM"


@pytest.mark.sweep(quick=6)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", ["number", "two classes", "three classes"])
@pytest.mark.parametrize("family", FAMILIES.split())
def test_both_paths_agree_on_random_ensembles(family, task, seed, monkeypatch):
    random = np.random.default_rng([seed, len(family), len(task)])
    data, target = simulated(int(random.integers(100, 1200)), seed)
    data = data.mask(random.random(data.shape) < [0.15, 0, 0.1, 0.1]).assign(
        b=data.b.astype("float32")
    )
    if task != "number":
        target = pd.qcut(target, 2 if task == "two classes" else 3, labels=False)
    model = random_ensemble(family, task, random).fit(data, target)
    data = data.assign(w=random.random(len(data)), half=random.random(len(data)) < 0.5)

    def results():
        yield ice(model, data, ["a", "g", "k"], n_grid=64 + seed, missing=True, sample=150)
        yield pdp(model, data, ["b", "g"], n_grid=7)
        yield pdp(model, data, "a", n_grid=7, by="half", weights="w")
        yield pdp2d(model, data, ("a", "g"), n_grid=20, sample=70)
        yield ale(model, data, ["a", "g"])
        yield ale2d(model, data, ("b", "g"))

    fast = [swept(result) for result in results()]
    monkeypatch.setattr(choice, "MIN_CELLS", np.inf)
    for found, expected in zip(fast, results(), strict=True):
        close(values(found), values(swept(expected, "general")), 1e-5 if family == "XGB" else 1e-11)


MODELS = {
    "forest": ensemble.RandomForestRegressor(3, max_depth=6, random_state=0),
    "histogram": ensemble.HistGradientBoostingRegressor(max_iter=5),
    "XGBoost": xgboost.XGBRegressor(n_estimators=5),
    "LightGBM": lightgbm.LGBMRegressor(n_estimators=5, verbose=-1),
}


def thresholds(model):
    if isinstance(model, xgboost.XGBModel):
        return model.get_booster().trees_to_dataframe().query("Feature == 'a'").Split
    if isinstance(model, lightgbm.LGBMModel):
        return model.booster_.trees_to_dataframe().query("split_feature == 'a'").threshold
    if hasattr(model, "estimators_"):
        return np.concatenate([e.tree_.threshold[e.tree_.feature == 0] for e in model.estimators_])
    nodes = np.concatenate([stage[0].nodes for stage in model._predictors])
    return nodes["num_threshold"][(nodes["feature_idx"] == 0) & (nodes["is_leaf"] == 0)]


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", MODELS)
def test_points_and_rows_exactly_on_thresholds(name, dtype):
    model = MODELS[name].fit(X.astype(dtype), Y)
    cuts = np.asarray(thresholds(model), dtype=float)
    near = [cuts.astype(kind) for kind in (np.float32, np.float64)]
    grid = np.concatenate([np.nextafter(c, c + side) for c in near for side in (-1, 0, 1)])
    data = X.assign(a=np.resize(grid, 400)).astype(dtype)
    for feature, settings in (("a", {"grid": grid}), ("b", {"n_grid": 4})):
        result = swept(ice(model, data, feature, **settings))
        close(curves(result), loop(model.predict, data, feature, grid_of(result)), 1e-5)


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("name", MODELS)
def test_splits_give_every_step(name):
    model = make_pipeline(StandardScaler(), MODELS[name]).fit(X, Y)
    exact = pdp(model, X[:20], "a", spacing="splits", limits=(-2, 2)).to_frame()
    anywhere = np.random.default_rng(1).uniform(-2, 2, 200)
    expected = loop(model.predict, X[:20], "a", anywhere).mean(axis=0)
    close(np.interp(anywhere, exact.value, exact.prediction), expected, 1e-5)


def test_string_categories():
    data = DATA.astype({"g": str})
    model = ensemble.HistGradientBoostingRegressor(max_iter=9, categorical_features=["g"])
    result = swept(ice(model.fit(data, Y), data, "g"))
    close(curves(result), loop(model.predict, data, "g", "pqr"))


@pytest.mark.parametrize("last", [MODELS["XGBoost"], MODELS["LightGBM"], MODELS["forest"]])
def test_sparse_matrices_keep_the_models_reading_of_zero(last):
    encode = make_column_transformer(
        (OneHotEncoder(), ["g"]), remainder="passthrough", sparse_threshold=1
    )
    model = make_pipeline(encode, last).fit(DATA, Y)
    close(curves(swept(ice(model, DATA, "k"))), loop(model.predict, DATA, "k", range(6)), 1e-5)


def test_counted_means_of_groups():
    data, target = simulated(3000)
    model = MODELS["histogram"].fit(data, target)
    frame = swept(pdp(model, data, "k", by="g")).to_frame()
    for level, rows in data.groupby("g", observed=True):
        close(frame[frame.g == level].prediction, loop(model.predict, rows, "k", range(6)).mean(0))


def test_misread_trees_fail_the_self_check(monkeypatch):
    read = adapter.read_trees

    def misread(estimator):
        trees = read(estimator)
        trees.nodes["threshold"][0] += 0.5
        return trees

    monkeypatch.setattr(adapter, "read_trees", misread)
    model = MODELS["histogram"].fit(X, Y)
    result = swept(ice(model, X, "a"), "general")
    assert "did not match the model" in result.diagnostics.reason
    close(curves(result), loop(model.predict, X, "a", grid_of(result)))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lightgbm.LGBMRegressor(n_estimators=5, linear_tree=True, verbose=-1), "linear trees"),
        (ensemble.GradientBoostingRegressor(n_estimators=5, init=LinearRegression()), "another"),
        (make_pipeline(PCA(), MODELS["forest"]), "PCA is not known to work column by column"),
        (make_pipeline(PolynomialFeatures(), LinearRegression()), "PolynomialFeatures"),
    ],
)
def test_what_cannot_be_reproduced_takes_the_general_path(model, reason):
    result = swept(ice(model.fit(X, Y), X, "a", n_grid=5), "general")
    assert reason in result.diagnostics.reason
    close(curves(result), loop(model.predict, X, "a", grid_of(result)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("feature", "ag")
@pytest.mark.parametrize("container", ["default", "pandas"])
def test_pipelines_prepare_rows_and_points_once(feature, container):
    prepare = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["g"]),
        (SplineTransformer(), ["a"]),
        (PCA(), ["b", "k"]),
    )
    model = make_pipeline(prepare, StandardScaler(), MLPRegressor(max_iter=5))
    model.set_output(transform=container).fit(DATA, Y)
    result = swept(ice(model, DATA, feature, n_grid=7), "pipeline")
    close(curves(result), loop(model.predict, DATA, feature, grid_of(result)))


def test_a_change_to_numbas_internals_costs_only_speed(monkeypatch):
    monkeypatch.delitem(sys.modules, "geom_ice.engine.shortcuts.kernel", raising=False)
    monkeypatch.delattr("numba.cpython.unsafe.numbers.trailing_zeros")
    model = MODELS["forest"].fit(X, Y)
    result = swept(ice(model, X, "a", n_grid=5), "general")
    close(curves(result), loop(model.predict, X, "a", grid_of(result)))
