"""Means and rates of the observed target."""

import numpy as np
import pandas as pd
from oracles import close, values
from policies import GLM, POLICIES, RATES, SUMS

import geom_ice as gi


def test_rates_are_sums_over_sums():
    result = gi.observed_mean(POLICIES, "area", **RATES)
    close(values(result), SUMS.claims / SUMS.years)
    close(values(result, "weight"), SUMS.years)
    close(values(result, "n"), POLICIES.groupby("area").size())
    close(result.weights, POLICIES.years)
    assert "weighted by 'years'" in repr(result)


def test_any_column_on_the_same_bins():
    both = gi.mplot(GLM, POLICIES, "unused", n_bins=4, se=True, **RATES).to_frame()
    alone = gi.observed_mean(POLICIES, "unused", n_bins=4, se=True, **RATES).to_frame()
    close(
        both[["value", "observed", "lower", "upper"]],
        alone[["value", "prediction", "lower", "upper"]],
    )
    sums = POLICIES.assign(fitted=GLM.fittedvalues).sort_values("unused")[["fitted", "years"]]
    sums = sums.groupby(np.arange(4).repeat(both.n)).sum()
    close(both.prediction, sums.fitted / sums.years)


def test_classes_and_missing_targets():
    data = POLICIES.assign(area=POLICIES.area.mask(POLICIES.age > 70))
    frame = gi.observed_mean(data, "sex", observed="area").to_frame()
    shares = pd.crosstab(data.area, data.sex, normalize="columns")
    close(frame.prediction, shares.to_numpy().ravel())
    assert frame.output.tolist() == list("AABBCC") and frame.n[:2].sum() == data.area.count()
