"""Random models, wrappers, frames and settings, on every path, against a plain loop.

Set GEOM_ICE_CASES to run more than the usual number of cases.
"""

import os
import warnings

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from oracles import grid_of, loop, values
from sklearn import clone, ensemble, linear_model, preprocessing, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import RFE
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from geom_ice import ale, ice, pdp
from geom_ice.engine.shortcuts import choice

N_CASES = int(os.environ.get("GEOM_ICE_CASES", 200))
NUMBERS, LEVELS = ["a", "my b", "k", "time", "flag"], ["g", "city"]
PATHS = {
    # The fewest cells for a shortcut, and the fewest cells x trees for the sweep.
    "general": (np.inf, np.inf),
    "shortcuts without the sweep": (0, np.inf),
    "all shortcuts": (0, 0),
}


KERNELS = KernelRidge(kernel="rbf"), GaussianProcessRegressor(alpha=0.1, optimizer=None)


def pick(random, *options):
    return options[random.integers(len(options))]


def random_frame(random):
    n = int(random.integers(60, 400))
    cities = pick(random, ["Bern", "Chur", "Sion", "Zug"], ["Bern", "z", "é", "ü"])
    data = pd.DataFrame(
        {
            "a": random.standard_t(3, n) * pick(random, 1, 1e-6, 1e6),
            "my b": random.exponential(size=n).round(1).astype(pick(random, "float32", "float64")),
            "k": random.poisson(2, n).astype(pick(random, "int8", "int64")),
            "time": 1_700_000_000 + random.integers(5_000, size=n),
            "flag": random.random(n) < 0.3,
            "g": pd.Categorical(random.integers(1, 5, n) * 3, categories=[12, 3, 9, 6]),
            "city": pd.Categorical(
                np.r_[cities, random.choice(cities, n - 4, p=[0.6, 0.38, 0.01, 0.01])]
            ),
        }
    )
    signal = np.tanh(data.a / data.a.std()) * (1 + data.flag) + np.sin(data.time / 900) + data.k / 3
    signal += data["my b"] * (data.g == 3) + 4 * (data.city == cities[2])
    return data, signal + random.normal(0, 0.3, n)


def with_rarities(data, random):
    """A few rows unlike any in training, and the rows in another order."""
    data = data.copy()
    for name in random.choice(["a", "my b"], random.integers(3)):
        data.loc[random.integers(len(data)), name] = pick(random, np.nan, np.nan, -1e30, -0.0)
    if random.random() < 0.1:
        data.loc[random.integers(len(data)), "a"] = pick(random, 1e39, np.inf)
    return data.sample(frac=1, random_state=0)


def random_estimator(random, is_classifier):
    """An estimator, and whether it takes categories as they are."""
    name = "Classifier" if is_classifier else "Regressor"
    size = {"n_estimators": int(random.integers(2, 7)), "max_depth": int(random.integers(1, 7))}
    linear = linear_model.LogisticRegression() if is_classifier else linear_model.Ridge()
    loss = {} if is_classifier else {"loss": pick(random, "squared_error", "poisson")}
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    return pick(
        random,
        (linear, False),
        (
            svm.SVC()
            if is_classifier
            else pick(random, svm.SVR(), linear_model.PoissonRegressor()),
            False,
        ),
        (getattr(tree, f"DecisionTree{name}")(random_state=0), False),
        (getattr(ensemble, f"RandomForest{name}")(**size, random_state=0), False),
        (getattr(ensemble, f"GradientBoosting{name}")(**size, random_state=0), False),
        (
            getattr(ensemble, f"HistGradientBoosting{name}")(
                max_iter=5, min_samples_leaf=2, **loss
            ),
            True,
        ),
        (getattr(xgboost, f"XGB{name}")(**size, enable_categorical=True, min_child_weight=0), True),
        (
            getattr(lightgbm, f"LGBM{name}")(
                **size, min_child_samples=2, min_data_per_group=2, verbose=-1
            ),
            True,
        ),
        (getattr(catboost, f"CatBoost{name}")(**size, **quiet), False),
        (getattr(catboost, f"CatBoost{name}")(**size, **quiet, cat_features=tuple(LEVELS)), True),
        (getattr(xgboost, f"XGBRF{name}")(**size), False),
        (getattr(ensemble, f"AdaBoost{name}")(n_estimators=5, random_state=0), False),
        (getattr(ensemble, f"Bagging{name}")(max_features=0.7, random_state=0), False),
        (svm.SVC(probability=True) if is_classifier else pick(random, *KERNELS), False),
    )


def wrapped(estimator, random, is_classifier):
    name = "Classifier" if is_classifier else "Regressor"
    members = [("one", estimator), ("two", random_estimator(random, is_classifier)[0])]
    options = [estimator] * 6 + [
        GridSearchCV(estimator, {}, cv=2),
        RFE(estimator, n_features_to_select=4),
        getattr(ensemble, f"Stacking{name}")(members, cv=2),
        getattr(ensemble, f"Bagging{name}")(estimator, 3, random_state=0),
    ]
    if is_classifier:
        options += [
            CalibratedClassifierCV(estimator, method=pick(random, "sigmoid", "isotonic"), cv=2),
            OneVsRestClassifier(estimator),
            ensemble.VotingClassifier(members, voting=pick(random, "hard", "soft")),
            FixedThresholdClassifier(estimator, threshold=0.4),
        ]
    else:
        logged = TransformedTargetRegressor(estimator, func=np.log1p, inverse_func=np.expm1)
        options += [logged, ensemble.VotingRegressor(members, weights=[1, 3])]
    return clone(pick(random, *options))


