"""Axes: transforms, limits, ticks and the slot for missing values."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import CURVES, DATA, GRID, PLOT, Drawn, model
from oracles import close
from plotnine import aes, ggplot
from plotnine.exceptions import PlotnineWarning

import geom_ice as gi


def test_missing_stands_apart_on_a_numeric_axis():
    layer = gi.stat_pdp(model=lambda d: d.b.fillna(9), feature="b", grid=[0, 1], missing=True)
    drawn = Drawn(ggplot(DATA) + layer)
    close(drawn.lines()[:, :, 1], [[0, 1], [9, 9]])
    assert "missing" in drawn.words


@pytest.mark.parametrize(
    ("addition", "x", "y"),
    [
        (p9.scale_y_log10(), GRID, np.log10(CURVES.mean(axis=0))),
        (p9.scale_x_log10(), np.log10(GRID), CURVES.mean(axis=0)),
        (p9.scale_x_reverse(), -np.array(GRID[::-1]), CURVES.mean(axis=0)[::-1]),
        (p9.xlim(0.9, 3), GRID[1:3], CURVES.mean(axis=0)[1:3]),
        (p9.ylim(0, 12), GRID[:3], CURVES.mean(axis=0)[:3]),
        (p9.coord_flip(), CURVES.mean(axis=0), GRID),
    ],
)
def test_scales_and_coordinates_change_no_number(addition, x, y):
    plot = ggplot(DATA, aes(x="b")) + gi.stat_ice(model=model, grid=GRID) + gi.stat_pdp()
    close(Drawn(plot + gi.geom_feature_rug() + addition).lines(1)[0].T, [x, y])


@pytest.mark.parametrize("addition", [None, p9.coord_flip(), p9.xlim(0, 3), p9.scale_x_sqrt()])
def test_missing_has_a_slot_past_every_layers_values(addition):
    layer = gi.stat_pdp(model=lambda d: d.b.fillna(9), feature="b", grid=[1, 2], missing=True)
    drawn = Drawn(PLOT + p9.geom_point(aes("b", "y"), na_rm=True) + layer + addition)
    axis = drawn.axes[0].yaxis if isinstance(addition, p9.coord_flip) else drawn.axes[0].xaxis
    slot = drawn.layers[1].query("y == 9").x
    assert axis.get_ticklabels()[-1].get_text() == "missing"
    close(axis.get_ticklocs()[-1], slot.mean())
    assert drawn.layers[0].x.max() < slot.min() < slot.max() < axis.get_view_interval()[1]


def test_what_a_log_scale_cannot_show_is_said():
    with pytest.warns(PlotnineWarning, match="Removed 1 points that the x scale cannot show"):
        Drawn(PLOT + gi.stat_pdp(model=model, feature="k") + p9.scale_x_log10())


def test_large_numbers_are_abbreviated():
    drawn = Drawn(
        ggplot(DATA.assign(b=DATA.b * 1e6)) + gi.stat_pdp(model=lambda d: d.b / 100, feature="b")
    )
    assert {"2M", "20k"} <= drawn.words


@pytest.mark.parametrize(
    "other",
    [
        p9.annotate("text", x="p", y=9, label="here"),
        p9.geom_point(aes("g", "y"), pd.DataFrame({"g": ["p"], "y": [9]})),
        p9.geom_point(aes("g", "y"), DATA[DATA.g == "p"][:1]),
    ],
)
def test_another_layer_does_not_move_a_level(other):
    layer = gi.stat_pdp(model=model, feature="g")
    for layers in ([layer, other], [other, layer]):
        drawn = Drawn(ggplot(DATA) + layers)
        assert drawn.ticks() == list("rqp")
        assert drawn.layers[layers.index(other)].x.tolist() == [3]
