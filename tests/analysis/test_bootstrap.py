import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from oracles import close, simulated, values
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
)
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegressionCV, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from geom_ice import bootstrap, pdp

random = np.random.default_rng(0)
SITE = np.arange(40).repeat(random.integers(5, 15, 40))
DATA = pd.DataFrame({"site": SITE, "x": random.normal(size=40)[SITE]}).sample(
    frac=1, random_state=0
)
DATA["y"] = DATA.x + random.normal(size=40)[DATA.site] + random.normal(0, 0.2, len(DATA))


def fit(rows):
    return LinearRegression().fit(rows[["x"]], rows["y"])


def width(model):
    band = pdp(model, DATA, "x", grid=[0, 1], center=True, se=True)
    return values(band, "upper")[1] - values(band, "lower")[1]


@pytest.mark.parametrize("groups", [None, "site"])
def test_both_forms_draw_the_same_rows(groups):
    by_function = bootstrap(fit, DATA, 5, groups=groups)
    by_clone = bootstrap(LinearRegression(), DATA[["x"]], DATA.y, 5, groups=groups and DATA.site)
    by_polars = bootstrap(fit, pl.from_pandas(DATA), n=5, groups=groups)
    for others in (by_clone, by_polars):
        close([refit.coef_ for refit in by_function], [refit.coef_ for refit in others])


def test_groups_are_drawn_whole():
    sizes = DATA.site.value_counts()
    for rows in bootstrap(lambda rows: rows, DATA, n=5, groups=DATA.site.to_numpy()):
        copies = (rows.site.value_counts() / sizes).dropna()
        assert (copies % 1 == 0).all() and copies.sum() == 40 and copies.max() > 1
        assert rows.index.is_unique


@pytest.mark.slow
def test_groups_give_the_width_of_clustered_errors():
    clustered = smf.ols("y ~ x", DATA).fit(cov_type="cluster", cov_kwds={"groups": DATA.site})
    assert width(bootstrap(fit, DATA, 200, groups="site")) == pytest.approx(
        width(clustered), rel=0.25
    )
    assert width(bootstrap(fit, DATA, 200)) < 0.5 * width(clustered)


def test_refusals():
    shared = LinearRegression()
    for arguments, settings, words in [
        ((lambda rows: None, DATA), {}, "return it"),
        ((lambda rows: shared.fit(rows[["x"]], rows.y), DATA), {}, "share one model"),
        ((lambda rows: make_pipeline(shared).fit(rows[["x"]], rows.y), DATA), {}, "share one"),
        ((fit, DATA, DATA.y), {}, "only the resampled frame"),
        ((fit, DATA), {"groups": "sight"}, "Did you mean 'site'"),
        ((fit, DATA), {"groups": [1, 2]}, "one label for each row"),
        ((fit, DATA), {"groups": DATA.site.where(DATA.x > 0)}, "no missing label"),
        ((smf.ols("y ~ x", DATA).fit(), DATA), {}, "function that fits it"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            bootstrap(*arguments, **settings)


def test_catboost_with_a_list_of_categories():
    catboost = pytest.importorskip("catboost")
    data, y = simulated(80)
    options = {"cat_features": ["g"], "verbose": False, "allow_writing_files": False}
    model = catboost.CatBoostRegressor(5, **options).fit(data, y)
    before = model.predict(data)
    first, second = bootstrap(model, data, y, n=2)
    assert first.tree_count_ == 5 and (first.predict(data) != second.predict(data)).any()
    assert (model.predict(data) == before).all()


def test_refits_that_all_predict_alike_are_refused():
    shared = LinearRegression()

    def fit_in_place(rows):
        shared.fit(rows[["x"]], rows.y)
        return lambda new: shared.predict(new[["x"]])

    with pytest.raises(ValueError, match="they are one model"):
        width(bootstrap(fit_in_place, DATA, 10))


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, lambda d: pl.from_pandas(d).lazy()]
)
@pytest.mark.parametrize("dtype", ["int8", "str", "category"])
def test_a_group_drawn_twice_becomes_two_groups(convert, dtype):
    data = DATA.astype({"site": "str" if dtype == "category" else dtype}).astype({"site": dtype})
    refits = bootstrap(
        lambda rows: [pd.Series(rows["site"].to_list())], convert(data), 3, groups="site"
    )
    for (sites,) in refits:
        assert sites.nunique() == 40
        assert set(sites.value_counts()) <= set(DATA.site.value_counts())


def test_a_mixed_model_is_refitted_with_as_many_subjects():
    refits = bootstrap(
        lambda d: smf.mixedlm("y ~ x", d, groups="site").fit(), DATA, 2, groups=DATA.site
    )
    assert [refit.model.n_groups for refit in refits] == [40, 40]


