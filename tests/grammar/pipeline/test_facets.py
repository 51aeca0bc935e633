"""The panels that features, models and outputs add to a plot."""

import pickle

import pandas as pd
import plotnine as p9
import pytest
from drawing import DATA, KINDS, MODELS, PLOT, RUG, Drawn, model, saved
from oracles import close, loop
from plotnine import aes, ggplot

import geom_ice as gi


def test_panels_are_not_repeated():
    plot = PLOT + aes(color="side") + gi.stat_ice(model=MODELS, feature=["b", "g"]) + RUG
    plot += p9.geom_hline(aes(yintercept="y"), pd.DataFrame({"feature": ["b"], "y": [3]}))
    drawn = Drawn(plot + p9.facet_wrap("feature"))
    assert len(drawn.axes) == 4
    assert all(ax.collections for ax in drawn.axes)


def test_clouds_of_curves_get_panels_but_one_rows_curves_do_not():
    assert len(Drawn(PLOT + gi.stat_ice(model=KINDS, feature="b") + gi.stat_pdp()).axes) == 3
    assert len(Drawn(PLOT + gi.stat_ice(data=DATA[:1], model=KINDS, feature="b")).axes) == 1


def test_keys_work_in_facets():
    layer = gi.stat_pdp(model=MODELS, feature=["k", "g"])
    drawn = Drawn(ggplot(DATA) + layer + p9.facet_grid("model", "feature"))
    close(drawn.lines(panel=2)[0, :, 1], 2 * loop(model, DATA, "k", range(6)).mean(axis=0))
    assert drawn.ticks(3) == list("rqp")


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize("flip", [None, p9.coord_flip()])
@pytest.mark.parametrize("facet", [None, p9.facet_wrap("side"), p9.facet_grid("side")])
def test_features_add_their_panels_to_the_users(facet, flip):
    drawn = Drawn(ggplot(DATA) + gi.stat_pdp(model=model, feature=["k", "g"]) + facet + flip)
    assert len(drawn.axes) == (2 if facet is None else 4)
    for ax, feature in zip(drawn.axes, drawn.panels.feature, strict=True):
        assert ax.collections
        axis = ax.yaxis if flip else ax.xaxis
        assert (axis.get_major_formatter()(1, 0) == "r") == (feature == "g")


def two_features():
    return PLOT + gi.stat_pdp(model=model, feature=["b", "g"]) + RUG


def test_a_saved_plot_can_be_pickled():
    plot = two_features()
    first = saved(plot, "png")
    assert saved(pickle.loads(pickle.dumps(plot)), "png") == first


def test_a_drawn_plot_can_be_saved():
    plot = two_features()
    plot.draw()
    assert saved(plot, "png") == saved(plot, "png") == saved(two_features(), "png")
