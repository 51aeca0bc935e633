"""Confidence bands and error bars, on any geom."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, OLS, PLOT, Drawn
from oracles import close, values
from plotnine import ggplot

import geom_ice as gi


def drawn_heights(drawn):
    paths = [path for artist in drawn.axes[0].collections for path in artist.get_paths()]
    return np.concatenate([path.vertices[:, 1] for path in paths])


def test_bands_and_error_bars():
    fitted = smf.ols("y ~ b + g", DATA).fit()
    drawn = Drawn(ggplot(DATA) + gi.stat_pdp(model=fitted, feature=["b", "g"], se=True))
    line, levels = (gi.pdp(fitted, DATA, feature, se=True) for feature in "bg")
    close(drawn.boxes()[0, [1, 3]], [values(line, "lower").min(), values(line, "upper").max()])
    close(drawn.lines(panel=1)[:, [0, -1], 1], levels.to_frame()[["lower", "upper"]])
    assert "95% confidence intervals." in drawn.words


def test_the_band_reaches_plotnines_geoms():
    fitted = smf.ols("y ~ b", DATA).fit()
    layer = gi.stat_pdp(model=fitted, feature="b", se=True, geom="ribbon")
    close(
        Drawn(ggplot(DATA) + layer).layers[0].ymax,
        values(gi.pdp(fitted, DATA, "b", se=True), "upper"),
    )


@pytest.mark.parametrize(
    ("geom", "feature"),
    [
        *[(geom, "b") for geom in ("line", "step", "area")],
        *[(geom, "g") for geom in ("col", "point", "pointrange")],
    ],
)
def test_a_band_is_drawn_whatever_the_geom(geom, feature):
    drawn = Drawn(PLOT + gi.stat_pdp(model=OLS, feature=feature, se=True, geom=geom, n_grid=4))
    limits = gi.pdp(OLS, DATA, feature, se=True, n_grid=4).to_frame()[["lower", "upper"]]
    assert np.abs(drawn_heights(drawn) - limits.to_numpy().reshape(-1, 1)).min(axis=1).max() < 1e-9


def test_error_bars_ask_for_the_band_themselves():
    drawn = Drawn(
        PLOT + gi.stat_pdp(model=OLS, feature="g", se=True) + gi.stat_pdp(geom="errorbar")
    )
    close(drawn.layers[1].ymax, values(gi.pdp(OLS, DATA, "g", se=True), "upper"))
