import tracemalloc
from functools import cache

import numpy as np
import pytest
from matrix import assert_like_a_loop
from oracles import close, values
from patients import PATIENTS, TIMES
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sksurv import ensemble, linear_model, meta, metrics, preprocessing, svm, tree, util

import geom_ice as gi

Y = util.Surv.from_arrays(PATIENTS.died, PATIENTS.years)
NUMBERS, MIXED = ["age", "dose"], ["age", "dose", "arm"]
SMALL = {"n_estimators": 8, "max_depth": 3, "random_state": 0}


def forest():
    return ensemble.RandomSurvivalForest(**SMALL)


def encoded():
    steps = (OneHotEncoder(drop="first"), ["arm"]), (StandardScaler(), NUMBERS)
    return make_column_transformer(*steps)


def stack(last, *members):
    return meta.Stacking(last, [(f"member{i}", member) for i, member in enumerate(members)])


scorer = metrics.as_concordance_index_ipcw_scorer
COX, RIDGE = linear_model.CoxPHSurvivalAnalysis(), linear_model.IPCRidge()
ESTIMATORS = {
    "cox": (linear_model.CoxPHSurvivalAnalysis(), NUMBERS),
    "coxnet": (linear_model.CoxnetSurvivalAnalysis(fit_baseline_model=True), NUMBERS),
    "tree": (tree.SurvivalTree(max_depth=3), NUMBERS),
    "forest": (forest(), NUMBERS),
    "forest of one": (ensemble.RandomSurvivalForest(1, max_depth=4, random_state=0), NUMBERS),
    "extra trees": (ensemble.ExtraSurvivalTrees(**SMALL), NUMBERS),
    "boosting": (ensemble.GradientBoostingSurvivalAnalysis(**SMALL), NUMBERS),
    "dropout": (ensemble.GradientBoostingSurvivalAnalysis(**SMALL, dropout_rate=0.3), NUMBERS),
    "componentwise": (ensemble.ComponentwiseGradientBoostingSurvivalAnalysis(), NUMBERS),
    "pipeline": (make_pipeline(encoded(), linear_model.CoxPHSurvivalAnalysis()), MIXED),
    "own encoder": (make_pipeline(preprocessing.OneHotEncoder(), forest()), MIXED),
    "search": (GridSearchCV(make_pipeline(encoded(), forest()), {}, cv=2), MIXED),
    "scorer": (scorer(make_pipeline(encoded(), COX)), MIXED),
    "stack": (stack(COX, forest(), RIDGE), NUMBERS),
}


