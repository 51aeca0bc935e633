"""Random models, wrappers, frames and settings, on every path, against a plain loop.

A long run on fresh seeds, whose summary names each seed that fails:

    GEOM_ICE_CASES=20000 GEOM_ICE_FIRST_SEED=1000 pytest tests/test_differential.py -m "" --tb=line
"""

import os
import warnings
from importlib.util import find_spec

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
from statsmodels.duration.hazard_regression import PHReg

from geom_ice import ale, ice, pdp
from geom_ice.engine.shortcuts import choice, sweep

FIRST_SEED = int(os.environ.get("GEOM_ICE_FIRST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("GEOM_ICE_CASES", 190)))
NUMBERS, LEVELS = ["a", "my b", "k", "time", "flag"], ["g", "city"]
PATHS = {
    # The fewest cells for a shortcut, the fewest cells x trees for the sweep, and the fewest
    # features that walk the trees together.
    "general": (np.inf, np.inf, np.inf),
    "shortcuts without the sweep": (0, np.inf, np.inf),
    "all shortcuts": (0, 0, np.inf),
    "all features in one walk": (0, 0, 2),
}
KERNELS = (
    # On raw timestamps, its own predictions are rounding errors that change with the batch.
    make_pipeline(preprocessing.StandardScaler(), KernelRidge(kernel="rbf")),
    GaussianProcessRegressor(alpha=0.1, optimizer=None),
)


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


def wrapped(estimator, random, is_classifier, unit):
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
        steps = pick(random, np.round, np.floor)
        stepped = TransformedTargetRegressor(
            estimator, func=lambda y: y / unit, inverse_func=lambda y: steps(y) * unit
        )
        options += [logged, stepped, stepped, ensemble.VotingRegressor(members, weights=[1, 3])]
    return clone(pick(random, *options))


def random_model(random, data, signal):
    """A fitted model, its inputs in order, and its number of classes."""
    n_classes = pick(random, 0, 0, 2, 3)
    offset, unit = pick(random, (0, 1), (0, 1), (1e4, 1), (1e6, 1), (1.7e9, 600), (0, 1e-9))
    target = offset + unit * (signal - signal.min() + 1).round(pick(random, 0, 9))
    if n_classes:
        target = pd.qcut(signal, n_classes, labels=False)
    estimator, takes_levels = random_estimator(random, bool(n_classes))
    model, inputs = wrapped(estimator, random, bool(n_classes), unit), NUMBERS + LEVELS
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


def allowed_errors(curves):
    """For each cell: float32's rounding, but no more than 1% of the range of the curves."""
    magnitudes = np.abs(curves) + np.median(np.abs(curves))
    span = np.ptp(curves, axis=1).max()
    if span <= 1e-4 * np.ptp(curves):  # flat, but for the model's own rounding
        span = np.ptp(curves)
    return np.minimum(2e-5 * magnitudes + 1e-6 * span, 0.01 * span) + 1e-13 * magnitudes


def each_path(monkeypatch, n_features=1):
    for path, (min_cells, min_sweep_work, min_jobs) in PATHS.items():
        if n_features < min_jobs < np.inf:
            continue
        monkeypatch.setattr(choice, "MIN_CELLS", min_cells)
        monkeypatch.setattr(choice, "MIN_SWEEP_WORK", min_sweep_work)
        monkeypatch.setattr(sweep, "MIN_JOBS", min_jobs)
        yield path


def ale_by_definition(predict, data, feature, edges):
    """The rise over each bin, and the error allowed in it."""
    bins = np.searchsorted(edges[1:], data[feature])
    ends = (edges[bins].astype(data[feature].dtype), edges[bins + 1].astype(data[feature].dtype))
    low, high = (np.asarray(predict(data.assign(**{feature: end})), float) for end in ends)
    cells = np.c_[low, high]
    return pd.Series(high - low).groupby(bins).mean().to_numpy(), allowed_errors(cells).max()


def outcome(compute):
    try:
        return compute(), None
    except Exception as error:
        return None, error


@pytest.mark.sweep(quick=20)
@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 10])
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
        expected, room = rises or (None, None)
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
            room, weights = allowed_errors(expected), None
            if random.random() < 0.3:
                settings["center"], expected = True, expected - expected[:, :1]
                room = room + room[:, :1]
            if statistic is pdp:
                if random.random() < 0.5:
                    settings["weights"], weights = "w", data.w
                expected, room = np.average([expected, room], 1, weights)

    for path in each_path(monkeypatch):
        result, refusal = outcome(lambda: statistic(model, shown, feature, **settings))
        if error is not None:
            assert isinstance(refusal, ValueError), (path, error)
            assert type(refusal.__cause__ or refusal) is type(error), (path, refusal)
        elif not np.isfinite(expected).all():
            assert "infinity" in str(refusal) or result.diagnostics.left_out
        else:
            assert refusal is None, (path, refusal)
            actual = np.diff(values(result)) if statistic is ale else values(result)
            assert (np.abs(actual - expected.ravel()) <= np.ravel(room)).all(), path


