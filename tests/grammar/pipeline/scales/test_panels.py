"""Features of different types, each with its own x scale."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import DATA, Drawn, model
from oracles import close, loop
from plotnine import aes, ggplot

import geom_ice as gi


@pytest.mark.parametrize("facet", [None, p9.facet_wrap("feature")])
def test_features_of_every_type_share_a_figure(facet):
    data = DATA.assign(day=pd.Timestamp("2001-01-01") + pd.to_timedelta(DATA.index * 40, "D"))
    data["wait"] = pd.to_timedelta(DATA.index, "h")
    layer = gi.stat_ice(model=model, feature=["b", "g", "day", "wait"])
    drawn = Drawn(ggplot(data) + layer + gi.geom_feature_rug() + facet)
    assert drawn.panels.feature.tolist() == ["b", "g", "day", "wait"]
    assert drawn.geoms == ["geom_ice", "geom_ice_violin", "geom_feature_rug"]
    assert drawn.ticks(1) == list("rqp")
    assert all(2000 <= int(year) <= 2012 for year in drawn.ticks(2))
    assert np.ptp(drawn.axes[0].get_xlim()) < 5


def test_lines_and_annotations_in_the_panels_of_mixed_features():
    lines = pd.DataFrame({"feature": ["k"], "at": [3]})
    plot = ggplot(DATA) + gi.stat_pdp(model=model, feature=["k", "g"])
    plot += p9.geom_vline(aes(xintercept="at"), lines)
    plot += p9.geom_text(
        aes("x", "y", label="x"), pd.DataFrame({"feature": ["g"], "x": ["q"], "y": [9]})
    )
    drawn = Drawn(plot)
    assert (drawn.layers[2].xintercept.tolist(), drawn.layers[3].x.tolist()) == ([3], [2])
    assert drawn.panels.feature.tolist() == ["k", "g"]
    close(drawn.layers[0].y, loop(model, DATA, "k", range(6)).mean(axis=0))
