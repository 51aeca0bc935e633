"""`features=` of the figures that otherwise choose their own."""

import pytest
from drawing import DATA, Drawn, model

import geom_ice as gi

FIGURES = [gi.plot_overview, gi.plot_interactions]
INPUTS = DATA[["a", "b", "g", "k"]]


def shown(plot):
    return {word.partition("\n")[0] for word in Drawn(plot).words} & set(INPUTS)


@pytest.mark.parametrize("figure", FIGURES)
def test_only_named_features_are_shown(figure):
    assert shown(figure(model, INPUTS, features=["g", "k"])) == {"g", "k"}
    best = gi.rank_features(model, INPUTS, ["a", "g", "k"]).feature[:2]
    assert shown(figure(model, INPUTS, 2, features=["a", "g", "k"])) == set(best)


@pytest.mark.parametrize("figure", FIGURES)
def test_mistakes_name_the_way_out(figure):
    with pytest.raises(TypeError, match=r"use features=\['a', 'b'\]"):
        figure(model, INPUTS, ["a", "b"])
    with pytest.raises(ValueError, match="'k' has fewer than two values"):
        figure(model, INPUTS.assign(k=1), features=["a", "k"])
