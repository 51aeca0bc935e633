"""Wrapped models and models that are no trees, against a plain loop over their own predict."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from catboost import CatBoostRegressor
from interpret.glassbox import ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from plotnine import ggplot
from pygam import LinearGAM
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
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import agree, row, save, table, timed
from workloads import CATEGORIES, FEATURES, data_set
from xgboost import XGBRegressor, XGBRFRegressor

import geom_ice as gi

SIZES, KERNEL_SIZES = (1_000, 20_000), (200, 1_000)
TRAINING_ROWS, KERNEL_ROWS = 10_000, 2_000


def cases(source):
    """By name: a function that fits a model, and returns it, its settings and its own predict."""
    X, y = (part[:TRAINING_ROWS] for part in data_set(source))
    y, levels, feature = y / y.mean(), CATEGORIES[source], FEATURES[source]
    high, third = y > y.median(), pd.qcut(y, 3, labels=False)
    booster = partial(LGBMRegressor, n_estimators=200, verbose=-1)
    classifier = partial(LGBMClassifier, n_estimators=200, verbose=-1)

    def numbers(model, target=y, rows=None):
        model.fit(X[:rows], target[:rows])
        return model, {}, model.predict

    def chances(model, target=high, rows=None):
        model.fit(X[:rows], target[:rows])
        return model, {"output": model.classes_[1]}, lambda d: model.predict_proba(d)[:, 1]

    def classes(model, rows=None):
        model.fit(X[:rows], high[:rows])
        return model, {"response": "class"}, model.predict

    def piped(last):
        encode = (OneHotEncoder(handle_unknown="ignore"), levels)
        return make_pipeline(
            make_column_transformer(encode, remainder=StandardScaler(), sparse_threshold=0), last
        )

    def formula(right):
        others = [f"C({name})" if name in levels else name for name in X if name != feature]
        family = sm.families.Gamma(sm.families.links.Log())
        whole = data_set(source)[0].assign(target=data_set(source)[1] / data_set(source)[1].mean())
        fit = smf.glm(f"target ~ {right} + {' + '.join(others)}", whole, family=family).fit()
        return fit, {}, fit.predict

    def difference():
        a, b = booster().fit(X, y), XGBRegressor(n_estimators=200).fit(X, y)
        return gi.difference(a, b), {}, lambda d: a.predict(d) - b.predict(d)

    def contrast():
        model, name = booster().fit(X, y), levels[0]
        at = [
            lambda d, value=value: model.predict(d.assign(**{name: value})) for value in (1.0, 3.0)
        ]
        return gi.contrast(model, name, 1.0, 3.0), {}, lambda d: at[0](d) - at[1](d)

    def two_targets():
        model = MultiOutputRegressor(booster()).fit(X, np.c_[y, np.log(y)])
        return model, {"output": 1}, lambda d: model.predict(d)[:, 1]

    def cat(**options):
        return CatBoostRegressor(500, verbose=False, allow_writing_files=False, **options)

    def text():
        model = cat(cat_features=levels).fit(as_text(X, levels), y)
        return model, {}, model.predict

    members = [
        ("a", booster()),
        ("b", XGBRegressor(n_estimators=200)),
        ("c", piped(linear_model.Ridge())),
    ]
    logged = TransformedTargetRegressor(booster(), func=np.log, inverse_func=np.exp)
    process = GaussianProcessRegressor(1.0 * kernels.RBF(3) + kernels.WhiteKernel(), optimizer=None)
    spline = f"bs({feature}, df=6)"
    return {
        "calibrated LightGBM": lambda: chances(CalibratedClassifierCV(classifier())),
        "LightGBM on a log target": lambda: numbers(logged),
        "voting": lambda: numbers(ensemble.VotingRegressor(members)),
        "stacking": lambda: numbers(ensemble.StackingRegressor(members, cv=2)),
        "one against the rest": lambda: chances(OneVsRestClassifier(classifier()), third),
        "two targets": two_targets,
        "threshold": lambda: classes(FixedThresholdClassifier(classifier(), threshold=0.3)),
        "feature elimination": lambda: numbers(RFE(booster(), n_features_to_select=6)),
        "`difference`": difference,
        "`contrast`": contrast,
        "bagged trees": lambda: numbers(ensemble.BaggingRegressor(n_estimators=30, random_state=0)),
        "AdaBoost classifier": lambda: chances(ensemble.AdaBoostClassifier(random_state=0)),
        "AdaBoost regressor": lambda: numbers(ensemble.AdaBoostRegressor(random_state=0)),
        "XGBoost's forest": lambda: numbers(XGBRFRegressor()),
        "LightGBM's classes": lambda: classes(classifier()),
        "forest's classes": lambda: classes(
            ensemble.RandomForestClassifier(random_state=0, n_jobs=-1)
        ),
        "CatBoost": lambda: numbers(cat()),
        "CatBoost with text": text,
        "linear regression": lambda: numbers(linear_model.LinearRegression()),
        "logistic regression": lambda: chances(linear_model.LogisticRegression()),
        "ridge pipeline": lambda: numbers(piped(linear_model.Ridge())),
        "logistic pipeline": lambda: chances(piped(linear_model.LogisticRegression())),
        "Poisson pipeline": lambda: numbers(piped(linear_model.PoissonRegressor())),
        "formula with a spline": lambda: formula(spline),
        "spline in an interaction": lambda: formula(f"{spline} * {X.columns[-1]}"),
        "EBM": lambda: numbers(
            ExplainableBoostingRegressor(outer_bags=1, max_rounds=200, n_jobs=1)
        ),
        "pygam": lambda: numbers(LinearGAM()),
        "kernel: SVR": lambda: numbers(piped(svm.SVR()), rows=KERNEL_ROWS),
        "kernel: SVC": lambda: classes(piped(svm.SVC()), KERNEL_ROWS),
        "kernel: ridge": lambda: numbers(piped(KernelRidge(kernel="rbf")), rows=KERNEL_ROWS),
        "kernel: Gaussian process": lambda: numbers(piped(process), rows=KERNEL_ROWS),
    }


def as_text(data, names):
    return data.assign(**{name: "level " + data[name].astype(str) for name in names})


def plain_loop(predict, data, feature, grid):
    return np.transpose([predict(data.assign(**{feature: value})) for value in grid])


def plain_figure(grid, curves):
    """The least that a figure of the loop's curves could cost."""
    figure = Figure()
    axes = figure.subplots()
    axes.add_collection(LineCollection([np.c_[grid, own] for own in curves[:1_000]], alpha=0.1))
    axes.plot(grid, curves.mean(axis=0))
    save(figure)


