"""Ranking features by importance."""

import numpy as np
from oracles import close, simulated

from geom_ice import rank_features

DATA, Y = simulated(300)


def test_ranking_in_closed_form():
    data = DATA.assign(same=1)
    ranks = rank_features(lambda d: d.k * d.b, data, ["g", "k", "same"]).set_index("feature")
    assert ranks.index[0] == "k"
    close(ranks.loc["k"], np.std(DATA.k) * np.array([DATA.b.mean(), np.std(DATA.b)]))
    close(ranks.loc[["g", "same"]], 0)


def test_being_missing_is_part_of_a_features_effect():
    data = DATA.assign(b=DATA.b.where(DATA.k > 1))
    ranks = rank_features(lambda d: 5 * d.b.isna() + d.a, data)
    assert ranks.feature[0] == "b"
    close(ranks.importance[0], 5 * np.std(data.b.isna()))
    assert rank_features(lambda d: d.b + 0, data).feature[0] == "b"  # which predicts NaN for them


def test_importance_is_over_all_of_the_data():
    random = np.random.default_rng(0)
    data = DATA.sample(5000, replace=True, random_state=0)
    data = data.assign(a=random.normal(size=5000), c=random.lognormal(0, 0.8, 5000))
    ranks = rank_features(lambda d: d.a + d.c, data, ["a", "c"])
    assert ranks.feature.tolist() == ["c", "a"]
    close(ranks.importance, [np.std(data.c), np.std(data.a)], 0.02)
