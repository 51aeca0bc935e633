"""Wrappers, linear models, kernels and tables take their own paths, and give a loop's numbers."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from oracles import close, curves, grid_of, loop, matches_loop, simulated, values
from sklearn import ensemble, linear_model, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import RFE
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer
from sklearn.tree import DecisionTreeClassifier

from geom_ice import ale, contrast, difference, ice, pdp, pdp2d
from geom_ice.engine.shortcuts import choice

pytestmark = [pytest.mark.usefixtures("shortcuts"), pytest.mark.filterwarnings("ignore")]
DATA, Y = simulated(300)
X, THIRD = DATA[["a", "b", "k"]], pd.qcut(Y, 3, labels=False)
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
SWEPT = "parts: tree sweep"


def booster():
    return lightgbm.LGBMRegressor(n_estimators=8, verbose=-1)


def classifier():
    return lightgbm.LGBMClassifier(n_estimators=8, verbose=-1)


def on_path(path, model, data=X, feature="a", **settings):
    result = ice(model, data, feature, **{"n_grid": 24, **settings})
    assert result.diagnostics.path == path, result.diagnostics.reason
    return result


MEMBERS = [("trees", booster()), ("line", linear_model.Ridge())]
PROCESS = 2.0 * kernels.RBF([1, 2, 3]) + kernels.WhiteKernel() + 0.5
REGRESSORS = {
    "log target": (
        SWEPT,
        TransformedTargetRegressor(booster(), func=np.arcsinh, inverse_func=np.sinh),
    ),
    "voting": (f"{SWEPT}, additive", ensemble.VotingRegressor(MEMBERS, weights=[2, 1])),
    "stacking": (f"{SWEPT}, additive", ensemble.StackingRegressor(MEMBERS, cv=2)),
    "elimination": (SWEPT, RFE(booster(), n_features_to_select=2)),
    "bagged trees": ("tree sweep", ensemble.BaggingRegressor(max_features=2, random_state=0)),
    "bagged lines": ("parts: additive", ensemble.BaggingRegressor(linear_model.Ridge(), 3)),
    "AdaBoost": ("tree sweep", ensemble.AdaBoostRegressor(n_estimators=9, random_state=0)),
    "XGBoost's forest": ("tree sweep", xgboost.XGBRFRegressor(n_estimators=5)),
    "XGBoost's line": ("additive", xgboost.XGBRegressor(booster="gblinear")),
    "CatBoost": ("table look-up", catboost.CatBoostRegressor(20, **QUIET)),
    "lasso": ("additive", linear_model.Lasso(0.01)),
    "splines": ("additive", make_pipeline(SplineTransformer(), linear_model.Ridge())),
    "SVR": ("kernel product", svm.SVR()),
    "kernel ridge": ("kernel product", KernelRidge(kernel="rbf")),
    "process": (
        "kernel product",
        GaussianProcessRegressor(PROCESS, optimizer=None, normalize_y=True),
    ),
    "polynomial kernel": ("general", svm.SVR(kernel="poly")),
}
CLASSIFIERS = {
    "calibrated": (SWEPT, CalibratedClassifierCV(classifier(), cv=2)),
    "isotonic": (SWEPT, CalibratedClassifierCV(classifier(), method="isotonic", cv=2)),
    "one against the rest": (SWEPT, OneVsRestClassifier(classifier())),
    "AdaBoost": ("tree sweep", ensemble.AdaBoostClassifier(n_estimators=9, random_state=0)),
    "tied forest": ("tree sweep", ensemble.RandomForestClassifier(4, random_state=0)),
    "CatBoost": ("table look-up", catboost.CatBoostClassifier(20, **QUIET)),
    "logistic": ("additive", linear_model.LogisticRegression()),
    "SVC": ("kernel product", svm.SVC(probability=True, random_state=0)),
}


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors(name, monkeypatch):
    path, model = REGRESSORS[name]
    matches_loop(on_path(path, model.fit(X, Y)), model.predict, X, "a", 1e-5)
    fast = ale(model, X, "a"), pdp2d(model, X, ["a", "k"], n_grid=5)
    monkeypatch.setattr(choice, "MIN_CELLS", np.inf)
    plain = ale(model, X, "a"), pdp2d(model, X, ["a", "k"], n_grid=5)
    for found, expected in zip(fast, plain, strict=True):
        close(values(found), values(expected), 1e-5)


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize("target", [THIRD, THIRD // 2], ids=["three classes", "two"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_probabilities_and_classes(name, target):
    path, model = CLASSIFIERS[name]
    result = on_path(path, model.fit(X, target), output=1)
    matches_loop(result, lambda d: model.predict_proba(d)[:, 1], X, "a", 1e-6)
    result = on_path(path, model, output=1, response="class")
    matches_loop(result, lambda d: model.predict(d).ravel() == 1, X, "a", 0)


def test_a_threshold_that_leaves_sit_on_exactly():
    forest = ensemble.RandomForestClassifier(10, random_state=0)
    model = FixedThresholdClassifier(forest, threshold=0.3).fit(X, Y > 1)
    result = on_path(SWEPT, model, response="class")
    assert (loop(lambda d: model.predict_proba(d)[:, 1], X, "a", grid_of(result)) == 0.3).any()
    matches_loop(result, model.predict, X, "a", 0)


def test_hard_votes_and_several_targets():
    trees = [(str(n), DecisionTreeClassifier(max_depth=n, random_state=0)) for n in (2, 3, 4, 5)]
    votes = ensemble.VotingClassifier(trees).fit(X, THIRD)
    result = on_path(SWEPT, votes, output=1, response="class")
    matches_loop(result, lambda d: votes.predict(d) == 1, X, "a", 0)
    both = MultiOutputRegressor(booster()).fit(X, np.c_[Y, Y**2])
    matches_loop(on_path(SWEPT, both, output=1), lambda d: both.predict(d)[:, 1], X, "a")


def test_differences_and_contrasts():
    trees, line = booster().fit(X, Y), linear_model.Ridge().fit(X, Y)
    result = on_path(f"{SWEPT}, additive", difference(trees, line))
    matches_loop(result, lambda d: trees.predict(d) - line.predict(d), X, "a")
    result = on_path(SWEPT, contrast(trees, "k", 5, 0))
    matches_loop(
        result, lambda d: trees.predict(d.assign(k=5)) - trees.predict(d.assign(k=0)), X, "a"
    )


@pytest.mark.parametrize("feature", ["a", "g", "town"])
def test_catboost_with_text_and_gaps(feature):
    towns = np.random.default_rng(0).integers(30, size=len(DATA))
    data = DATA.assign(town=[f"t{n}" for n in towns], a=DATA.a.mask(DATA.index % 11 == 0))
    model = catboost.CatBoostRegressor(60, cat_features=["g", "town"], **QUIET)
    model.fit(data, Y + towns % 3 * DATA.b)
    result = ice(model, data, feature, n_grid=40, missing=feature == "a")
    assert feature != "a" or result.diagnostics.path == "table look-up"
    matches_loop(result, model.predict, data, feature)


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize("seed", range(25))
def test_random_formulas(seed):
    random = np.random.default_rng(seed)
    terms = ["bs(a, df=5)", "a:b", "cr(a, df=3) * g", "I(a**2):k", "np.sin(a * b)", "C(k)", "a:b:g"]
    right = " + ".join(["a + b + k + g", *random.choice(terms, 2, replace=False)])
    family = [sm.families.Gaussian(), sm.families.Poisson()][seed % 2]
    fit = smf.glm(f"y ~ {right}", DATA.assign(y=(Y - Y.min()).round()), family=family).fit()
    feature = random.choice(["a", "a", "b"])
    result = ice(fit, DATA, feature, n_grid=30)
    if "np.sin" not in right and "estimable" not in result.diagnostics.reason:
        assert result.diagnostics.path == "additive", result.diagnostics.reason
    matches_loop(result, fit.predict, DATA, feature, 1e-8)


def test_rows_without_a_prediction_are_left_out_and_refusals_are_the_models():
    gappy = DATA.assign(b=DATA.b.mask(DATA.index % 50 == 7))
    fit = smf.ols("y ~ a + b + g", DATA.assign(y=Y)).fit()
    result = on_path("additive", fit, gappy)
    assert result.diagnostics.left_out == 6
    close(curves(result), loop(fit.predict, gappy.dropna(), "a", grid_of(result)))
    prepare = make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough")
    for last in (linear_model.Ridge(), svm.SVR(), ensemble.AdaBoostRegressor(n_estimators=3)):
        with pytest.raises(ValueError, match="contains NaN"):
            ice(make_pipeline(prepare, last).fit(DATA, Y), gappy, "a")


def test_a_subclass_keeps_its_own_predict():
    class Capped(linear_model.Ridge):
        def predict(self, X):
            return np.where(X["b"] == DATA.b[123], 0, super().predict(X))

    model = TransformedTargetRegressor(Capped()).fit(X, Y)
    matches_loop(on_path("parts: pipeline", model), model.predict, X, "a")


@pytest.mark.parametrize("right", ["a + b + g", "bs(a, df=4) * b + g"])
def test_bands_on_the_additive_path(right):
    data = DATA.assign(y=(Y - Y.min()).round(), years=1 + DATA.k)
    fit = smf.glm(f"y ~ {right}", data, family=sm.families.Poisson(), exposure=data.years).fit()
    result = pdp(fit, data, "a", exposure="years", se=True, n_grid=24)
    assert result.diagnostics.path == "additive", result.diagnostics.reason
    for _, point in result.to_frame()[::6].iterrows():
        moved = data.assign(a=point.value)
        expected = fit.get_prediction(moved, exposure=data.years, which="mean", average=True)
        error = point.prediction * np.log(point.upper / point.prediction) / 1.959964
        close([point.prediction, error], np.ravel([expected.predicted, expected.se]), 1e-5)
