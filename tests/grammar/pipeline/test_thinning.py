"""Which curves are drawn when there are too many."""

import numpy as np
import pandas as pd
import pytest
from drawing import Drawn
from matplotlib.collections import LineCollection
from plotnine import aes, facet_wrap, ggplot, labs

import geom_ice as gi
from geom_ice.grammar.pipeline import thinning

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RANDOM.uniform(-1, 1, 3000), "level": RANDOM.normal(size=3000)})
ROWS = ROWS.assign(slope=1.0, is_red=ROWS.index % 500 == 7, side=ROWS.index % 2)
ROWS.loc[[11, 12], "level"] = 100, -100
ROWS.loc[13, "slope"] = -1.5  # an odd shape in the middle of the crowd
CURVES = {"model": lambda d: d.level + d.slope * d.x, "feature": "x", "n_grid": 4}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batch_values", [10**7, 2000])
def test_the_highest_lowest_and_most_unusual_are_kept(seed, batch_values, monkeypatch):
    monkeypatch.setattr(thinning, "MAX_SCREENED_VALUES", batch_values)
    drawn = Drawn(ggplot(ROWS) + gi.stat_ice(**CURVES, max_curves=20, random_state=seed))
    rows = set(drawn.layers[0].row)
    assert len(rows) == 20
    assert {11, 12, 13} <= rows


def test_the_caption_counts_the_curves():
    plot = ggplot(ROWS) + gi.stat_ice(**CURVES) + gi.geom_ice_point()
    drawn = Drawn(plot)
    assert "1,000 of 3,000 curves are drawn, including the most extreme." in drawn.text
    assert set(drawn.layers[1].row) <= set(drawn.layers[0].row)
    assert not any("curves" in word for word in Drawn(plot + labs(caption="Mine")).words)
    assert not any("are drawn" in w for w in Drawn(ggplot(ROWS[:50]) + gi.stat_ice(**CURVES)).words)


def test_each_panel_keeps_its_own_extremes():
    layer = Drawn(ggplot(ROWS) + gi.stat_ice(**CURVES, max_curves=5) + facet_wrap("side")).layers[0]
    for _, rows in ROWS.groupby("side"):
        assert {rows.level.idxmax(), rows.level.idxmin()} <= set(layer.row)


def test_a_small_group_is_whole_opaque_and_on_top():
    drawn = Drawn(ggplot(ROWS, aes(color="is_red")) + gi.stat_ice(**CURVES) + gi.stat_pdp())
    layer = drawn.layers[0]
    assert set(ROWS.index[ROWS.is_red]) <= set(layer.row)
    assert layer.row.nunique() == 1000
    alphas = drawn.collections(LineCollection)[0].get_colors()[:, 3]
    assert (alphas[-6:] == 1).all()
    assert (alphas[:-6] < 0.2).all()


def test_many_small_groups_are_a_crowd():
    rows = ROWS[:600].assign(team=(ROWS.index[:600] % 60).astype(str))
    assert (
        Drawn(ggplot(rows, aes(color="team")) + gi.stat_ice(**CURVES)).layers[0].alpha.max() < 0.25
    )


def test_rows_without_a_prediction_take_no_place():
    rows = ROWS.assign(level=ROWS.level.where(ROWS.side == 0))
    with pytest.warns(match="Removed 1500 rows"):
        drawn = Drawn(ggplot(rows) + gi.stat_ice(**CURVES))
    assert drawn.layers[0].row.nunique() == 1000
    assert any(word.startswith("1,000 of 1,500") for word in drawn.words)
