"""Drawing a result's frame with `stat="identity"`."""

import pytest
from drawing import BY_LEVEL, DATA, Drawn, model
from oracles import close, loop
from plotnine import ggplot

import geom_ice as gi


def test_identity_draws_a_results_frame():
    frame = gi.ice(model, DATA, "k").to_frame()
    drawn = Drawn(ggplot(frame) + gi.geom_ice(stat="identity"))
    close(drawn.lines()[:, :, 1].mean(axis=0), loop(model, DATA, "k", range(6)).mean(axis=0))
    bars = ggplot(gi.pdp(model, DATA, "g").to_frame()) + gi.geom_pdp_bar(stat="identity")
    close(Drawn(bars).boxes()[:, 3], BY_LEVEL.mean(axis=0))
    pair = gi.pdp2d(model, DATA, ("k", "g")).to_frame()
    assert len(Drawn(ggplot(pair) + gi.geom_pdp_tile(stat="identity")).boxes()) == 18


@pytest.mark.parametrize("name", ["geom_ice_violin", "geom_ice_ribbon"])
def test_identity_gives_the_same_shapes(name):
    geom, feature = getattr(gi, name), "g" if name.endswith("violin") else "k"
    stored = ggplot(gi.ice(model, DATA, feature).to_frame()) + geom(stat="identity")
    close(Drawn(stored).boxes(), Drawn(ggplot(DATA) + geom(model=model, feature=feature)).boxes())


def test_identity_rug():
    frame = gi.pdp(model, DATA, "k").to_frame()
    plot = ggplot(frame) + gi.geom_pdp(stat="identity") + gi.geom_feature_rug(stat="identity")
    close(Drawn(plot).lines()[:, 0, 0], range(6))
