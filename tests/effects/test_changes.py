"""Ratios, contrasts, and other inputs set with `at=`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from oracles import close, curves, loop, values
from policies import GLM, POLICIES

import geom_ice as gi

LINEAR = smf.ols("claims ~ age * sex + area", POLICIES).fit()
BAND = ["prediction", "lower", "upper"]


def bent(d):
    return 1 + d.age * (1 + (d.sex == "male")) + d.years * (d.area == "A") * 9


def test_relativities_are_the_exponentiated_coefficients():
    frame = gi.pdp(GLM, POLICIES, "area", ratio=True, se=True, per="years").to_frame()
    names = ["area[T.B]", "area[T.C]"]
    close(frame[BAND][1:], np.exp(np.c_[GLM.params[names], GLM.conf_int().loc[names]]), 1e-7)
    close(frame[BAND][:1], 1)
    moved = gi.pdp(GLM, POLICIES, "age", grid=[40], center=30, ratio=True, se=True, per="years")
    close(
        moved.to_frame()[BAND].iloc[0],
        np.exp(10 * np.r_[GLM.params.age, GLM.conf_int().loc["age"]]),
        1e-7,
    )
    assert "relative to age = 30" in repr(moved)


def test_a_curve_is_divided_by_its_own_value_and_a_mean_by_its_own():
    plain, ask = loop(bent, POLICIES, "age", [20, 50, 70]), {"grid": [20, 50, 70], "ratio": True}
    close(curves(gi.ice(bent, POLICIES, "age", **ask)), plain / plain[:, :1])
    close(
        values(gi.pdp(bent, POLICIES, "age", center=50, **ask)), plain.mean(0) / plain[:, 1].mean()
    )
    close(values(gi.pdp(bent, POLICIES, "age", summary="sd", **ask)), (plain / plain[:, :1]).std(0))


def test_each_refit_has_its_own_ratio():
    fits = [lambda d, k=k: k + d.age for k in (0, 10, 80)]
    frame = gi.pdp(fits, POLICIES, "age", grid=[20, 40], ratio=True, se=True, level=0.5).to_frame()
    ratios = [2, 5 / 3, 1.2]
    close(frame[BAND].iloc[1], [np.mean(ratios), *np.quantile(ratios, [0.25, 0.75])])


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (lambda d: d.age - 40, {}, "never negative"),
        (GLM, {"response": "link", "per": "years"}, "means nothing"),
        (bent, {"derivative": True}, "cannot be combined"),
    ],
)
def test_ratios_that_mean_nothing(model, settings, words):
    with pytest.raises(ValueError, match=words):
        gi.pdp(model, POLICIES, "age", ratio=True, **settings)


def test_a_linear_models_contrast_is_its_t_test():
    result = gi.pdp(
        gi.contrast(LINEAR, "sex", "male", "female"), POLICIES, "age", grid=[30], se=True
    )
    weights = pd.Series({"sex[T.male]": 1, "age:sex[T.male]": 30}).reindex(LINEAR.params.index)
    test = LINEAR.t_test(weights.fillna(0).to_numpy())
    close(result.to_frame()[BAND].iloc[0], np.r_[test.effect, test.conf_int()[0]], 1e-7)
    assert "difference in predicted claims (male less female)" in repr(result)


def test_a_contrast_of_refits_and_of_linked_columns():
    refits = gi.bootstrap(lambda rows: smf.ols("claims ~ age * sex", rows).fit(), POLICIES, 5)
    result = gi.pdp(gi.contrast(refits, "age", 31, 30), POLICIES, "sex", se=True)
    close(values(result)[0], np.mean([own.params.age for own in refits]))
    assert "confidence intervals" in repr(result)
    squared = gi.contrast(lambda d: d.age2 * d.years, "age", 3, 2)
    linked = {"linked": {"age2": lambda d: d.age**2}, "grid": [1, 2]}
    close(values(gi.pdp(squared, POLICIES.assign(age2=0), "years", **linked)), [5, 10])


@pytest.mark.parametrize(
    ("change", "feature", "words"),
    [
        (("area", "A", "Z"), "age", "not a level"),
        (("age", 1.5, 2), "area", "cannot hold"),
        (("unused", 1, 2), "age", "not an input"),
        (("age", 1, 2), "age", "does not take 'age'"),
        (("age", 1, 1), "area", "two different"),
    ],
)
def test_bad_contrasts(change, feature, words):
    with pytest.raises(ValueError, match=words):
        gi.pdp(gi.contrast(LINEAR, *change), POLICIES, feature)


@pytest.mark.parametrize("function", [gi.ice, gi.pdp, gi.ale])
def test_at_is_the_data_stacked_by_hand(function):
    at = {"sex": ["female", "male"], "area": "B", "years": [0.5, 2]}
    copies = [POLICIES.assign(sex=s, area="B", years=y) for s in at["sex"] for y in at["years"]]
    by_hand = function(bent, pd.concat(copies), "age", by=list(at), reference=POLICIES).to_frame()
    before = POLICIES.copy()
    found = function(bent, POLICIES, "age", at=at).to_frame()
    pd.testing.assert_frame_equal(found.astype({"sex": str}), by_hand, check_dtype=False)
    pd.testing.assert_frame_equal(POLICIES, before)


def test_at_with_samples_weights_and_polars():
    ask = {"grid": [30], "sample": 50, "weights": "years"}
    found = gi.pdp(
        lambda d: bent(d.to_pandas()),
        pl.from_pandas(POLICIES),
        "age",
        at={"area": list("AC")},
        **ask,
    )
    close(
        values(found),
        [values(gi.pdp(bent, POLICIES.assign(area=a), "age", **ask))[0] for a in "AC"],
    )


@pytest.mark.parametrize(
    ("at", "words"),
    [
        ({"age": 30}, "set by at="),
        ({"unused": 0}, "does not take"),
        ({"area": "Z"}, "not a level"),
        ({"are": "A"}, "Did you mean 'area'"),
        ({"years": np.arange(101)}, "limit is 100"),
        ({"area": []}, "at= must be"),
    ],
)
def test_bad_at(at, words):
    with pytest.raises(ValueError, match=words):
        gi.pdp(LINEAR, POLICIES, "age", at=at)
