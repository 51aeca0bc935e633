"""What `geom_pdp_tile` draws."""

import numpy as np
import pandas as pd
import pytest
from drawing import DATA, Drawn, model
from matplotlib.collections import PolyCollection
from oracles import close
from plotnine import ggplot

import geom_ice as gi


def test_tiles_leave_no_gaps():
    grid = {"a": [0, 0.1, 5], "b": [1, 2, 9, 10]}
    boxes = Drawn(ggplot(DATA) + gi.stat_pdp2d(model=model, features=("a", "b"), grid=grid)).boxes()
    whole = boxes[:, 2:].max(axis=0) - boxes[:, :2].min(axis=0)
    close((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum(), whole.prod())


def test_empty_cells_of_ale_are_drawn_empty():
    data, edges = pd.DataFrame({"a": [0.5, 0.5, 1.5], "b": [0.5, 1.5, 0.5]}), [0, 1, 2]
    layer = gi.stat_ale2d(
        model=lambda d: d.a * d.b, features=("a", "b"), grid={"a": edges, "b": edges}
    )
    assert Drawn(ggplot(data) + layer).boxes()[:, :2].tolist() == [[0, 0], [0, 1], [1, 0]]


def test_ale_tiles_hold_the_mean_of_their_corners():
    def product(d):
        return d.a * d.b

    surface = gi.ale2d(product, DATA, ("a", "b"), n_bins=3).to_frame()
    corners = surface.pivot(index="value", columns="value2", values="prediction").to_numpy()
    means = (corners[1:, 1:] + corners[1:, :-1] + corners[:-1, 1:] + corners[:-1, :-1]) / 4
    drawn = Drawn(ggplot(DATA) + gi.stat_ale2d(model=product, features=("a", "b"), n_bins=3))
    close(drawn.layers[0].pivot(index="x", columns="y", values="prediction"), means)
    assert means[0, 0] > 0 > means[0, -1]


@pytest.mark.parametrize(
    "layer",
    [
        gi.stat_ale2d(model=lambda d: d.a * d.b, features=("a", "b"), n_bins=3),
        gi.stat_pdp2d(model=gi.difference(lambda d: 3 * d.a, lambda d: d.b), features=("a", "b")),
    ],
)
def test_a_signed_surface_is_red_above_zero_and_blue_below(layer):
    drawn = Drawn(ggplot(DATA) + layer)
    red, _, blue, _ = drawn.collections(PolyCollection)[0].get_facecolors().T
    heights = drawn.layers[0].prediction.to_numpy()
    clear = np.abs(heights) > 0.1 * np.abs(heights).max()
    assert np.sign(red - blue)[clear].tolist() == np.sign(heights)[clear].tolist()
