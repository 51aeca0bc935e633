import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from oracles import close, grid_of, loop, matches_loop, simulated, values
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from geom_ice import ice, pdp

DATA, Y = simulated(120)
X = DATA[["a", "b", "k"]]
FATE = np.where(Y > 1, "dead", "alive")
SIZE = pd.qcut(Y, 3, labels=["small", "medium", "large"]).astype(str)


def matches(model, predict, data=X, **settings):
    matches_loop(ice(model, data, "a", n_grid=8, **settings), predict, X, "a")


def test_search():
    model = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 9]})
    matches(model.fit(X, Y), model.predict, DATA.iloc[:, ::-1])


def test_calibrated(shortcuts):
    model = CalibratedClassifierCV(RandomForestClassifier(5)).fit(X, FATE)
    matches(model, lambda d: model.predict_proba(d)[:, 1])


def test_transformed_target_is_not_unwrapped(shortcuts):
    inner = HistGradientBoostingRegressor(max_iter=5)
    model = TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp).fit(X, np.exp(Y))
    matches(model, model.predict)


def test_pipeline_that_starts_with_passthrough():
    model = make_pipeline("passthrough", Ridge()).fit(X, Y)
    matches(model, model.predict, DATA.iloc[:, ::-1])


def test_dropped_columns_are_not_needed_and_not_features():
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), Ridge()).fit(X, Y)
    matches(model, model.predict, X[["b", "a"]])
    with pytest.raises(ValueError, match="does not take 'k'"):
        pdp(model, X, "k")


def test_integer_names():
    numbered = X.set_axis(range(3), axis=1)
    model = Ridge().fit(numbered, Y)
    matches_loop(ice(model, numbered.assign(y=Y), 1), model.predict, numbered, 1)
    with pytest.raises(ValueError, match="columns="):
        ice(model, numbered[[2, 0, 1]], 1)


def test_fitted_on_an_array():
    model = Ridge().fit(X.to_numpy(), Y)
    matches(model, lambda d: model.predict(d.to_numpy()))
    matches(model, lambda d: model.predict(d.to_numpy()), DATA.iloc[:, ::-1], columns=list(X))
    with pytest.raises(ValueError, match="columns="):
        ice(model, DATA, "a")


@pytest.mark.parametrize("convert", [pl.from_pandas, pd.DataFrame])
@pytest.mark.skipif(sklearn.__version__.startswith("1.6"), reason="it cannot fit this on polars")
def test_fitted_on_polars(convert, shortcuts):
    encode = make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough")
    model = make_pipeline(encode, Ridge()).fit(pl.from_pandas(DATA), Y)
    result = ice(model, convert(DATA), "g")
    matches_loop(result, lambda d: model.predict(pl.from_pandas(d)), DATA, "g")


def test_the_second_class_is_drawn_and_named():
    model = LogisticRegression().fit(X, FATE)
    matches(model, lambda d: model.predict_proba(d)[:, 1])
    matches(model, lambda d: model.predict_proba(d)[:, 0], output="alive")
    assert "P(dead)" in repr(pdp(model, X, "a"))


def test_responses():
    model = LogisticRegression().fit(X, FATE)
    matches(model, lambda d: logit(model.predict_proba(d)[:, 1]), response="link")
    matches(model, lambda d: -model.decision_function(d), response="link", output="alive")
    matches(model, lambda d: model.predict(d) == "dead", response="class")
    counts = PoissonRegressor().fit(X, np.exp(Y / 3))
    matches(counts, lambda d: d @ counts.coef_ + counts.intercept_, response="link")


def test_labels_only():
    model = SVC().fit(X, SIZE)
    matches(model, lambda d: model.predict(d) == "medium", output="medium")
    result = pdp(model, X, "a")
    close(result.to_frame().groupby("value").prediction.sum(), 1)
    assert "share predicted" in repr(result)


def test_scores_of_pairs_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="no response='link'"):
        pdp(SVC(decision_function_shape="ovo").fit(X, SIZE), X, "a", response="link")


def test_several_targets():
    model = Ridge().fit(X, np.c_[Y, -Y])
    matches(model, lambda d: model.predict(d)[:, 1], output=1)
    column = Ridge().fit(X, Y.to_frame())
    assert set(values(pdp(column, X, "a"), "output")) == {"prediction"}


@pytest.mark.parametrize("wrap", [MultiOutputClassifier, OneVsRestClassifier])
def test_two_labels_are_not_two_classes(wrap):
    model = wrap(LogisticRegression()).fit(X, np.c_[Y > 1, Y < 0].astype(int))
    result = pdp(model, X, "a", n_grid=4)
    expected = [
        loop(member.predict_proba, X, "a", grid_of(result))[:, :, 1].mean(axis=0)
        for member in model.estimators_
    ]
    close(values(result), np.concatenate(expected))


def test_a_step_that_depends_on_the_batch_is_refused(shortcuts):
    model = make_pipeline(FunctionTransformer(lambda d: d - d.mean()), Ridge()).fit(X, Y)
    with pytest.raises(ValueError, match="alone"):
        pdp(model, X, "a")


def test_several_targets_of_several_classes():
    model = RandomForestClassifier(5, random_state=0).fit(X, np.c_[FATE, SIZE])
    matches(model, lambda d: model.predict_proba(d)[1][:, 0], output="1: large")
    matches(model, lambda d: model.predict(d)[:, 0] == "dead", output=0, response="class")


def test_log_odds_without_a_decision_function():
    model = RandomForestClassifier(5, min_samples_leaf=25, random_state=0).fit(X, FATE)
    matches(model, lambda d: logit(model.predict_proba(d)[:, 1]), response="link")


def test_fitted_on_an_array_and_given_nullable_columns():
    model = Ridge().fit(X.to_numpy(), Y)
    matches(model, lambda d: model.predict(d.to_numpy()), X.convert_dtypes())


def test_categories_are_seen_inside_a_vote():
    encode = make_column_transformer((OneHotEncoder(), ["k"]))
    model = VotingRegressor([("encoded", make_pipeline(encode, Ridge())), ("plain", Ridge())])
    assert grid_of(pdp(model.fit(X, Y), X, "k", n_grid=3)).tolist() == list(range(6))


@pytest.mark.parametrize("parent", [KMeans, IsolationForest])
def test_a_subclass_has_the_role_of_its_parent(parent):
    subclass = type("Subclass", (parent,), {})
    expected, actual = (
        pdp(make_pipeline(cls(random_state=0)).fit(X), X, "a", n_grid=4).to_frame()
        for cls in (parent, subclass)
    )
    close(actual["prediction"], expected["prediction"])
    assert actual["output"].tolist() == expected["output"].tolist()


def test_a_clusterer_that_predicts_something_else():
    class NearestCenter(KMeans):
        def predict(self, X):
            return self.cluster_centers_[super().predict(X), 0]

    model = NearestCenter(random_state=0).fit(X)
    matches(model, model.predict)
