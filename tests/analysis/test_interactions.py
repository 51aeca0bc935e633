"""Friedman's H², against R's iml and closed forms."""

import pandas as pd
from oracles import COMPLETE, additive, close, reference, reference_model, simulated, uniform
from sklearn.linear_model import LogisticRegression

from geom_ice import cluster_curves, find_regions, h_statistic, ice

DATA, Y = simulated(300)


def test_h_equals_iml():
    table = h_statistic(reference_model, COMPLETE[::15], list(COMPLETE))
    lookup = {frozenset(names.dropna()): table.h2[i] for i, names in table.iloc[:, :2].iterrows()}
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


def test_an_interaction_does_not_depend_on_the_level_of_the_predictions():
    data = pd.DataFrame({"x": [-1, -1, 1, 1], "z": [-1, 1, -1, 1]})
    close(h_statistic(lambda d: 1e12 + d.x + d.x * d.z, data).h2.iloc[-1], 0.5)
