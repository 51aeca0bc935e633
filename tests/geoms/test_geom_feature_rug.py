"""What `geom_feature_rug` draws."""

import numpy as np
import plotnine as p9
import pytest
from drawing import DATA, PLOT, RUG, Drawn, model
from oracles import close
from plotnine import aes, ggplot

import geom_ice as gi


@pytest.mark.parametrize("kind", ["rug", "deciles", "histogram", "density"])
def test_the_rug_never_widens_the_features_axis(kind):
    plot = ggplot(DATA) + gi.stat_pdp(model=model, feature="b", limits=(1, 2))
    bare, rugged = (Drawn(p).axes[0] for p in (plot, plot + gi.geom_feature_rug(kind=kind)))
    assert (bare.get_xlim(), len(rugged.collections)) == (rugged.get_xlim(), 2)
    assert (bare.get_ylim() == rugged.get_ylim()) == (kind in ("rug", "deciles"))


def test_the_rug_shows_the_reference_data():
    plot = ggplot(DATA[:3]) + gi.stat_ice(
        model=model, feature=["b", "g"], reference=DATA, quantiles=(0, 1)
    )
    drawn = Drawn(plot + gi.geom_feature_rug())
    close(drawn.lines()[:, 0, 0], np.sort(DATA.b))
    assert {f"n = {count}" for count in DATA.g.value_counts()} <= drawn.words


def test_deciles():
    plot = (
        ggplot(DATA) + gi.stat_pdp(model=model, feature="b") + gi.geom_feature_rug(kind="deciles")
    )
    close(Drawn(plot).lines()[:, 0, 0], np.sort(DATA.b)[8:81:9])  # every ninth of 90


def test_counts_follow_the_reference_the_weights_and_the_groups():
    settings = {"model": model, "feature": "g"}
    held_out = Drawn(ggplot(DATA[:30]) + gi.stat_mplot(**settings, reference=DATA) + RUG).words
    assert "The rug shows the reference data." in held_out
    weighted = Drawn(PLOT + aes(weight="k") + gi.stat_pdp(**settings) + RUG).words
    assert {str(n) for n in DATA.groupby("g", observed=True).k.sum()} <= weighted
    assert "The rug shows the summed weight of the data." in weighted
    grouped = Drawn(PLOT + aes(color="side") + gi.stat_pdp(**settings) + RUG).words
    assert {f"n = {n}" for n in DATA.groupby(["g", "side"], observed=True).size()} <= grouped


@pytest.mark.parametrize(
    ("feature", "kind"), [("g", "rug"), ("k", "rug"), ("b", "histogram"), ("b", "density")]
)
def test_marks_never_enter_the_strip(feature, kind):
    plot = PLOT + gi.stat_ice(model=model, feature=feature) + gi.geom_feature_rug(kind=kind)
    drawn = Drawn(plot + p9.scale_y_continuous(expand=(0, 0)))
    (ax,) = drawn.axes
    tops = [text.get_window_extent().transformed(ax.transData.inverted()).y1 for text in ax.texts]
    tops += [path.get_extents().y1 for path in ax.collections[-1].get_paths()]
    assert ax.get_ylim()[0] < max(tops) < drawn.layers[0].y.min()
