"""A regressor that does not predict the mean says what it does predict."""

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from drawing import Drawn
from oracles import close, simulated, values
from plotnine import ggplot
from sklearn import ensemble, linear_model
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from geom_ice import difference, pdp, plot_marginal, stat_mplot

FRAME, Y = simulated(120)
X, COST = FRAME[["a", "b"]], np.exp(Y / 2)
DATA = X.assign(cost=COST)
XGB, LIGHT = {"n_estimators": 3}, {"n_estimators": 3, "verbose": -1}
CAT = {"iterations": 3, "verbose": False, "allow_writing_files": False}
RIDGE = linear_model.Ridge()
TREE = DecisionTreeRegressor(criterion="absolute_error", max_depth=2)


class Boosting(ensemble.HistGradientBoostingRegressor):
    pass


def logged(inner, func=np.log, inverse_func=np.exp):
    return TransformedTargetRegressor(inner, func=func, inverse_func=inverse_func)


MODELS = {
    "predicted median": [
        xgboost.XGBRegressor(**XGB, objective="reg:absoluteerror"),
        lightgbm.LGBMRegressor(**LIGHT, objective="mae"),
        catboost.CatBoostRegressor(**CAT, loss_function="MAE"),
        ensemble.GradientBoostingRegressor(**XGB, loss="absolute_error"),
        ensemble.RandomForestRegressor(**XGB, criterion="absolute_error"),
        Boosting(max_iter=3, loss="absolute_error"),
        make_pipeline(StandardScaler(), TREE),
        ensemble.BaggingRegressor(TREE, 2),
        logged(lightgbm.LGBMRegressor(**LIGHT, objective="l1")),
        logged(catboost.CatBoostRegressor(**CAT, loss_function="MAE")),
    ],
    "predicted geometric mean": [
        logged(RIDGE),
        logged(xgboost.XGBRegressor(**XGB), np.log10, lambda y: 10**y),
    ],
    "predicted typical value": [
        logged(RIDGE, np.log1p, np.expm1),
        TransformedTargetRegressor(RIDGE, transformer=PowerTransformer()),
        linear_model.RANSACRegressor(random_state=0),
        lightgbm.LGBMRegressor(**LIGHT, objective="mape"),
        lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True),
        ensemble.VotingRegressor([("median", TREE), ("mean", RIDGE)]),
    ],
    "predicted quantile": [logged(lightgbm.LGBMRegressor(**LIGHT, objective="quantile"))],
    "predicted 90% quantile": [Boosting(max_iter=3, loss="quantile", quantile=0.9)],
    "prediction": [
        TransformedTargetRegressor(RIDGE, transformer=StandardScaler()),
        logged(RIDGE, np.log, lambda y: 1.1 * np.exp(y)).set_params(check_inverse=False),
        logged(RIDGE, lambda y: y / 1000, lambda y: y * 1000),
        ensemble.StackingRegressor([("median", TREE)], RIDGE, cv=2),
    ],
}


@pytest.mark.parametrize(
    ("words", "model"), [(words, model) for words in MODELS for model in MODELS[words]]
)
def test_the_prediction_is_named(words, model):
    assert f"PDP of {words} over" in repr(pdp(model.fit(X, COST), X, "a", n_grid=2))


def test_a_median_beside_observed_means_is_not_called_a_mean():
    model = lightgbm.LGBMRegressor(**LIGHT, objective="l1").fit(X, COST)
    plot = plot_marginal(model, DATA, "a", observed="cost")
    words = " ".join(Drawn(plot).words).replace("\n", " ")
    assert "Observed mean and predicted median cost" in words


def test_a_geometric_mean_beside_observed_means_is_not_called_a_mean():
    layer = stat_mplot(model=logged(RIDGE).fit(X, COST), feature="a", observed="cost")
    words = " ".join(Drawn(ggplot(DATA) + layer).words).replace("\n", " ")
    assert "Observed mean and predicted geometric mean cost" in words


@pytest.mark.parametrize("other", [RIDGE, logged(RIDGE)])
def test_different_averages_can_be_subtracted(other):
    models = TREE.fit(X, COST), other.fit(X, COST)
    result = pdp(difference(*models), X, "a", grid=[0, 1])
    first, second = (values(pdp(model, X, "a", grid=[0, 1])) for model in models)
    close(values(result), first - second)
    assert "difference in prediction" in repr(result)
