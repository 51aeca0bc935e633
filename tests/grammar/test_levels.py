"""Levels keep one order and one anchor in every layer, and their marks do not hide each other."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import DATA, Drawn, model
from matplotlib.collections import PolyCollection
from oracles import close, grid_of, loop, values
from plotnine import aes, after_stat, ggplot
from sklearn.linear_model import LogisticRegression

import geom_ice as gi

EFFECTS = {"low": 0.0, "mid": 5.0, "odd": -2.0, "top": 9.0}
TOWNS = pd.DataFrame({"town": ["low"] * 2 + ["mid"] * 9 + ["odd"] * 4 + ["top"] * 6})
TOWNS["x"] = (
    TOWNS.town.map({"low": 1, "mid": 0, "odd": 3, "top": 2}) + np.linspace(0, 1.5, 21) % 1.1
)
ASK = {"model": lambda d: d.town.map(EFFECTS) + 0 * d.x, "feature": "town"}
ORDERS = {None: "low mid odd top", "effect": "odd low mid top", "count": "mid top odd low"}


@pytest.mark.parametrize("first", [gi.stat_pdp, gi.stat_ale])
@pytest.mark.parametrize("order", ORDERS)
def test_one_order_and_one_anchor(order, first):
    second = gi.stat_ale if first is gi.stat_pdp else gi.stat_pdp
    drawn = Drawn(ggplot(TOWNS) + first(**ASK, center=True) + second(order=order))
    levels = ORDERS[order].split()
    assert drawn.ticks() == levels
    for data in drawn.layers:
        close(data.sort_values("x").y, [EFFECTS[own] - EFFECTS[levels[0]] for own in levels])


def test_the_anchor_follows_the_limits_of_the_scale():
    plot = (
        ggplot(TOWNS) + gi.stat_pdp(**ASK, center=True) + p9.scale_x_discrete(limits=["top", "low"])
    )
    close(Drawn(plot).layers[0].dropna(subset="x").sort_values("x").y, [0, -9])


def test_a_result_and_its_figure_are_ordered():
    result = gi.pdp(data=TOWNS, order="count", center=True, **ASK)
    assert grid_of(result).tolist() == Drawn(gi.autoplot(result)).ticks() == ORDERS["count"].split()
    close(values(result), [0, 4, -7, -5])
    assert Drawn(gi.autoplot(gi.pdp(data=TOWNS, **ASK))).ticks() == ORDERS["effect"].split()
    assert Drawn(gi.plot_overview(ASK["model"], TOWNS, 1)).ticks() == ORDERS["effect"].split()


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


def test_reorder():
    drawn = Drawn(
        ggplot(TOWNS)
        + gi.stat_pdp(aes(x=after_stat("reorder(value, prediction)")), **ASK)
        + gi.geom_feature_rug()
    )
    assert drawn.ticks() == ORDERS["effect"].split()
    assert {"town", "n = 9"} <= drawn.words


@pytest.mark.parametrize("stat", [gi.stat_pdp, gi.stat_ale, gi.stat_mplot, gi.stat_ice])
def test_only_the_commonest_levels_are_drawn(stat):
    drawn = Drawn(ggplot(TOWNS) + stat(**ASK, max_levels=2, labels={"town": "Town"}))
    assert drawn.ticks() == ["mid", "top"]
    assert "Town (2 of 4 levels)" in drawn.words
    close(np.ptp(drawn.layers[0].y), 4)


def test_sixty_levels_by_default():
    many = pd.DataFrame({"id": [f"{i:04}" for i in range(1500)]})
    plot = ggplot(many) + gi.stat_pdp(model=lambda d: d.id.astype(int), feature="id")
    assert "id (60 of 1,500 levels)" in Drawn(plot).words


def test_bars_of_two_layers_are_dodged():
    layers = [gi.geom_pdp_bar(model=own, feature="g") for own in (model, lambda d: 2 * model(d))]
    shapes = Drawn(ggplot(DATA) + layers).collections(PolyCollection)
    together = gi.geom_pdp_bar(model={"a": model, "b": lambda d: 2 * model(d)}, feature="g")
    boxes = [path.get_extents().extents for own in shapes for path in own.get_paths()]
    close(sorted(map(tuple, boxes)), sorted(map(tuple, Drawn(ggplot(DATA) + together).boxes())))


@pytest.mark.parametrize("layer", [gi.geom_pdp_bar, gi.stat_pdp, gi.stat_ale])
def test_a_summary_maps_its_feature_by_the_level_that_is_set(layer):
    plain, mapped = (
        Drawn(ggplot(DATA) + layer(own, model=model, feature="g")).layers[0]
        for own in (aes(), aes(fill="g"))
    )
    close(mapped[["x", "y"]], plain[["x", "y"]])
    assert len(mapped) == 3 == max(mapped.fill.nunique(), mapped.color.nunique())


SOLD = LogisticRegression().fit(pd.get_dummies(DATA[["g"]]), DATA.y > 1)
SHARE = {"model": SOLD, "feature": "g", "dummies": ["g_r", "g_q", "g_p"]}
CODED = DATA.join(pd.get_dummies(DATA[["g"]]))


@pytest.mark.parametrize(
    ("layers", "geom"),
    [
        ([gi.stat_pdp(**SHARE), gi.geom_feature_rug()], "geom_pdp_bar"),
        ([gi.stat_pdp(**SHARE, center=True)], "geom_pdp_point"),
        ([gi.stat_pdp(**SHARE, response="link")], "geom_pdp_point"),
        ([gi.stat_pdp(**SHARE), p9.geom_point(aes("g", "y"))], "geom_pdp_point"),
        ([gi.stat_pdp(**SHARE), p9.scale_y_log10()], "geom_pdp_point"),
        ([gi.stat_pdp(model=model, feature="g")], "geom_pdp_point"),
        ([gi.geom_pdp_bar(model=model, feature="g")], "geom_pdp_bar"),
    ],
)
def test_bars_are_for_a_lone_share(layers, geom):
    assert Drawn(ggplot(CODED) + layers).geoms[0] == geom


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
