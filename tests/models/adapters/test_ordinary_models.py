"""Models fitted in the usual ways are not refused, and give the numbers of their own `predict`."""

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from oracles import matches_loop, simulated
from sklearn import ensemble, linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from geom_ice import bootstrap, ice

FRAME, Y = simulated(300)
X, RANDOM = FRAME[["a", "b", "k"]], np.random.default_rng(0)
COUNT = RANDOM.poisson(np.exp(Y / 3))
COST = RANDOM.gamma(2, 50 * np.exp(Y / 3))
LOSS = COST * (COUNT > 1)
BALANCED = (Y.rank() > 150).astype(int)
RARE = (Y.rank() > 260).astype(int)
SIZE = (Y.rank() - 1).astype(int) // 100
SKEWED = {"sample_weight": np.exp(3 * RANDOM.normal(size=len(X)))}
HELD_OUT = {"eval_set": [(X[:30], Y[30:60])]}  # it stops improving early
BAGGED = {"subsample": 0.4, "subsample_freq": 1}
CAT = {"iterations": 8, "depth": 3, "verbose": False, "allow_writing_files": False}


def xgb(kind=xgboost.XGBRegressor, **options):
    return kind(n_estimators=8, max_depth=3, **options)


def light(kind=lightgbm.LGBMRegressor, **options):
    return kind(n_estimators=8, verbose=-1, **options)


def cat(kind=catboost.CatBoostRegressor, **options):
    return kind(**CAT, **options)


def fit(estimator, target, **options):
    """Return a function that fits the estimator, and returns it with its way to predict."""

    def fitted():
        model = estimator.fit(X, target, **options)
        return model, getattr(model, "predict_proba", model.predict)

    fitted.arguments = target, options
    return fitted


def continued(first, second, target, keyword, **options):
    def fitted():
        return fit(second, target, **{keyword: first.fit(X, target, **options)})()

    fitted.arguments = target, {}
    return fitted


def xgboost_booster():
    matrix = xgboost.DMatrix(X, LOSS, weight=SKEWED["sample_weight"])
    model = xgboost.train({"objective": "reg:tweedie", "subsample": 0.3}, matrix, 8)
    loaded = xgboost.Booster(model_file=model.save_raw())
    return loaded, lambda d: loaded.predict(xgboost.DMatrix(d))


def lightgbm_folds():
    options = {"objective": "binary", "verbose": -1} | BAGGED
    folds = lightgbm.cv(options, lightgbm.Dataset(X, BALANCED), 8, nfold=2, return_cvbooster=True)
    return folds["cvbooster"], lambda d: np.mean(folds["cvbooster"].predict(d), axis=0)


def catboost_folds(loss):
    options = CAT | {"loss_function": loss}
    _, folds = catboost.cv(catboost.Pool(X, COST), options, fold_count=2, return_models=True)
    return folds, lambda d: np.mean([fold.predict(d) for fold in folds], axis=0)


def catboost_search():
    model = cat()
    model.grid_search({"l2_leaf_reg": [1, 9]}, X, Y, cv=2, verbose=False)
    return model, model.predict