def test_groups_that_the_model_predicts_from_keep_their_values():
    refits = bootstrap(lambda rows: smf.ols("y ~ site", rows).fit(), DATA, 3, groups="site")
    assert all(set(refit.model.data.frame.site) < set(DATA.site) for refit in refits)


NOISY = pd.DataFrame({"x": random.uniform(size=200)})
NOISY_Y = (NOISY.x > 0.5) + random.normal(0, 0.6, 200)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_a_search_is_refitted_with_what_it_chose(is_fitted):
    search = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1, None]}, cv=3)
    model = make_pipeline(StandardScaler(), search)
    refits = bootstrap(model.fit(NOISY, NOISY_Y) if is_fitted else model, NOISY, NOISY_Y, n=5)
    assert refits.original[-1].best_params_ == {"max_depth": 1}
    assert [refit[-1].get_depth() for refit in refits] == [1] * 5


def test_a_penalty_chosen_by_cross_validation_is_kept():
    refits = bootstrap(LassoCV(cv=3), NOISY, NOISY_Y, n=3)
    assert [refit.alpha_ for refit in refits] == [refits.original.alpha_] * 3


def stopped_early(library):
    held_out = (NOISY[150:], NOISY_Y[150:])
    if library == "histogram":
        model = HistGradientBoostingRegressor(
            early_stopping=True, learning_rate=0.5, tol=0.01, random_state=0
        )
        return model.fit(NOISY, NOISY_Y), lambda fit: fit.n_iter_
    if library == "boosting":
        model = GradientBoostingRegressor(n_iter_no_change=3, random_state=0)
        return model.fit(NOISY, NOISY_Y), lambda fit: fit.n_estimators_
    package = pytest.importorskip(library)
    if library == "xgboost":
        model = package.XGBRegressor(early_stopping_rounds=3)
        model.fit(NOISY[:150], NOISY_Y[:150], eval_set=[held_out], verbose=False)
        return model, lambda fit: getattr(
            fit, "best_iteration", fit.n_estimators and fit.n_estimators - 1
        )
    if library == "lightgbm":
        model = package.LGBMRegressor(early_stopping_round=3, verbose=-1)
        model.fit(NOISY[:150], NOISY_Y[:150], eval_set=[held_out])
        return model, lambda fit: fit.booster_.num_trees()
    options = {"verbose": False, "allow_writing_files": False, "early_stopping_rounds": 3}
    model = package.CatBoostRegressor(n_estimators=100, eta=0.3, **options)
    return model.fit(NOISY[:150], NOISY_Y[:150], eval_set=held_out), lambda fit: fit.tree_count_


@pytest.mark.parametrize("library", ["histogram", "boosting", "xgboost", "lightgbm", "catboost"])
def test_early_stopping_is_refitted_with_the_rounds_that_it_chose(library):
    model, rounds = stopped_early(library)
    assert rounds(model) < 90
    assert [rounds(refit) for refit in bootstrap(model, NOISY, NOISY_Y, n=2)] == [rounds(model)] * 2


def test_an_estimator_takes_a_lazy_frame():
    lazy = pl.from_pandas(DATA[["x"]]).lazy()
    refits = (bootstrap(LinearRegression(), X, DATA.y, 3) for X in (lazy, DATA[["x"]]))
    close(*([refit.coef_ for refit in each] for each in refits))


CODED = pd.DataFrame({"code": random.integers(40, size=600), "x": random.normal(size=600)})
CODED_Y = random.normal(size=40)[CODED.code] + CODED.x + random.normal(size=600)


def test_categories_that_were_given_to_fit_are_not_lost():
    lightgbm, catboost = pytest.importorskip("lightgbm"), pytest.importorskip("catboost")

    def fit_with_categories(rows):
        model = lightgbm.LGBMRegressor(n_estimators=30, verbose=-1)
        return model.fit(rows[["code", "x"]], rows.y, categorical_feature=["code"])

    data = CODED.assign(y=CODED_Y)
    with pytest.raises(ValueError, match=r"another model.*pass a function"):
        bootstrap(fit_with_categories(data), CODED, CODED_Y)
    assert len(bootstrap(fit_with_categories, data, 2)) == 2
    model = catboost.CatBoostRegressor(5, verbose=False, allow_writing_files=False)
    refits = bootstrap(model.fit(CODED, CODED_Y, cat_features=["code"]), CODED, CODED_Y, 2)
    assert [refit.get_cat_feature_indices() for refit in refits] == [[0], [0]]


