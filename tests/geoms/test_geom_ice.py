"""What `geom_ice` draws."""

import numpy as np
import pandas as pd
from drawing import BY_LEVEL, DATA, Drawn, model
from matplotlib.collections import LineCollection, PolyCollection
from oracles import close
from plotnine import aes, ggplot

import geom_ice as gi
from geom_ice.data import titanic


def test_curves_run_across_levels():
    lines = Drawn(ggplot(DATA) + gi.geom_ice(model=model, feature="g")).lines()
    close(np.sort(lines[:, :, 1], axis=0), np.sort(BY_LEVEL, axis=0))


def test_presets():
    settings = {"model": lambda d: 3 * d.b + d.a, "feature": "b"}
    close(Drawn(ggplot(DATA) + gi.geom_ice_centered(**settings)).lines()[:, 0, 1], 0)
    close(Drawn(ggplot(DATA) + gi.geom_ice_derivative(**settings)).lines()[:, :, 1], 3, 1e-8)


def test_curves_fade_along_their_length():
    data = pd.DataFrame({"a": np.linspace(0, 1, 200), "b": np.linspace(0, 1, 200)})
    layer = gi.stat_ice(data=data[:1], model=lambda d: d.a, feature="a", fade=True)
    (curve,) = Drawn(ggplot(data) + layer).collections(LineCollection)
    by_start = np.argsort([segment[0, 0] for segment in curve.get_segments()])
    first, *_, last = curve.get_colors()[by_start]
    assert first[3] == 1 > 2 * last[3]
    assert (last[:3] > first[:3]).all()


def test_more_curves_are_fainter_but_legend_keys_are_not():
    few, many = (
        Drawn(
            ggplot(titanic, aes(color="sex"))
            + gi.stat_ice(model=lambda d: d.parch, feature="parch", sample=n)
        )
        for n in (8, 800)
    )
    assert few.layers[0].alpha.min() > 0.9 > 0.2 > many.layers[0].alpha.max()
    keys = [
        line
        for box in many.figure.artists
        for line in box.findobj(lambda a: hasattr(a, "get_xdata"))
    ]
    assert [key.get_alpha() or 1 for key in keys] == [1, 1] * 2  # each has a line and a dot


def test_curves_are_one_collection():
    drawn = Drawn(ggplot(DATA, aes(color="g")) + gi.stat_ice(model=model, feature="b"))
    assert (len(drawn.axes[0].collections), drawn.collections(PolyCollection)) == (1, [])


def test_thinning_is_seeded_and_the_same_in_every_layer():
    def rows(**seed):
        layer = gi.stat_ice(model=model, feature="k", max_curves=9, **seed)
        return [set(data.row) for data in Drawn(ggplot(DATA) + layer + gi.geom_ice_point()).layers]

    (first, dots), (again, _), (other, _) = rows(), rows(), rows(random_state=1)
    assert len(first) == 9
    assert first == dots == again != other
