"""Models, outputs and statistics in one plot are told apart."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import DATA, KINDS, MODELS, PLOT, Drawn, model
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex, to_rgba
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from oracles import close, values
from plotnine import aes, after_stat, ggplot
from policies import GLM, POLICIES, RATES, bent
from sklearn.linear_model import LogisticRegression

import geom_ice as gi


def looks(drawn):
    data = pd.concat(drawn.layers)
    return len(data[["PANEL", "color", "linetype"]].drop_duplicates())


def test_many_classes_get_panels_unless_each_is_a_plain_line():
    def six(d):
        return d[["b"] * 6].set_axis(list("uvwxyz"), axis=1)

    assert len(Drawn(PLOT + gi.stat_pdp(model=six, feature="g")).axes) == 1
    assert len(Drawn(PLOT + gi.stat_ice(model=six, feature="g")).axes) == 6


def test_a_key_shows_only_the_marks_that_it_names():
    drawn = Drawn(
        ggplot(POLICIES) + gi.stat_mplot(model=GLM, feature="age", **RATES) + gi.stat_observed()
    )
    keys = [key.findobj(Line2D) for key in drawn.figure.findobj(DrawingArea)]
    shown = [
        [mark.get_marker() for mark in key if to_rgba(mark.get_markeredgecolor())[3]]
        for key in keys
    ]
    assert shown == [["o"], ["None", "o"]]  # a point; a line with a dot at each bin


def test_at_is_told_apart():
    settings = {"model": bent, "feature": "age", "at": {"years": [0.5, 2], "area": "A"}}
    drawn = Drawn(ggplot(POLICIES) + gi.stat_pdp(**settings) + gi.geom_feature_rug())
    close(drawn.lines(0)[:, :, 1].ravel(), values(gi.pdp(data=POLICIES, **settings)))
    assert drawn.layers[0].color.nunique() == 2 and {"years", "With area = A."} <= drawn.words
    in_panels = Drawn(
        ggplot(POLICIES)
        + aes(color="sex")
        + gi.stat_ice(**settings)
        + gi.stat_pdp()
        + gi.geom_feature_rug()
    )
    assert len(in_panels.axes) == 2 and "years = 0.5" in in_panels.words
    graded = Drawn(
        ggplot(POLICIES) + aes(color="years") + gi.stat_pdp(**settings) + p9.scale_color_gradient()
    )
    close(graded.lines(), drawn.lines(0))
    close(Drawn(gi.autoplot(gi.pdp(data=POLICIES, **settings))).lines(0), drawn.lines(0))
    with pytest.raises(ValueError, match="sets their other inputs"):
        Drawn(ggplot(POLICIES) + gi.stat_pdp(**settings) + gi.stat_mplot(observed="claims"))


@pytest.mark.parametrize("scale", [p9.scale_fill_manual, p9.scale_color_manual])
def test_either_colour_scale_colours_the_classes(scale):
    colours = ["#ff0000", "#00ff00", "#0000ff"]
    layer = gi.geom_pdp_bar(model=KINDS, feature="b", grid=[1, 2])
    assert set(Drawn(PLOT + layer + scale(colours)).layers[0].fill) == set(colours)
    overview = Drawn(gi.plot_overview(KINDS, DATA, 1) + scale(colours))
    assert set(overview.layers[0].color) == set(colours)


def test_areas_are_filled_by_class():
    (data,) = Drawn(PLOT + gi.stat_pdp(model=KINDS, feature="b", geom="area")).layers
    assert data.fill.nunique() == 3


def test_layers_that_name_themselves_share_one_legend():
    layers = [
        gi.stat_pdp(aes(color=f'"{name}"'), model=predict, feature="b")
        for name, predict in MODELS.items()
    ]
    drawn = Drawn(PLOT + layers)
    assert len(drawn.axes) == 1
    assert "model" not in drawn.words >= {"once", "twice"}


def test_the_key_of_a_line_over_curves_has_its_colour():
    plot = (
        PLOT
        + aes(color="side")
        + gi.stat_ice(model=model, feature="b", show_legend=False)
        + gi.stat_pdp()
    )
    drawn = Drawn(plot)
    keys = [
        line
        for box in drawn.figure.artists
        for line in box.findobj(lambda a: hasattr(a, "get_xdata"))
    ]
    lines = drawn.collections(LineCollection)[-1].get_colors()
    assert [to_hex(key.get_color()) for key in keys] == list(map(to_hex, lines))


@pytest.mark.sweep(quick=2)
@pytest.mark.parametrize(
    ("mapping", "settings", "count", "panels"),
    [
        (aes(), {"model": MODELS}, 2, 1),
        (aes(color="g"), {"model": MODELS}, 6, 1),
        (aes(color="g", linetype="side"), {"model": MODELS}, 12, 2),
        (aes(linetype="model"), {"model": MODELS}, 2, 1),
        (aes(), {"model": KINDS}, 3, 1),
        (aes(), {"model": {"one": KINDS, "two": KINDS}, "feature": ["a", "b"]}, 12, 2),
        (aes(color="feature"), {"model": model, "feature": ["a", "b"]}, 2, 1),
    ],
)
def test_different_things_never_look_alike(mapping, settings, count, panels):
    drawn = Drawn(ggplot(DATA, mapping) + gi.stat_pdp(**{"feature": "b"} | settings))
    assert (looks(drawn), len(drawn.axes)) == (count, panels)


def test_a_real_column_wins_over_a_key():
    layer = gi.stat_pdp(aes(linetype=after_stat("model")), model=MODELS, feature="b")
    drawn = Drawn(ggplot(DATA.assign(model=DATA.g), aes(color="model")) + layer)
    assert (drawn.layers[0].color.nunique(), drawn.layers[0].linetype.nunique()) == (3, 2)


def test_four_statistics_have_one_legend():
    plot = ggplot(DATA, aes("b", "y")) + gi.stat_mplot(model=model) + gi.stat_pdp()
    drawn = Drawn(plot + gi.stat_ale(add_mean=True))
    assert {"observed", "predicted", "PDP", "ALE"} <= drawn.words
    assert looks(drawn) == 4


def test_lines_take_a_mapped_fill_as_their_colour():
    drawn = Drawn(
        ggplot(DATA, aes(fill="side")) + gi.stat_ice(model=model, feature="b") + gi.stat_pdp()
    )
    assert [data.color.nunique() for data in drawn.layers] == [2, 2]
    assert {"left", "right"} <= drawn.words


def classifier(n_classes):
    return LogisticRegression().fit(DATA[["a", "b"]], np.arange(len(DATA)) % n_classes)


@pytest.mark.parametrize(
    ("geom", "n_classes", "panels"), [("pdp", 4, 1), ("pdp", 5, 5), ("pdp_point", 7, 7)]
)
def test_more_classes_than_patterns_get_panels(geom, n_classes, panels):
    layer = gi.stat_pdp(model=classifier(n_classes), feature="b", n_grid=3, geom=geom)
    drawn = Drawn(PLOT + aes(color="side") + layer)
    assert (len(drawn.panels), drawn.layers[0].color.nunique()) == (panels, 2)


def test_two_models_of_five_classes():
    layer = gi.stat_pdp(model={"one": classifier(5), "two": classifier(5)}, feature="b")
    assert looks(Drawn(PLOT + layer)) == 10
    by_hand = Drawn(PLOT + layer + p9.scale_linetype_manual(["-", "--", "-.", ":", (0, (8, 8))]))
    assert (looks(by_hand), len(by_hand.panels)) == (10, 1)


@pytest.mark.parametrize(("geom", "aesthetic"), [("pdp", "linetype"), ("pdp_point", "shape")])
def test_mapped_patterns_never_run_out(geom, aesthetic):
    layer = gi.stat_pdp(model=classifier(15), feature="b", n_grid=3, geom=geom)
    drawn = Drawn(PLOT + aes(**{aesthetic: "output"}) + layer)
    patterns = drawn.layers[0].sort_values("output")[aesthetic].drop_duplicates().tolist()
    stock = getattr(p9, f"scale_{aesthetic}")().palette(4 if geom == "pdp" else 13)
    assert len(patterns) == 15 and patterns[: len(stock)] == list(stock)


def test_five_statistics():
    layers = [gi.stat_pdp(), gi.stat_pdp(summary="median"), gi.stat_ale(add_mean=True)]
    assert looks(Drawn(PLOT + aes("b", "y") + gi.stat_mplot(model=model) + layers)) == 5
