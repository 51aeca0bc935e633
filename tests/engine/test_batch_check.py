"""A model that depends on its batch is refused, even if few rows show it."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from oracles import simulated
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from geom_ice import ale, ice, pdp

pytestmark = pytest.mark.usefixtures("shortcuts")
DATA, Y = simulated(5000)
X = DATA[["a", "b"]]
GAPPY = X.assign(b=X.b.mask(X.index % 100 == 77))


def filled(d):
    return d.fillna(d.median())


BY_BATCH = {
    "step": lambda: make_pipeline(FunctionTransformer(filled), LinearRegression()).fit(GAPPY, Y),
    "step on another column": lambda: make_pipeline(
        make_column_transformer((FunctionTransformer(filled), ["b"]), remainder="passthrough"),
        RandomForestRegressor(2, max_depth=8, random_state=2),
    ).fit(GAPPY, Y),
    "formula": lambda: smf.ols("y ~ a + I(b.fillna(b.mean()))", GAPPY.assign(y=Y)).fit(),
    "clipped at a percentile": lambda: (
        lambda d: 9 * d.a + d.b.fillna(0).clip(d.b.quantile(0.01)) ** 0.1
    ),
}


@pytest.mark.parametrize("statistic", [ice, pdp, ale])
@pytest.mark.parametrize("kind", BY_BATCH)
def test_a_batch_statistic_that_touches_few_rows_is_refused(kind, statistic):
    with pytest.raises(ValueError, match=r"alone.*batch"):
        statistic(BY_BATCH[kind](), GAPPY, "a")


def test_a_batch_statistic_at_the_missing_point_is_refused():
    with pytest.raises(ValueError, match=r"alone.*batch"):
        pdp(lambda d: d.a.fillna(d.a.mean()) + 9 * d.b, X, "a", missing=True)


@pytest.mark.parametrize("feature", ["a", "k"])
def test_a_large_offset_does_not_hide_a_batch_statistic(feature):
    with pytest.raises(ValueError, match=r"alone.*batch"):
        pdp(lambda d: 1e7 + d[feature] - d[feature].mean(), DATA, feature)


def test_float32_rounding_by_batch_is_allowed():
    def network(d):
        return (np.float32(0.7) + np.float32(1e-7) * (len(d) > 2) + 0 * d.a).astype("float32")

    pdp(network, X[:9], "a")
