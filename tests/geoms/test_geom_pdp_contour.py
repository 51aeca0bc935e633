"""What `geom_pdp_contour` draws."""

import numpy as np
from drawing import DATA, Drawn, model
from matplotlib.contour import ContourSet
from plotnine import aes, ggplot

import geom_ice as gi


def test_contours_follow_the_surface():
    layer = gi.geom_pdp_contour(model=lambda d: d.a + 2 * d.b, features=("a", "b"))
    (contours,) = Drawn(ggplot(DATA) + layer).collections(ContourSet)
    points = np.concatenate([p.vertices for p in contours.get_paths()]) @ [1, 2]
    assert np.abs(points[:, None] - contours.levels).min(axis=1).max() < 1e-6


def test_coloured_contours_and_faded_violins():
    contours = gi.geom_pdp_contour(aes(color="side"), model=model, features=("a", "b"))
    assert len(Drawn(ggplot(DATA) + contours).collections(ContourSet)) == 2
    data = DATA.assign(side=DATA.a > 0)
    violins = gi.stat_ice(data=data[data.side], model=model, feature="side", fade=True)
    opacity = Drawn(ggplot(data) + violins).layers[0].groupby("x").alpha.max()
    assert opacity.iloc[0] < opacity.iloc[1] == 1
