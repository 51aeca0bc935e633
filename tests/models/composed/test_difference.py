"""One model minus another."""

import pytest
from oracles import close, curves, grid_of, loop, simulated, values
from sklearn.linear_model import LogisticRegression

from geom_ice import difference, ice, pdp

DATA, Y = simulated(90)


def test_difference_matches_classes_by_label():
    first = LogisticRegression().fit(DATA[["a", "b"]], Y > 1)
    second = LogisticRegression().fit(DATA[["k", "a"]], Y > 1)

    def gap(d):
        return (first.predict_proba(d[["a", "b"]]) - second.predict_proba(d[["k", "a"]]))[:, 1]

    result = ice(difference(first, second), DATA, "a")
    close(curves(result), loop(gap, DATA, "a", grid_of(result)))
    close(difference(first, second).predict(DATA), gap(DATA))
    assert "difference in P(class = True)" in repr(result)


def test_difference_of_a_classifier_and_a_function():
    fitted = LogisticRegression().fit(DATA[["a"]], Y > 1)
    gap = pdp(difference(fitted, lambda d: 0 * d.a + 0.25), DATA, "a")
    close(values(gap), values(pdp(fitted, DATA, "a")) - 0.25)
    with pytest.raises(ValueError, match="like outputs"):
        pdp(difference(fitted, LogisticRegression().fit(DATA[["a"]], DATA.g)), DATA, "a")
