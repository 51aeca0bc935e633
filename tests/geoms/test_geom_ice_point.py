"""What `geom_ice_point` draws."""

import numpy as np
import pandas as pd
import pytest
from drawing import DATA, Drawn, model
from matplotlib.collections import PathCollection
from oracles import close
from plotnine import ggplot

import geom_ice as gi


def test_points_lie_at_the_rows_own_values():
    drawn = Drawn(ggplot(DATA) + gi.geom_ice(model=model, feature="k") + gi.geom_ice_point())
    dots = drawn.collections(PathCollection)[0].get_offsets()
    close(sorted(map(tuple, dots)), sorted(zip(DATA.k, model(DATA), strict=True)))


@pytest.mark.parametrize("center", [False, True])
def test_a_dot_is_the_rows_own_prediction(center):
    data = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 200), 0.501]})
    layer = gi.geom_ice_point(model=lambda d: 5 + (d.x > 0.5), feature="x", center=center)
    dots = Drawn(ggplot(data) + layer).layers[0].set_index("row")
    close(dots.y, (0 if center else 5) + (data.x[dots.index] > 0.5))
    assert 200 in dots.index


def test_the_curves_of_a_few_rows_pass_through_their_dots():
    data = pd.DataFrame({"x": np.linspace(0, 1, 500)})
    plot = ggplot(data) + gi.stat_ice(model=lambda d: d.x**2, feature="x", center=True)
    few = data.loc[[0, 123, 499]]
    everyone, curves, dots = Drawn(
        plot + gi.stat_ice(data=few) + gi.geom_ice_point(data=few)
    ).layers
    close(dots.y, few.x**2 - everyone.x.min() ** 2)
    assert set(zip(dots.x, dots.y, strict=True)) <= set(zip(curves.x, curves.y, strict=True))


def test_the_dots_of_ratios_are_ratios():
    layer = gi.geom_ice_point(model=model, feature="b", grid=[0.01, 100], ratio=True)
    dots = Drawn(ggplot(DATA) + layer).layers[0].sort_values("row")
    close(10**dots.y, model(DATA) / model(DATA.assign(b=0.01)))