def random_model(random, data, signal):
    """A fitted model, its inputs in order, and its number of classes."""
    n_classes = pick(random, 0, 0, 2, 3)
    target = pd.qcut(signal, n_classes, labels=False) if n_classes else signal - signal.min() + 1
    estimator, takes_levels = random_estimator(random, bool(n_classes))
    model, inputs = wrapped(estimator, random, bool(n_classes)), NUMBERS + LEVELS
    if random.random() < 0.6:
        encoder = pick(random, preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder)()
        scaler = pick(random, "passthrough", preprocessing.StandardScaler(), SimpleImputer())
        steps = (encoder, LEVELS), (scaler, NUMBERS[:4]), ("passthrough", ["flag"])
        prepare = make_column_transformer(*steps, sparse_threshold=pick(random, 0, 1))
        model = make_pipeline(prepare, model)
    elif not takes_levels:
        inputs = NUMBERS
    if random.random() < 0.3:
        data = data.assign(a=data.a.mask(data.index % 20 == 7))
    try:
        model.fit(data[inputs], target)
        model.predict(data[inputs])
    except Exception:  # not every library works in every wrapper, or on every frame
        return random_model(random, data.assign(a=data.a.fillna(0)), signal)
    return model, inputs, n_classes


def random_question(random, model, inputs, n_classes):
    """Settings, and the model's own way to the numbers that they ask for."""
    if not n_classes:
        return {}, lambda d: model.predict(d[inputs])
    output = int(random.integers(n_classes))
    responses = ["class"] + ["probability"] * 2 * hasattr(model, "predict_proba")
    if n_classes == 2 and isinstance(model, linear_model.LogisticRegression):
        responses.append("link")
    response = pick(random, *responses)

    def predict(d):
        if response == "class":
            return np.ravel(model.predict(d[inputs])) == output
        if response == "link":
            return model.decision_function(d[inputs]) * (1 if output else -1)
        return model.predict_proba(d[inputs])[:, output]

    return {"output": output, "response": response}, predict


def ale_by_definition(predict, data, feature, edges):
    """The rise over each bin."""
    bins = np.searchsorted(edges[1:], data[feature])
    ends = (edges[bins].astype(data[feature].dtype), edges[bins + 1].astype(data[feature].dtype))
    low, high = (np.asarray(predict(data.assign(**{feature: end})), float) for end in ends)
    return pd.Series(high - low).groupby(bins).mean().to_numpy(), np.abs(high).max()


def outcome(compute):
    try:
        return compute(), None
    except Exception as error:
        return None, error


@pytest.mark.parametrize("seed", range(N_CASES))
def test_every_path_gives_a_plain_loops_numbers_and_errors(seed, monkeypatch):
    warnings.simplefilter("ignore")
    random = np.random.default_rng(seed)
    training, signal = random_frame(random)
    model, inputs, n_classes = random_model(random, training, signal)
    settings, predict = random_question(random, model, inputs, n_classes)
    data = with_rarities(training, random).assign(w=random.integers(3, size=len(training)))
    shown = data.iloc[:, random.permutation(data.shape[1])]
    feature, statistic = pick(random, *inputs), pick(random, ice, ice, pdp, pdp, ale)

    if statistic is ale and feature in ("k", "time"):
        edges = np.unique(data[feature].quantile([0, 0.3, 0.6, 1], interpolation="lower"))
        rises, error = outcome(lambda: ale_by_definition(predict, data, feature, edges))
        expected, scale = rises or (None, None)
        settings["grid"] = edges
    else:
        statistic = pdp if statistic is ale else statistic
        on_grid = {
            "n_grid": int(random.integers(2, 9)),
            "missing": feature == "a" and random.random() < 0.2,
        }
        on_grid |= {"reference": training, "categorical": feature in (*LEVELS, "flag")}
        grid = grid_of(pdp(lambda d: np.zeros(len(d)), data, feature, **on_grid))
        expected, error = outcome(lambda: loop(predict, data, feature, grid))
        settings |= on_grid
        if error is None:
            scale, weights = np.abs(expected), None
            if random.random() < 0.3:
                settings["center"], expected = True, expected - expected[:, :1]
                scale = scale + scale[:, :1]
            if statistic is pdp:
                if random.random() < 0.5:
                    settings["weights"], weights = "w", data.w
                expected, scale = (np.average(own, 0, weights) for own in (expected, scale))

    for path, (min_cells, min_sweep_work) in PATHS.items():
        monkeypatch.setattr(choice, "MIN_CELLS", min_cells)
        monkeypatch.setattr(choice, "MIN_SWEEP_WORK", min_sweep_work)
        result, refusal = outcome(lambda: statistic(model, shown, feature, **settings))
        if error is not None:
            assert isinstance(refusal, ValueError), (path, error)
            assert type(refusal.__cause__ or refusal) is type(error), (path, refusal)
        elif not np.isfinite(expected).all():
            assert "infinity" in str(refusal) or result.diagnostics.left_out
        else:
            assert refusal is None, (path, refusal)
            found = np.diff(values(result)) if statistic is ale else values(result)
            room = 1e-5 * (np.ravel(scale) + np.median(scale)) + 1e-6
            assert (np.abs(found - expected.ravel()) <= room).all(), path
