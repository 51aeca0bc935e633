"""An exposure multiplies and an offset adds; one that was plainly forgotten is an error."""

import json

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from oracles import matches_loop, simulated
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from geom_ice import as_model, ice, pdp

FRAME, Y = simulated(600)
X = FRAME[["a", "k"]]
DATA = X.assign(years=3 * FRAME.b + 1).assign(start=lambda d: np.log(d.years))
CLAIMS = np.random.default_rng(0).poisson(DATA.years * np.exp(X.a / 2 - 1))
XGB, LIGHT = {"n_estimators": 9}, {"n_estimators": 30, "verbose": -1}
CAT = {"iterations": 9, "verbose": False, "allow_writing_files": False}
IS_RECENT = int(xgboost.__version__[0]) >= 3


@pytest.fixture(params=[False, True], ids=["general", "shortcuts"])
def matches(request):
    if request.param:
        request.getfixturevalue("shortcuts")

    def check(model, predict, **settings):
        matches_loop(ice(model, DATA, "a", n_grid=6, **settings), predict, DATA, "a", 1e-5)

    return check


@pytest.mark.parametrize("options", [{}, {"subsample": 0.5}, {"base_score": 2}])
def test_xgboost_keeps_an_intercept_that_it_was_fitted_with(matches, options):
    model = xgboost.XGBRegressor(**XGB, **options, objective="count:poisson").fit(X, CLAIMS)
    matches(model, lambda d: model.predict(d[list(X)]))
    matches(model, lambda d: model.predict(d[list(X)]), exposure=1)
    matches(model, lambda d: model.predict(d[list(X)]) * d.years, exposure="years")


def test_xgboost_adds_an_offset_to_every_target(matches):
    model = xgboost.XGBRegressor(**XGB).fit(X, np.c_[Y, -Y])
    matches(model, lambda d: model.predict(d[list(X)])[:, 1] + 2, offset=2, output=1)
    model.fit(X, np.c_[Y, -Y], base_margin=np.c_[DATA.years, DATA.years])

    def predict(d):
        return model.predict(d[list(X)], base_margin=np.c_[d.years, d.years])[:, 1]

    matches(model, predict, offset="years", output=1)


def test_xgboost_with_base_margin(matches):
    model = xgboost.XGBRegressor(**XGB, objective="count:poisson")
    model.fit(X, CLAIMS, base_margin=DATA.start)
    declared = model if IS_RECENT else as_model(model, fitted_with_offset=True)
    matches(declared, lambda d: model.predict(d[list(X)], base_margin=d.start), exposure="years")
    with pytest.raises(ValueError, match="offset= or exposure="):
        pdp(declared, DATA, "a")


def test_xgboost_that_cannot_tell_is_told(matches):
    start = DATA.start - DATA.start.mean() + Y.mean()  # it fits the mean already
    model = xgboost.XGBRegressor(**XGB).fit(X, Y, base_margin=start)
    with pytest.raises(ValueError, match="fitted_with_offset=True"):
        pdp(model, DATA, "a", offset="start")
    with_one, without = (as_model(model, fitted_with_offset=had) for had in (True, False))
    matches(with_one, lambda d: model.predict(d[list(X)], base_margin=d.start), offset="start")
    matches(without, lambda d: model.predict(d[list(X)]) + d.start, offset="start")


@pytest.mark.parametrize("boosting", ["gbdt", "goss"])
@pytest.mark.parametrize("objective", ["poisson", "tweedie", "regression", "binary"])
def test_lightgbm_init_score_is_not_forgotten(objective, boosting):
    model = lightgbm.LGBMRegressor(**LIGHT, objective=objective, boosting_type=boosting)
    target = 1 * (CLAIMS > 2) if objective == "binary" else CLAIMS
    pdp(model.fit(X, target), DATA, "a")
    with pytest.raises(ValueError, match="init_score"):
        pdp(model.fit(X, target, init_score=DATA.start), DATA, "a")


def test_an_inferred_offset_can_be_denied(matches):
    model = xgboost.XGBRegressor(**XGB).fit(X, Y, base_margin=DATA.years)
    with pytest.raises(ValueError, match=r"inferred.*fitted_with_offset=False") as error:
        pdp(model, DATA, "a")
    assert "offset=0" not in str(error.value)  # it would drop the intercept of any other model
    matches(as_model(model, fitted_with_offset=False), lambda d: model.predict(d[list(X)]))


@pytest.mark.parametrize("loss", ["RMSE", "MAE", "Quantile:alpha=0.3"])
def test_catboost_baseline(matches, loss):
    model = catboost.CatBoostRegressor(**CAT, loss_function=loss).fit(X, Y, baseline=DATA.start)
    matches(model, lambda d: model.predict(d[list(X)]) + d.start, offset="start")
    with pytest.raises(ValueError, match="baseline"):
        pdp(model, DATA, "a")


