"""What XGBoost, LightGBM and CatBoost each get wrong when they are called naively."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from oracles import close, loop, matches_loop, simulated, values
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from geom_ice import ice, pdp

DATA, Y = simulated(300)
X = DATA[["a", "b", "k"]]
SOLD, SIZE = (Y > 1).astype(int), pd.qcut(Y, 3, labels=False)
CLAIMS = np.random.default_rng(0).poisson(X.b * np.exp(X.a / 2))
CAT = {"iterations": 10, "verbose": False, "allow_writing_files": False}
IS_OLD_XGBOOST = tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 1)
KEEPS_LEVELS = pytest.mark.skipif(IS_OLD_XGBOOST, reason="this XGBoost keeps no levels")
LIGHT = {"n_estimators": 10, "verbose": -1}
REGRESSORS = [
    xgboost.XGBRegressor(n_estimators=9),
    lightgbm.LGBMRegressor(**LIGHT),
    catboost.CatBoostRegressor(**CAT),
]


@pytest.fixture(params=["general", "tree sweep"])
def matches(request):
    if request.param == "tree sweep":
        request.getfixturevalue("shortcuts")

    def check(model, predict, data=X, feature="a", **settings):
        result = ice(model, data, feature, n_grid=8, **settings)
        matches_loop(result, predict, data, feature, 1e-5)
        if "catboost" not in type(model).__module__:
            assert result.diagnostics.path == request.param, result.diagnostics.reason

    return check


@pytest.mark.parametrize(
    "model",
    [xgboost.XGBClassifier, lightgbm.LGBMClassifier, catboost.CatBoostClassifier],
)
def test_unfitted(model):
    with pytest.raises(ValueError, match="not fitted"):
        pdp(model(), X, "a")


def test_xgboost_stops_early(matches):
    watched = [(xgboost.DMatrix(X[200:], Y[200:]), "test")]
    options = {"evals": watched, "early_stopping_rounds": 9, "verbose_eval": False}
    booster = xgboost.train({"eta": 0.9}, xgboost.DMatrix(X[:200], Y[:200]), 99, **options)
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    matches(booster, lambda d: booster.predict(xgboost.DMatrix(d)))  # which uses every round
    wrapped = xgboost.XGBRegressor(early_stopping_rounds=9, learning_rate=0.9)
    wrapped.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=False)
    matches(wrapped, wrapped.predict)


def test_xgboost_keeps_its_missing_value(matches):
    model = xgboost.XGBRegressor(n_estimators=9, missing=3).fit(X, Y)
    matches(model, model.predict, feature="k")


def test_xgboost_objectives_that_hide_probabilities(matches):
    booster = xgboost.train(
        {"objective": "multi:softmax", "num_class": 3}, xgboost.DMatrix(X, SIZE)
    )
    margins = lambda d: booster.predict(xgboost.DMatrix(d), output_margin=True)  # noqa: E731
    matches(booster, lambda d: softmax(margins(d), axis=1)[:, 2], output=2)
    raw = xgboost.XGBClassifier(n_estimators=9, objective="binary:logitraw").fit(X, SOLD)
    matches(raw, lambda d: expit(raw.predict(d, output_margin=True)))
    matches(raw, lambda d: raw.predict(d, output_margin=True), response="link")


@KEEPS_LEVELS
def test_xgboost_unseen_categories(matches):
    model = xgboost.XGBRegressor(n_estimators=9, enable_categorical=True).fit(DATA, Y)
    unused = DATA.assign(g=DATA.g.cat.add_categories("new"))
    matches(model, lambda d: model.predict(d.astype({"g": DATA.g.dtype})), unused, "g")
    with pytest.raises(ValueError, match="'new', which the model was not fitted on"):
        pdp(model, DATA.assign(g=["new", "p"] * 150), "a")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_xgboost_integer_categories(matches, dtype):
    data = X.assign(k=pd.Categorical((10 * X.k).astype(dtype)))
    model = xgboost.XGBRegressor(n_estimators=9, enable_categorical=True).fit(data, Y + X.k % 2)
    matches(model, model.predict, data, "k")
    plain = X.assign(k=10 * X.k)
    if IS_OLD_XGBOOST:
        with pytest.raises(ValueError, match="pandas category dtype"):
            pdp(model, plain, "a")
    else:
        matches(model, lambda d: model.predict(d.astype({"k": dtype}).astype(data.dtypes)), plain)


def test_lightgbm_with_spaces_and_reordered_columns(matches):
    data = DATA.rename(columns={"a": "my a", "g": "my g"})
    model = lightgbm.LGBMRegressor(**LIGHT).fit(data, Y)
    matches(model, lambda d: model.predict(d[data.columns]), data.iloc[:, ::-1], "my a")


def test_lightgbm_categories_are_not_their_codes(matches):
    data = X.assign(k=pd.Categorical(5 - X.k, categories=[5, 3, 1, 0, 2, 4]))
    model = lightgbm.LGBMRegressor(**LIGHT, min_data_per_group=5).fit(data, Y + 3 * X.k)
    matches(model, model.predict, data, "k")


def test_lightgbm_stops_early(matches):
    booster = lightgbm.train(
        {"verbose": -1, "learning_rate": 0.9},
        lightgbm.Dataset(X[:200], Y[:200]),
        valid_sets=[lightgbm.Dataset(X[200:], Y[200:])],
        callbacks=[lightgbm.early_stopping(9, verbose=False)],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.current_iteration()
    matches(booster, booster.predict)


def test_lightgbm_init_score(matches):
    model = lightgbm.LGBMRegressor(**LIGHT, objective="poisson")
    matches(model.fit(X, CLAIMS), model.predict)
    model.fit(X, CLAIMS, init_score=np.log(5 * X.b))
    matches(model, lambda d: model.predict(d) * d.b, exposure="b")
    with pytest.raises(ValueError, match="init_score"):
        pdp(model, X, "a")


def test_lightgbm_classes(matches):
    model = lightgbm.LGBMClassifier(**LIGHT).fit(X, np.array(list("sml"))[SIZE])
    matches(model, lambda d: model.predict_proba(d)[:, 2], output="s")


@pytest.mark.parametrize(
    "model",
    REGRESSORS,
    ids=lambda model: type(model).__name__,
)
def test_fitted_on_arrays_and_polars(model, matches):
    model = clone(model)
    matches(model.fit(X.to_numpy(), Y), lambda d: model.predict(d.to_numpy()))
    model.fit(pl.from_pandas(X), Y.to_numpy())
    order = 1 if IS_OLD_XGBOOST else -1  # the old versions keep no names from polars
    matches(model, lambda d: model.predict(pl.from_pandas(d[list(X)])), X.iloc[:, ::order])


def test_catboost_categories_that_became_floats(matches):
    model = catboost.CatBoostRegressor(**CAT, cat_features=["k"]).fit(X, Y + X.k)
    floats = X.astype({"k": float}).iloc[:, ::-1]
    matches(model, lambda d: model.predict(d[list(X)].astype({"k": int})), floats, "k")


def test_catboost_base_class_gives_probabilities(matches):
    model = catboost.CatBoost(CAT | {"loss_function": "Logloss"}).fit(X, SOLD)
    matches(model, lambda d: expit(model.predict(d)))


def test_catboost_classes_in_reverse(matches):
    model = catboost.CatBoostClassifier(**CAT, class_names=[1, 0]).fit(X, SOLD)
    assert model.classes_.tolist() == [1, 0]
    matches(model, lambda d: model.predict_proba(d)[:, 0])


def test_catboost_stops_early(matches):
    model = catboost.CatBoostRegressor(**CAT | {"iterations": 99}, learning_rate=0.9)
    model.fit(X[:200], Y[:200], eval_set=(X[200:], Y[200:]), early_stopping_rounds=5)
    matches(model, model.predict)


@pytest.mark.parametrize("dtype", [bool, object, "category"])
def test_catboost_flags_as_categories(matches, dtype):
    data = X.assign(k=(X.k > 2).astype(dtype))
    model = catboost.CatBoostRegressor(**CAT, cat_features=["k"]).fit(data, Y + X.k)
    matches(model, model.predict, data, "k")


def test_catboost_threshold_and_variance(matches):
    model = catboost.CatBoostClassifier(**CAT).fit(X, SOLD)
    model.set_probability_threshold(0.3)
    matches(model, model.predict, response="class")
    unsure = catboost.CatBoostRegressor(**CAT, loss_function="RMSEWithUncertainty").fit(X, Y)
    matches(unsure, lambda d: unsure.predict(d)[:, 1], output=1)


def test_a_row_without_a_prediction_has_no_class():
    model = lightgbm.LGBMClassifier(**LIGHT).fit(X, SOLD)
    data = X.assign(start=np.where(X.index < 30, np.nan, 0))
    assert pdp(model, data, "a", offset="start", response="class").diagnostics.left_out == 30


@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbm_integer_categories_given_as_plain_integers(matches, ordered):
    plain = X.assign(k=10 * X.k + 5, j=(X.b // 1).astype(int), g=DATA.g)
    data = plain.assign(k=pd.Categorical(plain.k, ordered=ordered))
    model = lightgbm.LGBMRegressor(**LIGHT, min_data_per_group=5)
    model.fit(data, Y + X.k % 2, categorical_feature=["j", "g"] if ordered else "auto")
    matches(model, lambda d: model.predict(d.astype(data.dtypes)), plain, "k")


def test_lightgbm_that_cannot_tell_which_column_had_the_levels():
    data = X.assign(j=X.k[::-1].to_numpy())
    model = lightgbm.LGBMRegressor(**LIGHT).fit(data.assign(k=pd.Categorical(X.k, ordered=True)), Y)
    with pytest.raises(ValueError, match="dtypes they had in training"):
        pdp(model, data, "a")


def test_lightgbm_compares_an_array_of_integers_as_float32(matches):
    data = pd.DataFrame({"time": 1_700_000_000 + 37 * np.arange(300), "k": X.k})
    model = lightgbm.LGBMRegressor(**LIGHT, min_child_samples=2, min_data_in_bin=1)
    model.fit(data.to_numpy(), Y)
    matches(model, lambda d: model.predict(d.to_numpy()), data, "k")


def test_lightgbm_forest_saved_and_loaded(matches):
    options = {"boosting": "rf", "subsample": 0.6, "subsample_freq": 1, "objective": "binary"}
    booster = lightgbm.train(options | {"verbose": -1}, lightgbm.Dataset(X, SOLD), 5)
    loaded = lightgbm.Booster(model_str=booster.model_to_string())
    matches(loaded, lambda d: -np.log(1 / booster.predict(d) - 1), response="link")


def test_lightgbm_stops_predicting_early(shortcuts):
    early = {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.5}
    model = lightgbm.LGBMClassifier(**LIGHT, **early).fit(X, SOLD)
    assert not np.allclose(model.predict_proba(X)[:, 1], model.booster_.predict(X))
    matches_loop(ice(model, X, "a"), lambda d: model.predict_proba(d)[:, 1], X, "a")


def test_lightgbm_folds_are_refits():
    options = {"stratified": False, "nfold": 3, "return_cvbooster": True}
    folds = lightgbm.cv({"verbose": -1}, lightgbm.Dataset(X, Y), 5, **options)["cvbooster"]
    result = pdp(folds, X, "a", grid=[0, 1], se=True)
    close(values(result), loop(lambda d: np.mean(folds.predict(d), 0), X, "a", [0, 1]).mean(0))
    assert "of 3 fits" in repr(result)


@pytest.mark.parametrize(
    "wrap",
    [
        TransformedTargetRegressor,
        make_pipeline,
        lambda model: GridSearchCV(model, {}, cv=2),
        lambda model: VotingRegressor([("only", model)]),
        lambda model: VotingRegressor([("line", Ridge()), ("last", model)]),
        lambda model: make_pipeline(TransformedTargetRegressor(model)),
    ],
)
@pytest.mark.parametrize(
    "booster",
    REGRESSORS,
    ids=lambda model: type(model).__name__,
)
def test_wrapped_boosters_are_fed_by_name(booster, wrap):
    data = X.rename(columns={"b": "my b"})
    model = wrap(clone(booster)).fit(data, Y)
    result = ice(model, data.iloc[:, ::-1].assign(y=Y), "a", n_grid=4)
    predict = model[-1].predict if hasattr(model, "steps") else model.predict
    matches_loop(result, predict, data, "a", 1e-6)


def test_a_catboost_subclass_with_its_own_predict():
    class Doubled(catboost.CatBoostRegressor):
        def predict(self, data):
            return 2 * super().predict(data)

    model = Doubled(**CAT).fit(X, Y)
    matches_loop(ice(model, DATA.iloc[:, ::-1], "a"), model.predict, X, "a")
