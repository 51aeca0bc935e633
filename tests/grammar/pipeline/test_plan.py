"""The geoms and reference lines that a plot gets by default."""

import pandas as pd
import pytest
from drawing import DATA, PLOT, Drawn, model
from plotnine import ggplot
from sklearn.linear_model import LogisticRegression

import geom_ice as gi


def test_a_picked_row_keeps_its_line_across_levels():
    layer = gi.stat_ice(data=DATA[:1], model=model, feature="g")
    drawn = Drawn(ggplot(DATA) + layer + gi.geom_ice_point(data=DATA[:1]))
    assert drawn.geoms == ["geom_ice", "geom_ice_point"]
    assert not any("Violins" in words for words in drawn.words)


@pytest.mark.parametrize(
    ("layer", "count"),
    [(gi.geom_ice_centered, 1), (gi.geom_ice_derivative, 1), (gi.stat_ale, 1), (gi.stat_ice, 0)],
)
def test_a_line_marks_no_effect(layer, count):
    (ax,) = Drawn(PLOT + layer(model=model, feature="b") + layer()).axes
    lines = [line for line in ax.lines if line.get_linestyle() != "None"]  # less ALE's dots
    assert [set(line.get_ydata()) for line in lines] == [{0}] * count


SOLD = LogisticRegression().fit(pd.get_dummies(DATA[["g"]]), DATA.y > 1)
SHARE = {"model": SOLD, "feature": "g", "dummies": ["g_r", "g_q", "g_p"]}
CODED = DATA.join(pd.get_dummies(DATA[["g"]]))


@pytest.mark.parametrize(
    ("layers", "geom"),
    [
        ([gi.stat_pdp(**SHARE), gi.geom_feature_rug()], "geom_pdp_point"),
        ([gi.stat_pdp(model=model, feature="g")], "geom_pdp_point"),
        ([gi.geom_pdp_bar(model=model, feature="g")], "geom_pdp_bar"),
    ],
)
def test_levels_get_points_unless_bars_are_asked_for(layers, geom):
    assert Drawn(ggplot(CODED) + layers).geoms[0] == geom
