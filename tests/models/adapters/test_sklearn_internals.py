"""A private attribute that scikit-learn renames costs the shortcut, and changes nothing else."""

import sys

import pytest
from oracles import close, simulated, values
from sklearn import ensemble
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.svm import SVC, SVR

from geom_ice import pdp

FRAME, Y = simulated(100)
X = FRAME[["a", "b"]]
HISTOGRAM = ensemble.HistGradientBoostingRegressor(max_iter=3)
PROCESS = GaussianProcessRegressor(alpha=1, normalize_y=True, optimizer=None)


@pytest.mark.parametrize(
    ("model", "attribute"),
    [
        (ensemble.GradientBoostingRegressor(n_estimators=3), "_raw_predict_init"),
        *[(HISTOGRAM, name) for name in ("_predictors", "_preprocess_X", "_baseline_prediction")],
        *[(SVR(), name) for name in ("_dual_coef_", "_gamma", "_intercept_")],
        *[(PROCESS, name) for name in ("_y_train_mean", "_y_train_std")],
    ],
)
def test_an_attribute_that_is_read(model, attribute, monkeypatch, shortcuts):
    before = pdp(model.fit(X, Y), X, "a", n_grid=8)

    def hidden_from_us(self, name):
        if name == attribute and sys._getframe(1).f_globals["__name__"].startswith("geom_ice"):
            raise AttributeError(name)
        return object.__getattribute__(self, name)

    monkeypatch.setattr(type(model), "__getattribute__", hidden_from_us)
    after = pdp(model, X, "a", n_grid=8)
    assert after.diagnostics.path != before.diagnostics.path
    assert repr(after).splitlines()[0] == repr(before).splitlines()[0]
    close(values(after), values(before), 1e-8)


@pytest.mark.parametrize("attribute", ["_dual_coef_", "_intercept_", "_n_support", "_sparse"])
def test_an_attribute_that_is_set_on_a_copy(attribute, monkeypatch, shortcuts):
    model = SVC().fit(X, FRAME.g.cat.codes + (Y > 1))
    before = pdp(model, X, "a", n_grid=8)

    def set_under_old_name(self, name, value):
        object.__setattr__(self, "_old_name" if name == attribute else name, value)

    monkeypatch.setattr(SVC, "__setattr__", set_under_old_name)
    close(values(pdp(model, X, "a", n_grid=8)), values(before))
