"""Aesthetics and facets split the rows into groups."""

import numpy as np
import pytest
from drawing import CURVES, DATA, OVER_B, PLOT, Drawn, model
from oracles import close, loop
from plotnine import aes, facet_grid, facet_wrap, ggplot

import geom_ice as gi


@pytest.mark.parametrize(
    "facet",
    [facet_wrap("g"), facet_wrap("g", scales="free"), facet_grid("side", "g", margins=True)],
)
def test_a_summary_for_each_group_and_panel(facet):
    drawn = Drawn(ggplot(DATA, aes(color="k > 2", weight="b")) + gi.stat_pdp(**OVER_B) + facet)
    for number, panel in enumerate(drawn.panels.to_dict("records")):
        inside = np.all(
            [(DATA[v] == panel.get(v)) | (panel.get(v, "(all)") == "(all)") for v in ("side", "g")],
            axis=0,
        )
        groups = [inside & (high == (DATA.k > 2)) for high in (False, True)]
        expected = [np.average(CURVES[mask], axis=0, weights=DATA.b[mask]) for mask in groups]
        close(drawn.lines(panel=number)[:, :, 1], expected)


def test_missing_values_of_a_colour_or_a_facet_keep_their_rows():
    data = DATA.assign(h=DATA.side.where(DATA.k > 0))
    expected = CURVES[DATA.k == 0].mean(axis=0)
    coloured = Drawn(ggplot(data, aes(color="h")) + gi.stat_ice(**OVER_B) + gi.stat_pdp())
    assert len(coloured.lines(0)) == 90
    close(coloured.lines()[2, :, 1], expected)
    close(
        Drawn(ggplot(data) + gi.stat_pdp(**OVER_B) + facet_wrap("h")).lines(panel=2)[0, :, 1],
        expected,
    )


def test_a_continuous_colour_does_not_split_summaries():
    drawn = Drawn(ggplot(DATA, aes(color="a")) + gi.stat_ice(**OVER_B) + gi.stat_pdp())
    assert drawn.layers[0].color.nunique() > 30
    close(drawn.lines()[:, :, 1], [CURVES.mean(axis=0)])


def test_a_vector_follows_its_rows():
    data = DATA.set_axis(range(90, 0, -1))
    drawn = Drawn(ggplot(data, aes(color=data.side)) + gi.stat_pdp(**OVER_B))
    close(drawn.lines()[0, :, 1], CURVES[DATA.side == "left"].mean(axis=0))


@pytest.mark.parametrize("one", [{"mapping": aes(group=1)}, {"group": 1}])
def test_one_group_pools_the_colours(one):
    lines = Drawn(PLOT + aes(color="g") + gi.stat_pdp(model=model, feature="k", **one)).lines()
    close(lines[:, :, 1], [loop(model, DATA, "k", range(6)).mean(axis=0)])


@pytest.mark.parametrize("layer", [gi.geom_pdp_bar, gi.stat_pdp, gi.stat_ale])
def test_a_summary_maps_its_feature_by_the_level_that_is_set(layer):
    plain, mapped = (
        Drawn(ggplot(DATA) + layer(mapping, model=model, feature="g")).layers[0]
        for mapping in (aes(), aes(fill="g"))
    )
    close(mapped[["x", "y"]], plain[["x", "y"]])
    assert len(mapped) == 3 == max(mapped.fill.nunique(), mapped.color.nunique())
