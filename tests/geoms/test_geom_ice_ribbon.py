"""What `geom_ice_ribbon` draws."""

import numpy as np
from drawing import DATA, PLOT, Drawn, model
from matplotlib.collections import LineCollection
from oracles import close, loop
from plotnine import ggplot

import geom_ice as gi


def test_ribbon_holds_the_quantiles():
    layer = gi.geom_ice_ribbon(model=model, feature="k", widths=[0.8])
    (data,) = Drawn(ggplot(DATA) + layer).layers
    expected = np.quantile(loop(model, DATA, "k", range(6)), [0.1, 0.9], axis=0)
    close(data[["lower", "upper"]].T, expected)


def test_a_lone_ribbon_has_a_centre_line():
    plot = PLOT + gi.geom_ice_ribbon(model=model, feature="k")
    close(Drawn(plot).lines()[0, :, 1], np.median(loop(model, DATA, "k", range(6)), axis=0))
    assert len(Drawn(plot + gi.stat_pdp()).collections(LineCollection)) == 1
