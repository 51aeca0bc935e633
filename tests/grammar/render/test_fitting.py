"""Tick labels and strips fit their space."""

import pandas as pd
import pytest
from drawing import DATA, Drawn, model
from plotnine import (
    coord_cartesian,
    element_text,
    facet_wrap,
    ggplot,
    scale_x_reverse,
    theme,
    theme_get,
)

from geom_ice import stat_pdp


def test_a_reversed_axis_is_not_crowded():
    drawn = Drawn(ggplot(DATA) + stat_pdp(model=model, feature="b") + scale_x_reverse())
    assert drawn.axes[0].get_xticklabels()[0].get_rotation() == 0


def test_long_rules_wrap_within_their_strips():
    rules = DATA.g.map("side = left or right & g = {} & b <= 3".format)
    plot = ggplot(DATA.assign(rule=rules)) + stat_pdp(model=model, feature="b")
    assert "side = left or right &\ng = p &\nb <= 3" in Drawn(plot + facet_wrap("rule")).words


@pytest.mark.parametrize("count", [3, 8, 40])
def test_tick_labels_do_not_collide(count):
    data = pd.DataFrame({"name": [f"a fairly long name of level {i}" for i in range(count)]})
    plot = ggplot(data) + stat_pdp(
        model=lambda d: d.name.str.len(), feature="name", max_levels=None
    )
    labels = Drawn(plot + coord_cartesian()).axes[0].get_xticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len({label.get_text() for label in labels}) == count
    assert labels[0].get_rotation() == 45 or boxes[0].count_overlaps(boxes[1:]) == 0
    themed = Drawn(plot + theme(axis_text_x=element_text(rotation=10)))
    assert set(themed.ticks()) == set(data.name)
    assert "geom_ice_fitted_ticks" not in theme_get().themeables
