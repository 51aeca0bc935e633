"""Default colours, and what comes from the theme."""

import matplotlib
import numpy as np
import plotnine as p9
import pytest
from drawing import DATA, PLOT, RUG, Drawn, model
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb
from oracles import close
from plotnine import aes, ggplot

import geom_ice as gi


@pytest.mark.parametrize("geom", [gi.geom_pdp_bar, gi.geom_ice_violin])
@pytest.mark.parametrize("outline", ["#0072B2", "#5B86A6"])
def test_an_outline_may_have_a_default_colour(geom, outline):
    plot = ggplot(DATA, aes(fill="side")) + geom(model=model, feature="g", color=outline)
    edges = Drawn(plot).collections(PolyCollection)[0].get_edgecolors()
    close(edges, np.tile(matplotlib.colors.to_rgba(outline), (6, 1)))


@pytest.mark.parametrize("geom", [gi.geom_pdp_bar, gi.geom_ice_violin])
def test_every_group_keeps_its_outline(geom):
    plot = PLOT + geom(aes(color="side", fill="side"), model=model, feature="g")
    (shapes,) = Drawn(plot + p9.scale_color_manual(["#0072B2", "#5B86A6"])).collections(
        PolyCollection
    )
    assert {to_hex(color) for color in shapes.get_edgecolors() if color[3]} == {
        "#0072b2",
        "#5b86a6",
    }


def grey(colour):
    return np.dot(to_rgb(colour), [0.299, 0.587, 0.114])


def test_four_groups_differ_in_grey():
    (data,) = Drawn(
        PLOT + aes(color="factor(k % 4)") + gi.stat_pdp(model=model, feature="b")
    ).layers
    assert np.diff(sorted(map(grey, set(data.color)))).min() > 0.09


def test_neutral_colours_and_text_come_from_the_theme():
    dark = p9.theme(
        panel_background=p9.element_rect(fill="black"),
        axis_text=p9.element_text(color="#ffeedd", size=16),
    )
    drawn = Drawn(PLOT + gi.stat_ice(model=model, feature="g") + gi.stat_pdp() + RUG + dark)
    assert {
        (to_hex(text.get_color()), text.get_fontsize() > 11) for text in drawn.axes[0].texts
    } == {("#ffeedd", True)}
    assert grey(drawn.layers[1].color[0]) > 0.6