def test_a_loaded_model_that_has_forgotten_its_parameters_is_refused(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    small = xgboost.XGBRegressor(n_estimators=20, max_depth=2).fit(CODED, CODED_Y)
    small.save_model(tmp_path / "model.json")
    loaded = xgboost.XGBRegressor()
    loaded.load_model(tmp_path / "model.json")
    with pytest.raises(ValueError, match="another model"):
        bootstrap(loaded, CODED, CODED_Y)


def test_forgotten_weights_are_refused():
    weights = np.exp(2 * CODED.x)
    model = LinearRegression().fit(CODED, CODED_Y, sample_weight=weights)
    with pytest.raises(ValueError, match="sample_weight="):
        bootstrap(model, CODED, CODED_Y)
    assert len(bootstrap(model, CODED, CODED_Y, 2, sample_weight=weights)) == 2


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreeRegressor, SGDRegressor])
def test_a_fit_that_is_random_is_not_refused(kind, seed):
    np.random.seed(seed)  # which an estimator with no seed of its own draws from
    model = kind(n_estimators=5) if kind is RandomForestRegressor else kind()
    assert len(bootstrap(model.fit(NOISY, NOISY_Y), NOISY, NOISY_Y, 2)) == 2


@pytest.mark.parametrize("name", ["n_estimators", "num_round", "n_iter", "max_iter", "nrounds"])
def test_early_stopping_by_a_callback_under_any_name_for_the_rounds(name):
    lightgbm = pytest.importorskip("lightgbm")
    stopping = {"callbacks": [lightgbm.early_stopping(3, verbose=False)]}
    model = lightgbm.LGBMRegressor(**{name: 90}, verbose=-1)
    with warnings.catch_warnings(action="ignore"):
        model.fit(NOISY[:150], NOISY_Y[:150], eval_set=[(NOISY[150:], NOISY_Y[150:])], **stopping)
        refits = bootstrap(model, NOISY[:150], NOISY_Y[:150], 2)
    assert [refit.booster_.num_trees() for refit in refits] == [model.best_iteration_] * 2
    assert model.best_iteration_ < 80


@pytest.mark.parametrize("option", [{"od_wait": 3}, {"od_type": "Iter"}, {}])
@pytest.mark.parametrize("name", ["iterations", "num_trees", "num_boost_round"])
def test_catboost_stopped_under_any_name(name, option):
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(**{name: 60}, **option, eta=0.5, allow_writing_files=False)
    model.set_params(verbose=False).fit(
        NOISY[:150], NOISY_Y[:150], eval_set=(NOISY[150:], NOISY_Y[150:])
    )
    refits = bootstrap(model, NOISY[:150], NOISY_Y[:150], 2)
    assert [refit.tree_count_ for refit in refits] == [model.tree_count_] * 2
    assert model.tree_count_ < 50


@pytest.mark.parametrize("by_function", [False, True])
def test_a_stack_never_meets_a_row_in_two_folds(by_function):
    def fit_stack(rows):
        members = [("near", KNeighborsRegressor(1)), ("line", LinearRegression())]
        return StackingRegressor(members, LinearRegression()).fit(rows[["x"]], rows.y)

    data = CODED[["x"]].assign(y=CODED_Y)
    given = (fit_stack, data) if by_function else (fit_stack(data), data[["x"]], data.y)
    refits = bootstrap(*given, n=10)
    weights = np.mean([refit.final_estimator_.coef_ for refit in refits], axis=0)
    np.testing.assert_allclose(weights, refits.original.final_estimator_.coef_, atol=0.1)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("options", [{}, {"Cs": [0.1, 10]}])
def test_a_logit_with_a_penalty_chosen_by_cross_validation(options):
    model = LogisticRegressionCV(**options).fit(NOISY, NOISY_Y > 0.5)
    refits = bootstrap(model, NOISY, NOISY_Y > 0.5, 2)
    close([np.ravel(refit.C_) for refit in refits], [np.ravel(model.C_)] * 2)


@pytest.mark.parametrize("term", ["kind", "C(number)"])
def test_resamples_keep_a_level_that_one_row_has(term):
    data = DATA.assign(number=np.r_[2, np.arange(len(DATA) - 1) % 2])
    data["kind"] = data.number.map("level {}".format)
    refits = bootstrap(lambda rows: smf.ols(f"y ~ x + {term}", rows).fit(), data, 10)
    assert all(set(refit.model.data.frame.number) == {0, 1, 2} for refit in refits)
    assert np.isfinite(values(pdp(refits, data, "x", se=True), "upper")).all()