MEAN_ONE = np.where(X.a > X.a.median(), 2, 0)
BALANCED = np.arange(len(X)) % 2
SAMPLED = {"subsample": 0.5, "subsample_freq": 1}


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (lightgbm.LGBMRegressor(**LIGHT, objective="poisson"), MEAN_ONE),
        (lightgbm.LGBMRegressor(**LIGHT, **SAMPLED, objective="poisson"), MEAN_ONE),
        (lightgbm.LGBMRegressor(**LIGHT, objective="poisson", boosting_type="dart"), MEAN_ONE),
        (lightgbm.LGBMRegressor(**LIGHT, objective="l1"), np.where(X.a > 1, 9, 0)),
        (lightgbm.LGBMRegressor(**LIGHT, boost_from_average=False), Y),
        (lightgbm.LGBMClassifier(**LIGHT, **SAMPLED), MEAN_ONE),
        (lightgbm.LGBMClassifier(**LIGHT, neg_bagging_fraction=0.3, subsample_freq=1), BALANCED),
        (lightgbm.LGBMClassifier(**LIGHT, scale_pos_weight=9), MEAN_ONE),
        (lightgbm.LGBMClassifier(**LIGHT, class_weight="balanced"), Y > 2),
        (xgboost.XGBRegressor(**XGB, subsample=0.1), Y),
        (xgboost.XGBRegressor(**XGB, base_score=9), Y),
        (xgboost.XGBRegressor(**XGB), 1e7 + 0.4 + X.k % 2),
        (xgboost.XGBRegressor(**XGB, objective="reg:tweedie"), CLAIMS),
        (xgboost.XGBRegressor(**XGB, objective="reg:absoluteerror"), CLAIMS),
        (xgboost.XGBRegressor(**XGB, objective=lambda y, p: (p - y, y * 0 + 1)), CLAIMS),
        (xgboost.XGBClassifier(**XGB, scale_pos_weight=9), Y > 2),
        (catboost.CatBoostRegressor(**CAT, boost_from_average=False), Y),
    ],
)
def test_a_model_without_an_offset_is_never_refused(model, target):
    assert pdp(model.fit(X, target), DATA, "a").diagnostics.left_out == 0


def test_weights_of_a_poisson_model_with_a_mean_of_one_are_no_init_score(matches):
    weights = np.abs(X.a.rank() - 300.5)
    model = lightgbm.LGBMRegressor(**LIGHT, objective="poisson")
    model.fit(X, MEAN_ONE, sample_weight=weights)
    matches(model, lambda d: model.predict(d[list(X)]))


def test_xgboost_that_sampled_rows_of_skewed_weights(matches, tmp_path):
    model = xgboost.XGBRegressor(**XGB, objective="reg:tweedie", subsample=0.5)
    is_heavy = CLAIMS.max() == CLAIMS
    model.fit(X, CLAIMS, sample_weight=np.where(is_heavy, 3000, 1))
    model.save_model(tmp_path / "model.json")
    loaded = xgboost.Booster(model_file=tmp_path / "model.json")  # it forgets `subsample`
    for fitted in (model, loaded):
        matches(fitted, lambda d: model.predict(d[list(X)]))
        with pytest.raises(ValueError, match="does not show"):
            pdp(fitted, DATA, "a", offset=0)


@pytest.mark.skipif(not IS_RECENT, reason="its Poisson models do not start from the mean")
def test_rates_of_a_sampled_xgboost_depend_on_its_base_margin():
    model = xgboost.XGBRegressor(**XGB, objective="count:poisson", subsample=0.8)
    model.fit(X, CLAIMS, base_margin=DATA.start)
    with pytest.raises(ValueError, match="fitted_with_offset=True"):
        pdp(model, DATA, "a", per="years")
    rates = ice(as_model(model, fitted_with_offset=True), DATA, "a", per="years", n_grid=4)
    matches_loop(rates, lambda d: model.predict(d[list(X)], base_margin=0 * d.a), DATA, "a", 1e-5)


def test_a_tweedie_model_saved_by_an_older_xgboost(matches):
    """XGBoost 2.1 starts one Newton step from a margin of 0, which is far below this mean."""
    costs = 30.0 * CLAIMS
    start = np.exp((costs.mean() - 1) / (0.5 * costs.mean() + 0.5))
    model = xgboost.XGBRegressor(**XGB, objective="reg:tweedie", base_score=start).fit(X, costs)
    saved = json.loads(model.get_booster().save_raw("json"))
    saved["learner"]["learner_model_param"]["boost_from_average"] = "1"
    loaded = xgboost.Booster(model_file=bytearray(json.dumps(saved), "utf-8"))
    matches(loaded, lambda d: model.predict(d[list(X)]))


def test_folds_of_catboost_have_no_baseline(matches):
    options = CAT | {"loss_function": "RMSE"}
    _, folds = catboost.cv(catboost.Pool(X, Y), options, fold_count=2, return_models=True)
    matches(folds[0], lambda d: folds[0].predict(d[list(X)]))


def test_going_on_from_another_catboost_is_no_baseline(matches):
    first = catboost.CatBoostRegressor(**CAT).fit(X, Y)
    model = catboost.CatBoostRegressor(**CAT).fit(X, Y, init_model=first)
    matches(model, lambda d: model.predict(d[list(X)]))


def test_a_pipeline_takes_what_its_last_step_does(matches):
    model = make_pipeline(StandardScaler(), lightgbm.LGBMRegressor(**LIGHT)).fit(X, CLAIMS)
    with pytest.raises(ValueError, match="needs a log link"):
        pdp(model, DATA, "a", exposure=2)
    matches(model, lambda d: model.predict(d[list(X)]) + 2, offset=2)
    model.set_params(lgbmregressor__objective="poisson").fit(X, CLAIMS)
    matches(model, lambda d: model.predict(d[list(X)]) * d.years, exposure="years")
