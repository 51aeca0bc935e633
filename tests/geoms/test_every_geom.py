"""What holds for every layer and geom."""

from io import BytesIO

import matplotlib
import plotnine as p9
import pytest
from drawing import DATA, Drawn, model
from plotnine import aes, ggplot

import geom_ice as gi

GEOMS = [name for name in gi.__all__ if name.startswith(("geom_", "stat_"))]


@pytest.mark.sweep(quick=10)
@pytest.mark.parametrize("name", GEOMS)
@pytest.mark.parametrize("addition", [p9.coord_flip(), p9.facet_wrap("side"), p9.theme_minimal()])
def test_every_layer_draws_something(name, addition):
    paired = name.endswith(("2d", "tile", "contour"))
    settings = {"features": ("a", "b")} if paired else {"feature": "b"}
    special = {
        "geom_feature_rug": {},
        "stat_observed": {"observed": "y"},
        "stat_partial_residuals": {"model": model, "observed": "y"},
    }
    settings |= special.get(name, {"model": model})
    mapping = aes() if paired else aes(color="g")
    drawn = Drawn(ggplot(DATA, mapping) + getattr(gi, name)(**settings) + addition)
    assert all(ax.collections for ax in drawn.axes)


PARENTS = {
    gi.geom_ice: p9.geom_path,
    gi.geom_pdp: p9.geom_path,
    gi.geom_ice_point: p9.geom_point,
    gi.geom_pdp_point: p9.geom_point,
    gi.geom_pdp_bar: p9.geom_col,
    gi.geom_ice_ribbon: p9.geom_ribbon,
    gi.geom_ice_violin: p9.geom_violin,
    gi.geom_pdp_tile: p9.geom_tile,
    gi.geom_feature_rug: p9.geom_rug,
}
OTHER_VALUES = {
    "lineend": "round",
    "linejoin": "bevel",
    "arrow": p9.arrow(),
    "just": 0,
    "width": 0.3,
    "height": 0.3,
    "stroke": 3,
    "outline_type": "upper",
    "draw_quantiles": [0.1, 0.9],
    "style": "left",
    "scale": "count",
    "trim": False,
    "quantile_color": "red",
    "quantile_colour": "red",
    "quantile_size": 3,
    "quantile_linetype": "dashed",
    "sides": "t",
    "length": 0.2,
    "linetype": "dashed",
    "size": 3,
    "alpha": 0.6,
    "shape": "s",
}


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("geom", PARENTS)
def test_plotnines_parameters_all_change_the_figure(geom):
    parent = PARENTS[geom]
    assert issubclass(geom, parent)
    settings = {"feature": "a"} if parent is p9.geom_rug else {"feature": "k", "model": model}
    if parent is p9.geom_tile:
        settings = {"model": model, "features": ("k", "g")}
    if parent in (p9.geom_tile, p9.geom_col, p9.geom_ribbon):
        settings |= {"color": "black"} | ({} if parent is p9.geom_tile else {"fill": "grey"})
    plot = ggplot(DATA[:30])
    if parent is p9.geom_rug:
        plot += p9.geom_blank(aes("a", "b"))
    names = {*parent.DEFAULT_PARAMS, *parent.DEFAULT_AES}
    names -= {"stat", "position", "na_rm", "color", "fill", "weight", "where"}

    def page(**style):
        figure = (plot + geom(**settings, **style)).draw()
        figure.set_layout_engine("none")  # only the marks are compared
        with matplotlib.rc_context({"svg.hashsalt": "fixed"}):
            figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None})
        return file.getvalue()

    plain = page()
    assert page() == plain
    assert [name for name in names if page(**{name: OTHER_VALUES[name]}) == plain] == []