@pytest.mark.sweep(quick=6)
@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 5 == 1])
def test_many_features_in_one_call_give_the_numbers_of_each_alone(seed, monkeypatch):
    warnings.simplefilter("ignore")
    random = np.random.default_rng(seed)
    training, signal = random_frame(random)
    model, inputs, n_classes = random_model(random, training, signal)
    settings, predict = random_question(random, model, inputs, n_classes)
    data = pick(random, training, training[:3], with_rarities(training, random))
    features = random.permutation(inputs)[: random.integers(2, 8)].tolist()
    on_grid = {"n_grid": 4, "reference": training, "categorical": dict.fromkeys(LEVELS, True)}
    if "city" in features and random.random() < 0.5:  # which leaves some levels off the grid
        on_grid["grid"] = {"city": training.city[:2].tolist()}
    zeros = pdp(lambda d: np.zeros(len(d)), data, features, **on_grid)
    grids = [effect.axes[0] for effect in zeros.effects]
    loops, error = outcome(
        lambda: [loop(predict, data, *pair) for pair in zip(features, grids, strict=True)]
    )

    for path in each_path(monkeypatch, len(features)):
        result, refusal = outcome(lambda: ice(model, data, features, **settings, **on_grid))
        if error is not None:
            assert isinstance(refusal, ValueError), (path, error)
        elif all(np.isfinite(expected).all() for expected in loops):
            assert refusal is None, (path, refusal)
            for effect, expected in zip(result.effects, loops, strict=True):
                errors = np.abs(effect.prediction[:, :, 0] - expected)
                assert (errors <= allowed_errors(expected)).all(), (path, effect.features[0].name)


def random_survival_model(random, data, signal):
    """A fit to censored times with ties, and the columns that it takes."""
    risk = np.exp(signal / signal.std() * pick(random, 0.5, 2))
    years = (random.exponential(np.median(risk) / risk) * 4).clip(max=10).round(1) + 0.1
    died = (random.random(len(data)) < 0.7) | (years < 0.5)
    numbers, strata = NUMBERS[:4], pick(random, None, ["flag"], ["flag", "g"])
    data = data[[*numbers, *(strata or [])]]
    library = pick(random, "statsmodels", "sksurv", "sksurv", "lifelines")
    if library == "sksurv" and find_spec("sksurv"):
        from sksurv import ensemble, linear_model, util

        cox = linear_model.CoxPHSurvivalAnalysis(alpha=1)
        model = pick(
            random,
            make_pipeline(preprocessing.StandardScaler(), cox),
            ensemble.RandomSurvivalForest(3, random_state=0),
            ensemble.GradientBoostingSurvivalAnalysis(n_estimators=4, random_state=0),
        )
        return model.fit(data[numbers], util.Surv.from_arrays(died, years)), numbers
    if library == "lifelines" and find_spec("lifelines"):
        from lifelines import CoxPHFitter

        fitter = CoxPHFitter(penalizer=0.1, strata=strata)
        return fitter.fit(data.assign(years=years, died=died), "years", "died"), list(data)
    formula = "years ~ scale(a) + Q('my b') " + pick(random, "+ k", "* k", "+ C(k > 1)")
    stratum = {"strata": "flag"} if strata else {}
    fit = PHReg.from_formula(formula, data.assign(years=years), status=died, **stratum).fit()
    return fit, numbers[:3]


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize("seed", [seed for seed in SEEDS if not seed % 10])
def test_every_path_gives_the_same_survival(seed, monkeypatch):
    warnings.simplefilter("ignore")
    random = np.random.default_rng(seed)
    training, signal = random_frame(random)
    training = training.astype({"k": int, "flag": int})  # lifelines fails on a boolean stratum
    model, inputs = random_survival_model(random, training, signal)
    data = with_rarities(training, random)
    feature, statistic = pick(random, *inputs), pick(random, ice, pdp)
    settings = {"times": pick(random, None, 1, [0, 0.35, 2]), "reference": training}
    (general, error), *others = (
        outcome(lambda: statistic(model, data, feature, **settings)) for _ in each_path(monkeypatch)
    )
    for result, refusal in others:
        assert type(refusal) is type(error), (refusal, error)
        if error is None:
            expected = values(general)
            room = np.minimum(1e-8 * (1 + np.abs(expected)), 1e-6 * np.ptp(expected)) + 1e-13
            assert (np.abs(values(result) - expected) <= room).all(), result.diagnostics.path
    assert error is None or isinstance(error, ValueError), error
