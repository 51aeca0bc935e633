"""Grouping ICE curves into regions and clusters."""

import numpy as np
import pandas as pd
import pytest
from oracles import COMPLETE, additive, close, criss_cross, simulated, uniform

from geom_ice import cluster_curves, find_regions, ice, pdp

DATA, Y = simulated(300)
CUBE = uniform(["x1", "x2", "x3"], 600).set_axis(range(1200, 0, -2))


def test_regions_and_clusters_find_the_switch():
    result = ice(criss_cross, CUBE, "x2")
    regions, clusters = find_regions(result), cluster_curves(result, 2)
    assert regions.index.equals(CUBE.index)
    assert regions.tolist() == np.where(CUBE.x3 >= 0, "x3 > 0", "x3 <= 0").tolist()
    close(regions.attrs["explained"], 1)
    assert (pd.crosstab(regions, clusters) > 0).sum(axis=None).sum() == 2


def test_rules_use_the_users_own_words():
    def model(d):
        return d.age.fillna(0) * (d.sex == "male") * (2 + (d.pclass <= 2) * 2)

    regions = find_regions(ice(model, COMPLETE, "age"))
    expected = {"sex = female", "sex = male & pclass <= 2", "sex = male & pclass = 3"}
    assert set(regions) == expected


def test_missing_values_can_make_a_region():
    data = DATA.assign(b=DATA.b.where(DATA.k > 1)).drop(columns="k")
    regions = find_regions(ice(lambda d: d.a * d.b.isna(), data, "a", sample=200))
    assert set(regions.dropna()) == {"b is missing", "b is not missing"}
    assert regions.isna().sum() == 100


@pytest.mark.parametrize("function", [find_regions, cluster_curves])
def test_only_ice_curves_can_be_grouped(function):
    with pytest.raises(TypeError, match="result of ice"):
        function(pdp(additive, DATA, "a"))


@pytest.mark.parametrize(("offset", "scale"), [(1e8, 1), (0, 1e-12)])
def test_interactions_are_found_at_any_level_and_scale(offset, scale):
    result = ice(lambda d: offset + scale * criss_cross(d), CUBE, "x2")
    assert set(find_regions(result)) == {"x3 > 0", "x3 <= 0"}
    assert cluster_curves(result, 3).nunique() == 2


@pytest.mark.parametrize(("offset", "dtype"), [(1e12, np.float64), (100, np.float32)])
def test_rounding_is_not_an_interaction(offset, dtype):
    result = ice(lambda d: (offset + d.x1 + d.x2).astype(dtype), CUBE, "x2")
    assert set(find_regions(result)) == {"all rows"}
    assert cluster_curves(result, 3).nunique() == 1
