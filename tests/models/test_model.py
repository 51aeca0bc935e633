"""The base of adapters, as an outside library uses it."""

import pytest
from oracles import matches_loop, simulated
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from geom_ice import Model, ice, register_model

DATA, Y = simulated(90)


class Product(BaseEstimator):
    def fit(self, X, y):
        self.factor_ = 2
        return self

    def predict(self, X):
        raise AssertionError("the adapter predicts")


@register_model(Product)
class ProductModel(Model):
    def predict(self, frame):
        return self.fitted.factor_ * frame.prod(axis=1)


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_a_plain_model_as_the_last_step_of_a_pipeline(container, shortcuts):
    X = DATA[["a", "b"]]
    scaler = StandardScaler().set_output(transform=container)
    pipeline = make_pipeline(scaler, Product()).fit(X, Y)
    result = ice(pipeline, X, "a")
    matches_loop(result, lambda d: 2 * scaler.transform(d).prod(axis=1), X, "a")
