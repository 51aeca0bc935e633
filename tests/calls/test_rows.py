"""The rows of a call: `sample=`, `weights=`, `per=` and `at=`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import close, loop, polynomial, simulated, values
from policies import GLM, LINEAR, LOGGED, POLICIES, RATES, SUMS, bent

import geom_ice as gi

DATA, _ = simulated(60)


def test_sample_is_seeded():
    first, again, other = (
        set(values(gi.ice(polynomial, DATA, "a", sample=9, **seed), "row"))
        for seed in ({}, {}, {"random_state": 1})
    )
    assert len(first) == 9
    assert first == again != other


def test_rows_without_weight():
    data = DATA[:3].assign(w=[1, 0, 0])
    result = gi.pdp(polynomial, data, "a", weights="w")
    close(values(result), loop(polynomial, data[:1], "a", sorted(data.a))[0])
    with pytest.raises(ValueError, match="sample has a weight of 0"):
        gi.pdp(polynomial, DATA.assign(w=1 * (DATA.index == 0)), "a", weights="w", sample=2)


@pytest.mark.parametrize("function", [gi.ice, gi.pdp, gi.ale])
def test_at_is_the_data_stacked_by_hand(function):
    data = POLICIES[:90]
    at = {"sex": ["female", "male"], "area": "B", "years": [0.5, 2]}
    copies = [data.assign(sex=s, area="B", years=y) for s in at["sex"] for y in at["years"]]
    by_hand = function(bent, pd.concat(copies), "age", by=list(at), reference=data).to_frame()
    before = data.copy()
    stacked = function(bent, data, "age", at=at).to_frame()
    pd.testing.assert_frame_equal(stacked.astype({"sex": str}), by_hand, check_dtype=False)
    pd.testing.assert_frame_equal(data, before)


def test_at_with_samples_weights_and_polars():
    settings = {"grid": [30], "sample": 50, "weights": "years"}
    result = gi.pdp(
        lambda d: bent(d.to_pandas()),
        pl.from_pandas(POLICIES),
        "age",
        at={"area": list("AC")},
        **settings,
    )
    close(
        values(result),
        [values(gi.pdp(bent, POLICIES.assign(area=a), "age", **settings))[0] for a in "AC"],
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


def test_a_booster_that_needs_an_exposure_gets_one():
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=9, verbose=-1)
    model.fit(POLICIES[["age"]], POLICIES.claims, init_score=LOGGED.log_years)
    by_hand = gi.pdp(model, POLICIES, "age", exposure=1, weights="years")
    close(values(gi.pdp(model, POLICIES, "age", per="years")), values(by_hand))


def test_weights_and_exposure():
    data = POLICIES.assign(w=POLICIES.age % 3)
    repeated = data.loc[data.index.repeat(data.w)]
    expected = values(gi.observed_mean(repeated, "area", **RATES))
    close(values(gi.observed_mean(data, "area", weights="w", **RATES)), expected)
    close(
        values(gi.observed_mean(data, "area", weights="years", **RATES)), SUMS.claims / SUMS.years
    )
    for function in (gi.pdp, gi.ale, gi.mplot):
        assert values(function(GLM, data, "area", per="years"), "weight").max() > 100


def test_at_stacks_only_the_sample():
    data = DATA.set_axis(DATA.index + 100)
    alone = gi.ice(polynomial, data, "a", sample=5, grid=[1])
    result = gi.ice(polynomial, data, "a", sample=5, grid=[1], at={"b": [0, 1, 2]})
    assert len(result.rows.full) == 15
    assert list(values(result, "row")) == 3 * list(values(alone, "row"))
