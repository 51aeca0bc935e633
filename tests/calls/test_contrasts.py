"""Calls on a `contrast` between two values of an input."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import BAND, close, values
from policies import LINEAR, POLICIES

import geom_ice as gi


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
