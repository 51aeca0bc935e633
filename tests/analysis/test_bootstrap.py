import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from oracles import close, simulated, values
from sklearn.linear_model import LinearRegression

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
    for rows in bootstrap(lambda rows: rows, DATA, n=5, groups="site"):
        copies = (rows.site.value_counts() / sizes).dropna()
        assert (copies % 1 == 0).all() and copies.sum() == 40 and copies.max() > 1
        assert rows.index.is_unique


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
        ((lambda rows: shared.fit(rows[["x"]], rows.y), DATA), {}, "new model"),
        ((fit, DATA, DATA.y), {}, "only the frame"),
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
