"""What `geom_pdp` draws."""

import pandas as pd
import pytest
from drawing import DATA, PLOT, RUG, Drawn, model
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from oracles import close
from plotnine import aes, ggplot

import geom_ice as gi


def test_a_line_over_curves_has_a_halo():
    settings = {"model": model, "feature": "k"}
    alone, over = (
        Drawn(ggplot(DATA) + layers).collections(LineCollection)[-1]
        for layers in (gi.stat_pdp(**settings), [gi.stat_ice(**settings), gi.stat_pdp()])
    )
    assert [len(line.get_path_effects() or []) for line in (alone, over)] == [0, 1]


def test_few_values_show_their_points_and_counts():
    years = pd.DataFrame({"year": [1999] * 3 + [2008] * 5})
    drawn = Drawn(ggplot(years) + gi.stat_pdp(model=lambda d: d.year - 1999, feature="year") + RUG)
    (dots,) = drawn.axes[0].lines
    close(dots.get_xydata(), [[1999, 0], [2008, 9]])
    assert drawn.ticks() == ["1999", "2008"]
    assert {"3", "5"} <= {word.removeprefix("n = ") for word in drawn.words}


def markers(artist):
    lines = artist.findobj(Line2D)
    return {line.get_marker() for line in lines if len(line.get_xdata()) and line.get_visible()}


@pytest.mark.parametrize("geom", [gi.geom_pdp, gi.geom_ice])
@pytest.mark.parametrize(
    ("mapping", "style", "shapes"),
    [({}, {}, {"o"}), ({}, {"shape": "s"}, {"s"}), ({"shape": "side"}, {}, {"o", "^"})],
)
def test_dots_and_their_keys_have_the_layers_shape(geom, mapping, style, shapes):
    drawn = Drawn(PLOT + aes(color="side", **mapping) + geom(model=model, feature="k", **style))
    assert {line.get_marker() for line in drawn.axes[0].lines} == shapes
    keys = drawn.figure.findobj(DrawingArea)
    assert set().union(*map(markers, keys)) - {"None"} == shapes


def test_keys_of_plain_lines_have_no_dots():
    drawn = Drawn(PLOT + aes(color="side") + gi.geom_pdp(model=model, feature="b"))
    assert set().union(*map(markers, drawn.figure.findobj(DrawingArea))) == {"None"}
