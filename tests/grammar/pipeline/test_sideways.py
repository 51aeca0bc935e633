"""Levels: whole names, their order, and when they are joined or turned."""

import numpy as np
import pandas as pd
import pytest
from drawing import Drawn, faults_of
from plotnine import (
    coord_cartesian,
    element_text,
    facet_wrap,
    ggplot,
    scale_x_discrete,
    theme,
)

import geom_ice as gi

NAMES = [f"{i}. Never Married, or of the {word}" for i, word in enumerate("abcdefghij", start=0)]
HOURS = list(map(str, range(70)))
ROWS = pd.DataFrame({"status": NAMES * 14, "hour": HOURS * 2, "x": np.arange(140.0)})
ROWS["short"] = ROWS.status.str[-1]


def model(d):
    return d.status.str[0].astype(int) % 3 + d.hour.astype(int) + d.x + (d.short == "c")


def plot(feature, layer=gi.stat_pdp, **settings):
    return ggplot(ROWS) + layer(model=model, feature=feature, **settings)


def y_names(drawn):
    return [label.get_text() for label in drawn.axes[0].get_yticklabels()]


def test_long_names_are_whole_and_sideways_with_the_first_on_top():
    drawn = Drawn(plot("status") + gi.geom_feature_rug())
    assert y_names(drawn) == NAMES
    assert drawn.axes[0].yaxis_inverted()
    assert drawn.axes[0].bbox.width > drawn.figure.bbox.width / 2
    assert faults_of(plot("status")) == []


def test_short_names_stay_upright():
    assert sorted(Drawn(plot("short")).ticks()) == list("abcdefghij")


@pytest.mark.parametrize(
    "addition",
    [coord_cartesian(), coord_cartesian(ylim=(0, 200)), theme(axis_text_x=element_text(angle=90))],
)
def test_what_the_user_set_is_not_turned(addition):
    assert Drawn(plot("status") + addition).ticks() == NAMES


def test_the_users_labels_are_as_given():
    labels = [f"{name}, and rather more words besides" for name in NAMES]
    assert Drawn(plot("status") + scale_x_discrete(labels=labels)).ticks() == labels


def test_a_drawn_plot_is_decided_afresh():
    wide = plot("status")
    wide.draw()
    assert y_names(Drawn(wide)) == NAMES
    ticks = Drawn(wide + theme(figure_size=(20, 4))).ticks()
    assert [name.replace("\n", " ") for name in ticks] == NAMES


def test_panels_turn_together():
    drawn = Drawn(plot("status") + facet_wrap("x > 70"))
    assert y_names(drawn) == NAMES


def test_among_several_panels_names_are_whole_and_the_data_keep_most_of_the_room():
    figure = gi.plot_marginal(model, ROWS.assign(y=model(ROWS)), ["status", "x"], observed="y")
    drawn = Drawn(figure)
    assert sorted(drawn.ticks()) == NAMES
    names = max(label.get_window_extent().height for label in drawn.axes[0].get_xticklabels())
    assert drawn.axes[0].bbox.height > names


def test_numerals_are_in_order_joined_and_never_cut():
    drawn = Drawn(plot("hour", gi.geom_pdp))
    assert drawn.geoms == ["geom_pdp"]
    assert drawn.layers[0].value.tolist() == HOURS
    assert faults_of(plot("hour")) == []
    assert Drawn(plot("hour", max_levels=5)).layers[0].value.nunique() == 5


def test_unordered_levels_are_joined_only_if_asked():
    assert Drawn(plot("short", gi.geom_pdp)).geoms == ["geom_pdp_point"]
    assert Drawn(plot("short", geom="line")).geoms == ["geom_line"]
    ordered = ROWS.assign(short=pd.Categorical(ROWS.short, ordered=True))
    assert Drawn(ggplot(ordered) + gi.geom_pdp(model=model, feature="short")).geoms == ["geom_pdp"]
