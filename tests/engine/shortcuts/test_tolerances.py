"""A shortcut is kept only if its errors are small beside how far the curves move."""

import numpy as np
import pandas as pd
import pytest
from oracles import close, curves, grid_of, loop, matches_loop, simulated
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from xgboost import XGBClassifier, XGBRegressor

from geom_ice import ice
from geom_ice.engine.shortcuts.base import Shortcut

pytestmark = [pytest.mark.usefixtures("shortcuts"), pytest.mark.filterwarnings("ignore")]
DATA, Y = simulated(300)
X = DATA[["a", "b", "k"]]


@pytest.mark.parametrize(("offset", "slope"), [(1e6, 1), (1.7e9, 600)])
@pytest.mark.parametrize("wrap", [lambda model: model, TransformedTargetRegressor])
def test_float32_sums_on_a_large_offset(wrap, offset, slope):
    model = wrap(XGBRegressor()).fit(X, offset + slope * X.k)
    matches_loop(ice(model, X, "k"), model.predict, X, "k", 0)


@pytest.mark.parametrize(
    ("model", "load"), [(XGBRegressor(), load_diabetes), (XGBClassifier(), load_breast_cancer)]
)
def test_ordinary_boosters_keep_the_sweep_for_weak_features(model, load):
    data, target = load(return_X_y=True, as_frame=True)
    data = data.iloc[:, :10].assign(constant=1)
    model.fit(data, target)
    for feature in data.columns[np.argsort(model.feature_importances_)[:4]]:
        result = ice(model, data, feature, grid=np.linspace(-0.1, data[feature].max(), 8))
        assert result.diagnostics.path == "tree sweep", result.diagnostics.reason


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1.7e9, 1), (0, 2.0**-50)])
@pytest.mark.parametrize("stacked", [False, True])
def test_a_stepped_inverse_is_exact(stacked, offset, unit):
    def stepped(y):
        return np.round(y / unit) * unit

    # Means of ten whole numbers often end in exactly a half.
    model = RandomForestRegressor(10, random_state=0)
    if unit < 1:  # a tree does not split on such small differences
        scaler = FunctionTransformer(lambda y: y / unit, lambda y: y * unit)
        model = TransformedTargetRegressor(model, transformer=scaler)
    if stacked:
        final = make_pipeline(FunctionTransformer(stepped), Ridge(0))
        model = StackingRegressor([("forest", model)], final, cv=2)
    else:
        model = TransformedTargetRegressor(model, func=lambda y: y, inverse_func=stepped)
    model.fit(X, offset + unit * (3 * Y).round())
    result = ice(model, X, "a", n_grid=20)
    assert "tree sweep" in result.diagnostics.path, result.diagnostics.reason
    assert np.abs(curves(result) - loop(model.predict, X, "a", grid_of(result))).max() < unit / 1e3


def test_a_smooth_inverse_leaves_the_work_to_the_sweep(monkeypatch):
    def unwanted(self, rows, row_index, point_index):
        assert not len(row_index)
        return np.empty((0, 1))

    monkeypatch.setattr(Shortcut, "_fallback", unwanted)
    forest = RandomForestRegressor(5, random_state=0)
    model = TransformedTargetRegressor(forest, func=np.log10, inverse_func=lambda y: 10**y)
    result = ice(model.fit(X, np.exp(Y)), X, "a")
    assert result.diagnostics.path == "parts: tree sweep"
    matches_loop(result, model.predict, X, "a")


@pytest.mark.parametrize(
    "model",
    [GaussianProcessRegressor(RBF(1e-5), optimizer=None), KernelRidge(kernel="rbf", gamma=5e9)],
)
def test_a_narrow_kernel_far_from_the_origin_takes_no_shortcut(model):
    data = pd.DataFrame(np.random.default_rng(0).normal(100, 60, (400, 2)), columns=["a", "b"])
    model.fit(data, np.ones(400))
    result = ice(model, data, "a", grid=[*data.a[:3], *range(40)])
    assert "too narrow" in result.diagnostics.reason
    assert curves(result).max() > 0.1


@pytest.mark.parametrize("response", ["link", "class"])
def test_an_svms_votes_on_a_tie_are_the_models(response):
    # The last row is as near to the first class as to the second.
    training = pd.DataFrame({"a": [0.1, 0.7, 9], "b": 0.3})
    model = SVC(gamma=1).fit(training, [0, 1, 2])
    data = pd.DataFrame({"a": np.r_[np.linspace(0, 9, 200), 0.4], "b": 0.3})
    result = ice(model, data, "b", grid=np.linspace(0, 1, 9), output=0, response=response)
    assert result.diagnostics.path == "kernel product", result.diagnostics.reason

    def predict(d):
        return model.decision_function(d)[:, 0] if response == "link" else model.predict(d) == 0

    close(curves(result), loop(predict, data, "b", grid_of(result)))