@cache
def fitted(name):
    model, inputs = ESTIMATORS[name]
    return clone(model).fit(PATIENTS[inputs], Y), inputs


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize("fast", [False, True], ids=["default", "shortcuts"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_survival(name, fast, request):
    if fast:
        request.getfixturevalue("shortcuts")
    model, inputs = fitted(name)
    rows = PATIENTS[:30]  # the library builds a whole survival function for each cell
    inner = getattr(model, "best_estimator_", model)

    def survival(d):
        return [[1, *curve(TIMES[1:])] for curve in inner.predict_survival_function(d[inputs])]

    assert "survival" in assert_like_a_loop(model, survival, rows, inputs, times=TIMES)
    words = assert_like_a_loop(model, lambda d: model.predict(d[inputs]), rows, inputs)
    assert "log of relative hazard" in words or "risk score" in words
    if fast and name in ("forest", "extra trees", "boosting", "search", "own encoder"):
        assert gi.pdp(model, PATIENTS, "age", times=2).diagnostics.path == "tree sweep"


def test_a_subclass_is_asked_for_its_own_curves():
    class Cured(ensemble.RandomSurvivalForest):
        def predict_survival_function(self, X):
            curves = super().predict_survival_function(X)
            for curve in curves:
                curve.y = 0.2 + 0.8 * curve.y
            return curves

    def survival(model):
        return values(gi.pdp(model.fit(PATIENTS[NUMBERS], Y), PATIENTS, "age", n_grid=5, times=2))

    close(survival(Cured(**SMALL)), 0.2 + 0.8 * survival(forest()))


@pytest.mark.parametrize("name", ["cox", "forest"])
@pytest.mark.parametrize("times", [None, 2])
def test_memory_does_not_grow_with_the_training_times(name, times):
    many = PATIENTS.sample(2000, replace=True, random_state=0).assign(age=np.arange(2000) / 25)
    y = util.Surv.from_arrays(many.died, many.years + np.arange(2000) / 1e5)
    model = ESTIMATORS[name][0].fit(many[NUMBERS], y)
    # A linked column rules out the shortcuts.
    model = gi.as_model(model, linked={"age": lambda d: d.age})
    tracemalloc.start()
    result = gi.pdp(model, many, "dose", times=times)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.diagnostics.path == "general"
    assert peak < 2000 * 2000 * 8  # all times at one of the fifty grid values


def test_refusals():
    cox = fitted("cox")[0]
    for model, settings, words in [
        (cox, {"times": [2, 99]}, "follow-up of CoxPHSurvivalAnalysis ends at"),
        (cox, {"times": 2, "response": "class"}, "no response"),
        (cox, {"times": 2, "se": True}, "bootstrap"),
        (svm.FastSurvivalSVM().fit(PATIENTS[NUMBERS], Y), {"times": 2}, "no survival function"),
        (linear_model.CoxPHSurvivalAnalysis(), {}, "not fitted"),
    ]:
        with pytest.raises(ValueError, match=words):
            gi.pdp(model, PATIENTS, "age", **settings)


def test_a_risk_is_not_called_the_time():
    cox = fitted("cox")[0]
    assert "log of relative hazard" in repr(gi.pdp(cox, PATIENTS, "age", observed="years"))


@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize(
    ("model", "words"),
    [
        (RIDGE, "predicted time"),
        (scorer(RIDGE), "predicted time"),
        (GridSearchCV(scorer(make_pipeline(StandardScaler(), RIDGE), 9), {}, cv=2), "time"),
        (stack(RIDGE, COX), "predicted time"),
        (stack(meta.MeanEstimator(), RIDGE, RIDGE), "predicted time"),
        (stack(meta.MeanEstimator(), RIDGE, COX), "raw score"),
        (stack(COX, RIDGE), "log of relative hazard"),
        (svm.FastSurvivalSVM(rank_ratio=0.5), "predicted time"),
        (svm.FastSurvivalSVM(), "risk score"),
        (ensemble.GradientBoostingSurvivalAnalysis(loss="squared", **SMALL), "predicted time"),
    ],
)
def test_predictions_are_named_for_what_they_are(model, words, is_renamed, monkeypatch):
    model = clone(model).fit(PATIENTS[NUMBERS], Y)
    if is_renamed:
        owners = [type(RIDGE), ensemble.GradientBoostingSurvivalAnalysis]
        for owner in [*owners, svm.survival_svm.BaseSurvivalSVM]:
            monkeypatch.delattr(owner, "_predict_risk_score", raising=False)
    assert f"{words} over" in repr(gi.pdp(model, PATIENTS, "age", n_grid=3))


def test_predictions_that_depend_on_the_batch_are_refused():
    members = [("cox", COX), ("forest", forest())]
    ranks = meta.EnsembleSelection(members, scorer=lambda *_: 1, n_estimators=2, cv=2)
    centered = make_pipeline(FunctionTransformer(lambda d: d - d.mean()), COX)
    for model in [ranks, scorer(ranks), make_pipeline(StandardScaler(), ranks), scorer(centered)]:
        with pytest.raises(ValueError, match="batch, so its curves would be wrong"):
            gi.pdp(clone(model).fit(PATIENTS[NUMBERS], Y), PATIENTS, "age", n_grid=3)


@pytest.mark.parametrize("age", [400, -4000, 40000])
def test_one_row_whose_survival_rounds_to_zero_or_one(age):
    cox = fitted("cox")[0]
    row, grid = PATIENTS[:1].assign(age=age), [40, 60, 80]
    curves = cox.predict_survival_function(row[NUMBERS].iloc[[0, 0, 0]].assign(age=grid))
    close(values(gi.ice(cox, row, "age", grid=grid, times=2)), [curve(2) for curve in curves])


@pytest.mark.parametrize("name", ["cox", "forest"])
def test_a_way_round_the_curves_is_dropped_if_it_differs(name, monkeypatch):
    model = fitted(name)[0]
    expected = values(gi.pdp(model, PATIENTS[:20], "age", grid=[40, 60], times=2))
    if name == "forest":  # as if its leaves were numbered in another way
        monkeypatch.setattr(model, "apply", lambda X: np.zeros((len(X), 8), int), raising=False)
    else:  # as if the risk were stored inside each curve
        hazards = model.predict_cumulative_hazard_function

        def scaled(X):
            return [type(curve)(curve.x, curve(curve.x)) for curve in hazards(X)]

        monkeypatch.setattr(model, "predict_cumulative_hazard_function", scaled, raising=False)
    close(values(gi.pdp(model, PATIENTS[:20], "age", grid=[40, 60], times=2)), expected)
