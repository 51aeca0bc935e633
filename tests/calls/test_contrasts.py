"""Calls on a `contrast` between two values of an input."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import BAND, close, values
from policies import LINEAR, POLICIES

import geom_ice as gi
from geom_ice import contrast, pdp


def test_a_linear_models_contrast_is_its_t_test():
    result = gi.pdp(
        gi.contrast(LINEAR, "sex", "male", "female"), POLICIES, "age", grid=[30], se=True
    )
    weights = pd.Series({"sex[T.male]": 1, "age:sex[T.male]": 30}).reindex(LINEAR.params.index)
    test = LINEAR.t_test(weights.fillna(0).to_numpy())
    close(result.to_frame()[BAND].iloc[0], np.r_[test.effect, test.conf_int()[0]], 1e-7)
    assert "difference in predicted claims (male less female)" in repr(result)


def test_a_contrast_of_refits_and_of_linked_columns():
    refits = gi.bootstrap(lambda rows: smf.ols("claims ~ age * sex", rows).fit(), POLICIES, 10)
    result = gi.pdp(gi.contrast(refits, "age", 31, 30), POLICIES, "sex", se=True)
    close(values(result)[0], refits.original.params.age)
    assert "confidence intervals" in repr(result)
    squared = gi.contrast(lambda d: d.age2 * d.years, "age", 3, 2)
    linked = {"linked": {"age2": lambda d: d.age**2}, "grid": [1, 2]}
    close(values(gi.pdp(squared, POLICIES.assign(age2=0), "years", **linked)), [5, 10])


@pytest.mark.parametrize(
    ("change", "feature", "words"),
    [
        (("area", "A", "Z"), "age", "not a level"),
        (("age", "old", 2), "area", "cannot hold"),
        (("unused", 1, 2), "age", "not an input"),
        (("age", 1, 2), "age", "does not take 'age'"),
        (("age", 1, 1), "area", "two different"),
    ],
)
def test_bad_contrasts(change, feature, words):
    with pytest.raises(ValueError, match=words):
        gi.pdp(gi.contrast(LINEAR, *change), POLICIES, feature)


def test_a_change_given_as_functions(shortcuts):
    from sklearn.ensemble import HistGradientBoostingRegressor

    random = np.random.default_rng(0)
    data = pd.DataFrame({"price": random.integers(9, 99, 200), "size": random.uniform(size=200)})
    model = HistGradientBoostingRegressor(min_samples_leaf=3).fit(data, data.price * data["size"])
    data["rise"] = random.uniform(1, 2, 200)  # which the model does not take

    def by_loop(rows):
        inputs = rows[["price", "size"]]
        return model.predict(inputs.assign(price=rows.price * rows.rise)) - model.predict(inputs)

    dearer = contrast(model, "price", lambda d: d.price * d.rise, lambda d: d.price)
    np.testing.assert_allclose(dearer.predict(data), by_loop(data))
    for name, grid in {"size": [0.2, 0.7], "price": [20, 40], "rise": [1, 1.1]}.items():
        result = pdp(dearer, data, name, grid=grid)
        expected = [by_loop(data.assign(**{name: value})).mean() for value in grid]
        np.testing.assert_allclose(result.to_frame().prediction, expected, atol=1e-10)
        assert ("parts" in result.diagnostics.path) == (name == "size")


def test_a_function_against_a_value_has_a_band():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.uniform(1, 2, (50, 3)), columns=["y", "price", "size"])
    fit = smf.ols("y ~ price + size", data).fit()
    table = pdp(
        contrast(fit, "price", lambda d: d.price * 1.1, 1), data, "size", se=True
    ).to_frame()
    expected = fit.conf_int().loc["price"] * (data.price.mean() * 1.1 - 1)
    np.testing.assert_allclose(table[["lower", "upper"]].iloc[0], expected, rtol=1e-6)
