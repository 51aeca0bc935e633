"""For every model and every `response`: that scale, named on the axis, or an error."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from drawing import Drawn
from oracles import close, loop, simulated, values
from plotnine import aes, ggplot
from scipy.special import expit, logit
from sklearn import ensemble, linear_model
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from statsmodels.discrete.truncated_model import TruncatedLFPoisson

from geom_ice import pdp, stat_pdp

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
FRAME, Y = simulated(200)
X, RANDOM = FRAME[["a", "b"]], np.random.default_rng(0)
SOLD, COUNT = (RANDOM.random(200) < expit(X.a / 2 - 1.5)) * 1, 1 + RANDOM.poisson(np.exp(X.a / 2))
DATA, GRID = X.assign(y=COUNT, k=FRAME.k), [-1.0, 0.5]
XGB, LIGHT = {"n_estimators": 5}, {"n_estimators": 5, "verbose": -1}
CAT = {"iterations": 5, "verbose": False, "allow_writing_files": False}


def regressor(link, words="predicted y"):
    """What each response is, as its title and a function of the model and the inputs."""
    offered = {None: (words, lambda m, d: m.predict(d))}
    if link == "identity":
        offered["link"] = offered[None]
    elif link == "log":
        offered["link"] = (f"log of {words}", lambda m, d: np.log(m.predict(d)))
    return offered


def classifier(chance=lambda m, d: m.predict_proba(d)[:, 1], label=lambda m, d: m.predict(d)):
    return {
        **dict.fromkeys([None, "probability"], ("P(y = 1)", chance)),
        "link": ("log-odds of y = 1", lambda m, d: logit(chance(m, d))),
        "class": ("share predicted as y = 1", label),
    }


def by_formula(link=None):
    offered = classifier(lambda m, d: m.predict(d), lambda m, d: m.predict(d) > 0.5)
    return offered | ({"link": (link, linear)} if link else {})


def linear(m, d):
    return m.params.iloc[0] + d[["a", "b"]] @ m.params[["a", "b"]]


def on_sold(fit, **options):
    return fit("y ~ a + b", DATA.assign(y=SOLD), **options).fit(disp=0)


class Unlabelled:
    """Has probabilities, and no `classes_`."""

    def predict_proba(self, d):
        return expit(d.a * d.b).to_numpy()

    def predict(self, d):
        return self.predict_proba(d) > 0.5


def logged(inner, **transform):
    return TransformedTargetRegressor(inner, **transform).fit(X, COUNT)


def poisson_network():
    if "loss" not in MLPRegressor().get_params():
        pytest.skip("this scikit-learn has no Poisson network")
    return MLPRegressor(loss="poisson", max_iter=9).fit(X, COUNT)


POISSON, RIDGE, LINKS = linear_model.PoissonRegressor, linear_model.Ridge, sm.families.links
QUANTILE = "predicted 90% quantile of y"
MODELS = {
    "ridge": (lambda: RIDGE().fit(X, COUNT), regressor("identity")),
    "forest": (lambda: ensemble.RandomForestRegressor(3).fit(X, COUNT), regressor("identity")),
    "Poisson pipeline": (
        lambda: make_pipeline(StandardScaler(), POISSON()).fit(X, COUNT),
        regressor("log"),
    ),
    "Poisson network": (poisson_network, regressor("log")),
    "bagged Poisson": (
        lambda: ensemble.BaggingRegressor(POISSON(), 3).fit(X, COUNT),
        regressor("log"),
    ),
    "mixed vote": (
        lambda: ensemble.VotingRegressor([("p", POISSON()), ("r", RIDGE())]).fit(X, COUNT),
        regressor(None),
    ),
    "log target": (
        lambda: logged(RIDGE(), func=np.log, inverse_func=np.exp),
        regressor("log", "predicted geometric mean y"),
    ),
    "root target": (
        lambda: logged(RIDGE(), func=np.sqrt, inverse_func=np.square),
        regressor(None, "predicted typical y"),
    ),
    "wrapped booster": (
        lambda: logged(xgboost.XGBRegressor(**XGB, objective="count:poisson")),
        regressor(None),
    ),
    "boosted quantile": (
        lambda: ensemble.GradientBoostingRegressor(loss="quantile", **XGB).fit(X, COUNT),
        regressor("identity", QUANTILE),
    ),
    "logistic": (lambda: linear_model.LogisticRegression().fit(X, SOLD), classifier()),
    "histogram": (
        lambda: ensemble.HistGradientBoostingClassifier(max_iter=5).fit(X, SOLD),
        classifier(),
    ),
    "SVC": (
        lambda: SVC().fit(X, SOLD),
        dict.fromkeys([None, "class"], classifier()["class"])
        | {"link": ("margin for y = 1", lambda m, d: m.decision_function(d))},
    ),
    "no classes_": (Unlabelled, classifier(lambda m, d: m.predict_proba(d))),
    "mixture": (lambda: GaussianMixture(2, random_state=0).fit(X), classifier()),
    "isolation": (
        lambda: ensemble.IsolationForest(n_estimators=5).fit(X),
        {
            None: ("anomaly score (below 0 is an outlier)", lambda m, d: m.decision_function(d)),
            "class": ("share predicted as outliers", lambda m, d: m.predict(d) == -1),
        },
    ),
    "XGBoost": (lambda: xgboost.XGBClassifier(**XGB).fit(X, SOLD), classifier()),
    "XGBoost logitraw": (
        lambda: xgboost.XGBClassifier(objective="binary:logitraw").fit(X, SOLD),
        classifier(lambda m, d: expit(m.predict(d, output_margin=True).astype(float))),
    ),
    "XGBoost Poisson": (
        lambda: xgboost.XGBRegressor(**XGB, objective="count:poisson").fit(X, COUNT),
        regressor("log"),
    ),
    "XGBoost Cox": (
        lambda: xgboost.XGBRegressor(**XGB, objective="survival:cox").fit(X, COUNT),
        regressor("log", "relative hazard"),
    ),
    "XGBoost ranker": (
        lambda: xgboost.XGBRanker(**XGB).fit(X, SOLD, qid=np.arange(200) // 20),
        regressor("identity", "raw score"),
    ),
    "LightGBM": (lambda: lightgbm.LGBMClassifier(**LIGHT).fit(X, SOLD), classifier()),
    "LightGBM gamma": (
        lambda: lightgbm.LGBMRegressor(**LIGHT, objective="gamma").fit(X, COUNT),
        regressor("log"),
    ),
    "LightGBM quantile": (
        lambda: lightgbm.LGBMRegressor(**LIGHT, objective="quantile").fit(X, Y),
        regressor("identity", QUANTILE),
    ),
    "LightGBM custom": (
        lambda: lightgbm.LGBMRegressor(**LIGHT, objective=lambda y, p: (p - y, y * 0 + 1)).fit(
            X, Y
        ),
        regressor(None, "raw score"),
    ),
    "CatBoost": (lambda: catboost.CatBoostClassifier(**CAT).fit(X, SOLD), classifier()),
    "CatBoost focal": (
        lambda: catboost.CatBoostClassifier(
            **CAT, loss_function="Focal:focal_alpha=0.5;focal_gamma=2"
        ).fit(X, SOLD),
        classifier(),
    ),
    "CatBoost Poisson": (
        lambda: catboost.CatBoostRegressor(**CAT, loss_function="Poisson").fit(X, COUNT),
        regressor("log"),
    ),
    "CatBoost Cox": (
        lambda: catboost.CatBoostRegressor(**CAT, loss_function="Cox").fit(X, COUNT),
        regressor("identity", "log of relative hazard"),
    ),
    "CatBoost ranker": (
        lambda: catboost.CatBoostRanker(**CAT).fit(X, SOLD, group_id=np.arange(200) // 20),
        regressor(None, "raw score"),
    ),
    "CatBoost sum": (
        lambda: catboost.sum_models([catboost.CatBoostRegressor(**CAT).fit(X, Y)] * 2),
        regressor(None, "raw score"),
    ),
    "OLS": (lambda: smf.ols("y ~ a + b", DATA).fit(), regressor("identity")),
    "mixed": (
        lambda: smf.mixedlm("y ~ a + b", DATA, groups="k").fit(),
        regressor("identity", "predicted y, from fixed effects"),
    ),
    "quantile": (lambda: smf.quantreg("y ~ a + b", DATA).fit(0.9), regressor("identity", QUANTILE)),
    "Poisson": (lambda: smf.poisson("y ~ a + b", DATA).fit(disp=0), regressor("log")),
    "truncated": (
        lambda: TruncatedLFPoisson.from_formula("y ~ a + b", DATA).fit(disp=0),
        regressor(None) | {"link": ("linear predictor for y", linear)},
    ),
    "Logit": (lambda: on_sold(smf.logit), by_formula()),
    "Probit": (lambda: on_sold(smf.probit), by_formula("linear predictor for y = 1")),
    "log binomial": (
        lambda: on_sold(smf.glm, family=sm.families.Binomial(LINKS.Log())),
        by_formula("log of P(y = 1)"),
    ),
    "cloglog": (
        lambda: on_sold(smf.glm, family=sm.families.Binomial(LINKS.CLogLog())),
        by_formula("complementary log-log of P(y = 1)"),
    ),
    "function": (lambda: lambda d: d.a * d.b, {None: ("predicted y", lambda m, d: m(d))}),
}


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize("kind", MODELS)
def test_each_response_is_that_scale_or_an_error(kind):
    fit, offered = MODELS[kind]
    model = fit()
    drawn_titles = set()
    for response in (None, "probability", "link", "class"):
        ask = {"model": model, "feature": "a", "grid": GRID, "response": response}
        if response not in offered:
            with pytest.raises(ValueError, match=f"no response='{response}'"):
                pdp(data=DATA, **ask)
            continue
        title, predict = offered[response]
        expected = loop(lambda d, predict=predict: predict(model, d), X, "a", GRID).mean(axis=0)
        if title in drawn_titles:  # the same scale under another name need not be drawn again
            result = pdp(data=DATA, observed="y", **ask)
            close(values(result), expected, 1e-5)
            assert f"of {title} over" in repr(result)
            continue
        drawn_titles.add(title)
        drawn = Drawn(ggplot(DATA, aes(y="y")) + stat_pdp(**ask))
        close(drawn.layers[0].y, expected, 1e-5)
        assert title[0].upper() + title[1:] in drawn.words


@pytest.mark.parametrize("count", [2, 3])
def test_a_share_for_each_cluster(count):
    model = make_pipeline(StandardScaler(), KMeans(count, random_state=0)).fit(X)
    result, labels = pdp(model, X, "a", grid=GRID), loop(model.predict, X, "a", GRID)
    close(values(result), np.ravel([(labels == k).mean(axis=0) for k in range(count)]))
    assert "share in each cluster" in repr(result)


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(**XGB, objective="reg:quantileerror", quantile_alpha=[0.1, 0.5, 0.9]),
        catboost.CatBoostRegressor(**CAT, loss_function="MultiQuantile:alpha=0.1,0.5,0.9"),
    ],
    ids=["XGBoost", "CatBoost"],
)
def test_quantiles_are_named(model):
    model.fit(X, Y)
    result = pdp(model, X, "a", grid=GRID, output=0.9)
    close(values(result), loop(model.predict, X, "a", GRID)[:, :, 2].mean(axis=0), 1e-5)
    words = Drawn(ggplot(DATA, aes(y="y")) + stat_pdp(model=model, feature="a")).words
    assert {"Predicted quantile of y", "quantile", "0.1", "0.9"} <= words


def test_two_targets_of_least_squares():
    targets = pd.DataFrame({"u": Y, "v": COUNT})
    model = sm.OLS(targets, X).fit()
    result = pdp(model, X, "a", grid=GRID)
    close(values(result), loop(model.predict, X, "a", GRID).mean(axis=0).T.ravel())
    assert values(result, "output").tolist() == list("uuvv")
    assert "predicted v" in repr(pdp(model, X, "a", output="v"))


def test_the_other_class_of_an_asymmetric_link_is_refused():
    with pytest.raises(ValueError, match="not an output"):
        pdp(MODELS["log binomial"][0](), DATA, "a", response="link", output=0)
