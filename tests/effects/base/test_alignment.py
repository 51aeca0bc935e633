"""Layers agree on the levels, their order and the anchor of centring."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import PLOT, Drawn, model
from oracles import close, grid_of, values
from plotnine import aes, after_stat, ggplot

import geom_ice as gi

EFFECTS = {"low": 0.0, "mid": 5.0, "odd": -2.0, "top": 9.0}
TOWNS = pd.DataFrame({"town": ["low"] * 2 + ["mid"] * 9 + ["odd"] * 4 + ["top"] * 6})
TOWNS["x"] = (
    TOWNS.town.map({"low": 1, "mid": 0, "odd": 3, "top": 2}) + np.linspace(0, 1.5, 21) % 1.1
)
OVER_TOWNS = {"model": lambda d: d.town.map(EFFECTS) + 0 * d.x, "feature": "town"}
ORDERS = {None: "low mid odd top", "effect": "odd low mid top", "count": "mid top odd low"}


def test_labels_at_the_ends_of_centred_curves():
    plot = PLOT + aes(color="side") + gi.stat_pdp(model=model, feature="k", center=True)
    lines, labels = Drawn(
        plot + gi.stat_pdp(aes(label="side"), geom="text", grid=[5], nudge_y=1)
    ).layers
    close(labels.y - 1, lines.query("x == 5").y)
    assert labels.y.min() > 2


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize("first", [gi.stat_pdp, gi.stat_ale])
@pytest.mark.parametrize("order", ORDERS)
def test_one_order_and_one_anchor(order, first):
    second = gi.stat_ale if first is gi.stat_pdp else gi.stat_pdp
    drawn = Drawn(ggplot(TOWNS) + first(**OVER_TOWNS, center=True) + second(order=order))
    levels = ORDERS[order].split()
    assert drawn.ticks() == levels
    for data in drawn.layers:
        close(data.sort_values("x").y, [EFFECTS[level] - EFFECTS[levels[0]] for level in levels])


def test_the_anchor_follows_the_limits_of_the_scale():
    plot = (
        ggplot(TOWNS)
        + gi.stat_pdp(**OVER_TOWNS, center=True)
        + p9.scale_x_discrete(limits=["top", "low"])
    )
    close(Drawn(plot).layers[0].dropna(subset="x").sort_values("x").y, [0, -9])


def test_a_result_and_its_figure_are_ordered():
    result = gi.pdp(data=TOWNS, order="count", center=True, **OVER_TOWNS)
    assert grid_of(result).tolist() == Drawn(gi.autoplot(result)).ticks() == ORDERS["count"].split()
    close(values(result), [0, 4, -7, -5])
    assert Drawn(gi.autoplot(gi.pdp(data=TOWNS, **OVER_TOWNS))).ticks() == ORDERS["effect"].split()
    assert (
        Drawn(gi.plot_overview(OVER_TOWNS["model"], TOWNS, 1)).ticks() == ORDERS["effect"].split()
    )


def test_reorder():
    drawn = Drawn(
        ggplot(TOWNS)
        + gi.stat_pdp(aes(x=after_stat("reorder(value, prediction)")), **OVER_TOWNS)
        + gi.geom_feature_rug()
    )
    assert drawn.ticks() == ORDERS["effect"].split()
    assert {"town", "n = 9"} <= drawn.words


@pytest.mark.parametrize("stat", [gi.stat_pdp, gi.stat_ale, gi.stat_mplot, gi.stat_ice])
def test_only_the_commonest_levels_are_drawn(stat):
    drawn = Drawn(ggplot(TOWNS) + stat(**OVER_TOWNS, max_levels=2, labels={"town": "Town"}))
    assert drawn.ticks() == ["mid", "top"]
    assert "Town (2 of 4 levels)" in drawn.words
    close(np.ptp(drawn.layers[0].y), 4)


def test_twenty_levels_by_default():
    many = pd.DataFrame({"id": [f"{i:04}" for i in range(1500)]})
    plot = ggplot(many) + gi.stat_pdp(model=lambda d: d.id.astype(int), feature="id")
    assert "id (20 of 1,500 levels)" in Drawn(plot).words