catboost_search.arguments = Y, {}
XGBC, LIGHTC, CATC = xgboost.XGBClassifier, lightgbm.LGBMClassifier, catboost.CatBoostClassifier
SEEDED = {"n_estimators": 8, "random_state": 0}
HISTOGRAM = {"max_iter": 8, "random_state": 0}
MODELS = {
    "forest, sampled": fit(
        ensemble.RandomForestRegressor(**SEEDED, max_samples=0.5, max_features=2), Y, **SKEWED
    ),
    "forest, class weights": fit(
        ensemble.RandomForestClassifier(**SEEDED, class_weight="balanced"), SIZE
    ),
    "boosting, stopped": fit(
        ensemble.GradientBoostingRegressor(**SEEDED, subsample=0.5, n_iter_no_change=1), Y
    ),
    "histogram, Poisson": fit(
        ensemble.HistGradientBoostingRegressor(**HISTOGRAM, loss="poisson"), COUNT, **SKEWED
    ),
    "histogram, gamma": fit(
        ensemble.HistGradientBoostingRegressor(**HISTOGRAM, loss="gamma", max_features=0.7), COST
    ),
    "histogram, stopped": fit(
        ensemble.HistGradientBoostingClassifier(**HISTOGRAM, early_stopping=True), RARE
    ),
    "bagging": fit(ensemble.BaggingClassifier(**SEEDED, max_features=2), SIZE),
    "lasso, cross-validated": fit(linear_model.LassoCV(cv=2), Y),
    "Tweedie GLM": fit(linear_model.TweedieRegressor(power=1.5), LOSS, **SKEWED),
    "logistic, searched": fit(
        GridSearchCV(linear_model.LogisticRegression(class_weight="balanced"), {"C": [1, 9]}), RARE
    ),
    "calibrated": fit(CalibratedClassifierCV(xgb(XGBC, subsample=0.5), cv=2), RARE),
    "XGBoost, sampled": fit(xgb(subsample=0.3), COST, **SKEWED),
    "XGBoost, columns": fit(xgb(colsample_bynode=0.7), Y, **SKEWED),
    "XGBoost, Poisson": fit(xgb(objective="count:poisson", subsample=0.5), COUNT, **SKEWED),
    "XGBoost, gamma": fit(xgb(objective="reg:gamma"), COST, **SKEWED),
    "XGBoost, Tweedie": fit(xgb(objective="reg:tweedie"), LOSS),
    "XGBoost, binary": fit(xgb(XGBC, subsample=0.5), BALANCED, **SKEWED),
    "XGBoost, class weights": fit(xgb(XGBC, scale_pos_weight=6), RARE),
    "XGBoost, multiclass": fit(xgb(XGBC, subsample=0.5), SIZE, **SKEWED),
    "XGBoost, DART": fit(xgb(booster="dart", rate_drop=0.3), Y),
    "XGBoost, forest": fit(xgb(xgboost.XGBRFRegressor), COST, **SKEWED),
    "XGBoost, two targets": fit(xgb(), np.c_[COST, Y]),
    "XGBoost, stopped": fit(xgb(early_stopping_rounds=1), Y, **HELD_OUT, verbose=False),
    "XGBoost, continued": continued(
        xgb(subsample=0.3), xgb(subsample=1), COST, "xgb_model", **SKEWED
    ),
    "XGBoost, searched": fit(GridSearchCV(xgb(), {"subsample": [0.3, 0.6]}, cv=2), Y, **SKEWED),
    "XGBoost, loaded": xgboost_booster,
    "LightGBM, sampled": fit(light(**BAGGED), 2 * BALANCED - 1),
    "LightGBM, columns": fit(light(colsample_bytree=0.7, reg_lambda=50), Y, **SKEWED),
    "LightGBM, Poisson": fit(light(**BAGGED, objective="poisson"), COUNT, **SKEWED),
    "LightGBM, gamma": fit(light(objective="gamma"), COST),
    "LightGBM, Tweedie": fit(light(objective="tweedie"), LOSS, **SKEWED),
    "LightGBM, negatives": fit(light(LIGHTC, neg_bagging_fraction=0.3, subsample_freq=1), BALANCED),
    "LightGBM, class weights": fit(light(LIGHTC, class_weight="balanced"), RARE),
    "LightGBM, multiclass": fit(light(LIGHTC, **BAGGED), SIZE),
    "LightGBM, DART": fit(light(LIGHTC, boosting_type="dart", drop_rate=0.5), BALANCED),
    "LightGBM, GOSS": fit(light(LIGHTC, boosting_type="goss", learning_rate=0.5), BALANCED),
    "LightGBM, forest": fit(light(**BAGGED, boosting_type="rf"), Y),
    "LightGBM, stopped": fit(light(early_stopping_round=1), Y, **HELD_OUT),
    "LightGBM, continued": continued(light(boost_from_average=False), light(), COST, "init_model"),
    "LightGBM, searched": fit(
        RandomizedSearchCV(light(), {"num_leaves": [3, 5, 9]}, n_iter=2, cv=2, random_state=0), Y
    ),
    "LightGBM, folds": lightgbm_folds,
    "CatBoost, sampled": fit(cat(bootstrap_type="Bernoulli", subsample=0.4, rsm=0.7), Y, **SKEWED),
    "CatBoost, Poisson": fit(cat(loss_function="Poisson"), COUNT),
    "CatBoost, Tweedie": fit(cat(loss_function="Tweedie:variance_power=1.5"), COUNT, **SKEWED),
    "CatBoost, class weights": fit(cat(CATC, auto_class_weights="Balanced"), RARE),
    "CatBoost, multiclass": fit(cat(CATC), SIZE),
    "CatBoost, stopped": fit(cat(), Y, **HELD_OUT, early_stopping_rounds=1),
    "CatBoost, continued": continued(cat(boost_from_average=False), cat(), Y, "init_model"),
    "CatBoost, searched": catboost_search,
    "CatBoost, folds": lambda: catboost_folds("RMSE"),
    "CatBoost, folds of medians": lambda: catboost_folds("MAE"),
}


@pytest.mark.sweep(quick=13)
@pytest.mark.parametrize("name", MODELS)
def test_an_ordinary_model_gives_its_own_numbers(name):
    model, predict = MODELS[name]()
    rows = X[:40]
    if np.ndim(predict(rows)) == 1:
        matches_loop(ice(model, rows, "a", n_grid=5), predict, rows, "a", 1e-6)
    else:
        result = ice(model, rows, "a", n_grid=5, output=1)
        matches_loop(result, lambda d: predict(d)[:, 1], rows, "a", 1e-6)


@pytest.mark.sweep(quick=6)
@pytest.mark.parametrize("name", [name for name in MODELS if hasattr(MODELS[name], "arguments")])
def test_an_ordinary_model_is_refitted_as_it_was_fitted(name):
    (model, predict), (target, options) = MODELS[name](), MODELS[name].arguments
    given = {"n": 10, "sample_weight": options.get("sample_weight")}
    if name in ("XGBoost, continued", "LightGBM, continued"):  # half of their trees are another's
        with pytest.raises(ValueError, match="pass a function"):
            bootstrap(model, X, target, **given)
        return
    refits = bootstrap(model, X, target, **given)
    predicted = np.array([getattr(refit, predict.__name__)(X) for refit in refits])
    spread = predicted.std(axis=0).mean()
    assert 0 < np.abs(predicted - predict(X)).mean() < 2 * spread
