"""Bands and fading are explained, even under the user's own caption."""

from drawing import DATA, OVER_B, PLOT, Drawn
from plotnine import labs, theme

import geom_ice as gi

MINE = labs(caption="Source: a survey")
RIBBON = PLOT + gi.geom_ice_ribbon(**OVER_B)


def test_bands_of_curves_have_keys():
    bands = {"50% of rows", "90% of rows"}
    assert bands | {"median", "Source: a survey"} <= Drawn(RIBBON + MINE).words
    with_mean = Drawn(RIBBON + gi.stat_pdp()).words
    assert bands | {"mean"} <= with_mean
    assert "median" not in with_mean


def test_the_keys_go_where_the_theme_says():
    def key_position(plot):
        drawn = Drawn(plot)
        (text,) = drawn.figure.findobj(lambda each: getattr(each, "_text", "") == "median")
        return text.get_window_extent().y0 / drawn.figure.bbox.height

    assert key_position(RIBBON) < 0.15
    assert key_position(RIBBON + theme(legend_position="top")) > 0.85
    assert "median" not in Drawn(RIBBON + theme(legend_position="none")).words


def test_a_summary_fades_with_its_curves():
    settings = OVER_B | {"grid": [0.5, 1, 2, 40]}
    drawn = Drawn(PLOT + gi.stat_ice(**settings, fade=True) + gi.stat_pdp() + MINE)
    assert drawn.layers[1].alpha.iloc[-1] < 0.5 < drawn.layers[1].alpha.iloc[1]
    assert {"near the data", "far from the data"} <= drawn.words
    stored = gi.ice(settings["model"], DATA, "b", grid=settings["grid"], fade=True)
    assert Drawn(gi.autoplot(stored)).layers[1].alpha.iloc[-1] < 0.5


def test_a_ribbon_after_faded_curves_is_solid():
    drawn = Drawn(PLOT + gi.stat_ice(**OVER_B, fade=True) + gi.geom_ice_ribbon())
    assert drawn.layers[1].alpha.nunique() == 1


def test_plotnines_geoms_keep_the_caption():
    words = Drawn(PLOT + gi.stat_pdp(**OVER_B, fade=True, geom="point")).words
    assert "Faded where far from the data." in words
