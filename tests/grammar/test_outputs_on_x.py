"""Times, or other outputs, in the feature's place on the x axis."""

import numpy as np
import plotnine as p9
import pytest
import statsmodels.api as sm
from drawing import DATA, Drawn
from oracles import close, values
from plotnine import aes, after_stat, ggplot

import geom_ice as gi

TIMES = [4, 0.5, 2]
ROWS = DATA.assign(t=np.exp(DATA.y / 2))
COX = sm.PHReg.from_formula("t ~ b + k + g", ROWS).fit()
OVER_TIME = aes(x=after_stat("output"))


@pytest.mark.parametrize("colour", [{}, {"color": after_stat("value")}])
@pytest.mark.parametrize(("feature", "grid"), [("g", None), ("b", [1, 2, 3])])
def test_each_value_is_a_curve_over_time(feature, grid, colour):
    settings = {"feature": feature, "grid": grid, "times": TIMES}
    drawn = Drawn(ggplot(ROWS, aes(**OVER_TIME, **colour)) + gi.stat_pdp(model=COX, **settings))
    close(drawn.lines()[:, :, 0], [sorted(TIMES)] * 3)
    close(drawn.lines()[:, :, 1], values(gi.pdp(COX, ROWS, **settings)).reshape(3, 3).T)
    assert drawn.layers[0].color.nunique() == 3
    assert {"time", feature, "Chance of survival"} <= drawn.words


def test_bands_groups_and_curves_of_rows():
    refits = gi.bootstrap(lambda rows: sm.PHReg.from_formula("t ~ b + g", rows).fit(), ROWS, 10)
    settings = {"model": refits, "feature": "g", "times": TIMES}
    drawn = Drawn(ggplot(ROWS) + gi.stat_pdp(OVER_TIME, se=True, **settings))
    expected = gi.pdp(data=ROWS, se=True, **settings).to_frame().sort_values(["value", "output"])
    close(drawn.layers[0][["lower", "upper"]], expected[["lower", "upper"]])
    by_side = Drawn(ggplot(ROWS, aes(color="side")) + gi.stat_pdp(OVER_TIME, **settings))
    assert len(by_side.lines()) == 6 and by_side.layers[0].linetype.nunique() == 3
    assert Drawn(
        ggplot(ROWS) + gi.stat_ice(OVER_TIME, ROWS[:4], grid=["p", "q"], **settings)
    ).lines().shape == (8, 3, 2)


def test_many_values_get_a_gradient():
    drawn = Drawn(
        ggplot(ROWS)
        + gi.stat_pdp(OVER_TIME, model=COX, feature="b", n_grid=20, times=TIMES)
        + p9.scale_color_gradient()
    )
    assert len(drawn.lines()) == 20


def test_named_outputs_stand_side_by_side():
    layer = gi.stat_pdp(OVER_TIME, model=lambda d: d[["a", "b"]], feature="b", grid=[1, 2])
    drawn = Drawn(ggplot(ROWS) + layer)
    assert drawn.ticks() == ["a", "b"]
    close(sorted(drawn.layers[0].y), sorted([ROWS.a.mean()] * 2 + [1, 2]))