def compare(name, source, rows, fit):
    model, settings, predict = fit()
    data, feature = data_set(source)[0][:rows], FEATURES[source]
    data = as_text(data, CATEGORIES[source]) if name == "CatBoost with text" else data
    grid = np.linspace(*data[feature].quantile([0.01, 0.99]), 100)
    loop, expected = timed(plain_loop, predict, data, feature, grid)
    ours, result = timed(gi.ice, model, data, feature, grid=grid, **settings)
    agree(result.to_frame().prediction.to_numpy(), expected.ravel().astype(float))
    plot = ggplot(data) + gi.stat_ice(model=model, feature=feature, grid=grid, **settings)
    figure, drawing = timed(save, plot + gi.stat_pdp())[0], timed(plain_figure, grid, expected)[0]
    return f"{ours:.3f} s, {loop / ours:.1f}x", f"{figure:.2f} s, {(loop + drawing) / figure:.1f}x"


def structures(chosen=""):
    table("ICE on 100 points, against a plain loop", "model", "small", "as PNG", "large", "as PNG")
    small, large = cases("txhousing"), cases("diamonds")
    for name in (name for name in small if chosen in name):
        sizes = KERNEL_SIZES if name.startswith("kernel") else SIZES
        row(
            name,
            *compare(name, "txhousing", sizes[0], small[name]),
            *compare(name, "diamonds", sizes[1], large[name]),
        )
