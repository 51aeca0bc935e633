"""Position adjustments."""

import pytest
from drawing import DATA, OLS, PLOT, Drawn, model
from matplotlib.collections import PolyCollection
from oracles import close
from plotnine import aes, ggplot

import geom_ice as gi


@pytest.mark.parametrize("layer", [{"geom": "pdp_bar"}, {"geom": "col"}])
@pytest.mark.parametrize("position", ["stack", "fill"])
def test_whiskers_move_with_their_bars(layer, position):
    plot = PLOT + gi.stat_pdp(
        aes(fill="side"), model=OLS, feature="g", se=True, position=position, **layer
    )
    (data,) = Drawn(plot).layers
    frame = gi.pdp(OLS, DATA, "g", se=True, by="side").to_frame()
    stretch = (data.ymax - data.ymin) / data.prediction
    close(sorted((data.upper - data.ymax) / stretch), sorted(frame.upper - frame.prediction))


def test_bars_of_two_layers_are_dodged():
    layers = [
        gi.geom_pdp_bar(model=predict, feature="g") for predict in (model, lambda d: 2 * model(d))
    ]
    shapes = Drawn(ggplot(DATA) + layers).collections(PolyCollection)
    together = gi.geom_pdp_bar(model={"a": model, "b": lambda d: 2 * model(d)}, feature="g")
    boxes = [path.get_extents().extents for shape in shapes for path in shape.get_paths()]
    close(sorted(map(tuple, boxes)), sorted(map(tuple, Drawn(ggplot(DATA) + together).boxes())))
