"""Ranking, interaction strength, clusters and regions."""

import numpy as np
import pandas as pd
import pytest
from oracles import COMPLETE, close, criss_cross, reference, reference_model, simulated, uniform
from sklearn.linear_model import LogisticRegression

from geom_ice import cluster_curves, find_regions, h_statistic, ice, pdp, rank_features

DATA, Y = simulated(300)
CUBE = uniform(["x1", "x2", "x3"], 600).set_axis(range(1200, 0, -2))


def additive(d):
    return np.exp(d.a) + d.b**2 + d.k + (d.g == "p")


def test_ranking_in_closed_form():
    data = DATA.assign(same=1)
    ranks = rank_features(lambda d: d.k * d.b, data, ["g", "k", "same"]).set_index("feature")
    assert ranks.index[0] == "k"
    close(ranks.loc["k"], np.std(DATA.k) * np.array([DATA.b.mean(), np.std(DATA.b)]))
    close(ranks.loc[["g", "same"]], 0)


def test_h_equals_iml():
    found = h_statistic(reference_model, COMPLETE[::15], list(COMPLETE))
    lookup = {frozenset(names.dropna()): found.h2[i] for i, names in found.iloc[:, :2].iterrows()}
    expected = reference("h2")
    close([lookup[frozenset(names.split(":"))] for names in expected.features], expected.h2, 1e-9)


def test_four_houses():
    houses = pd.DataFrame({"good": [1, 1, 0, 0], "big": [1, 0, 1, 0]})
    table = h_statistic(lambda d: 150 + 50 * d.good + 100 * d.big * (1 + d.good), houses)
    close(table.h2, 1 / 14)
    close(table.strength, 25)


def test_an_additive_model_has_no_interactions():
    assert (h_statistic(additive, DATA, sample=60)[["h2", "strength"]] == 0).all(axis=None)
    regions = find_regions(ice(additive, DATA, "a"))
    assert (regions.unique().tolist(), regions.attrs["explained"]) == (["all rows"], 0)
    assert cluster_curves(ice(additive, DATA, "a")).nunique() == 1


def test_pairs_are_the_strongest_unless_named():
    data = uniform(list("abcdefg"), 50)
    pairs = h_statistic(lambda d: d.f * d.g + d.a, data).dropna()
    assert (len(pairs), *pairs.iloc[0, :2]) == (10, "f", "g")
    assert len(h_statistic(lambda d: d.f * d.g, data, [("a", "g")]).dropna()) == 1


def test_h_for_each_class():
    model = LogisticRegression().fit(DATA[["a", "b"]], pd.qcut(Y, 3, labels=False))
    table = h_statistic(model, DATA, sample=40)
    one = h_statistic(lambda d: model.predict_proba(d)[:, 1], DATA[["a", "b"]], sample=40)
    close(table[table.output == 1].h2, one.h2)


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


def test_being_missing_is_part_of_a_features_effect():
    data = DATA.assign(b=DATA.b.where(DATA.k > 1))
    ranks = rank_features(lambda d: 5 * d.b.isna() + d.a, data)
    assert ranks.feature[0] == "b"
    close(ranks.importance[0], 5 * np.std(data.b.isna()))
    assert rank_features(lambda d: d.b + 0, data).feature[0] == "b"  # which predicts NaN for them
