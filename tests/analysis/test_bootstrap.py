import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from oracles import close, simulated, values
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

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
