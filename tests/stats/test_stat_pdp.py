"""What `stat_pdp` draws."""

import numpy as np
from drawing import CURVES, DATA, GRID, OVER_B, Drawn, model
from oracles import COMPLETE, close, loop, reference, reference_model
from plotnine import aes, after_stat, geom_point, ggplot
from sklearn.inspection import partial_dependence

from geom_ice import stat_ice, stat_pdp, stat_pdp2d
from geom_ice.data import titanic


def in_order(lines):
    return lines[np.lexsort(lines.T)]


def test_curves_and_tiles_equal_scikit_learn(forest):
    rows, grid = titanic.drop(columns="survived")[::9], {"age": [5.0, 30.0], "fare": [8.0, 80.0]}
    options = {"custom_values": grid, "method": "brute"}
    brute = partial_dependence(forest, rows, ["age"], kind="both", **options)
    drawn = Drawn(ggplot(rows) + stat_ice(model=forest, feature="age", grid=[5, 30]) + stat_pdp())
    close(in_order(drawn.lines(0)[:, :, 1]), in_order(brute["individual"][0]))
    close(drawn.lines(1)[0].T, [grid["age"], brute["average"][0]])
    (tiles,) = Drawn(ggplot(rows) + stat_pdp2d(model=forest, features=list(grid), grid=grid)).layers
    expected = partial_dependence(forest, rows, list(grid), **options)["average"][0]
    close(tiles.pivot(index="x", columns="y", values="prediction"), expected)


def test_line_equals_iml():
    expected = reference("pdp_age")
    layer = stat_pdp(model=reference_model, feature="age", grid=expected.value)
    close(Drawn(ggplot(COMPLETE) + layer).lines()[0], expected)


def test_the_mean_is_of_all_rows_however_few_are_drawn():
    drawn = Drawn(ggplot(DATA) + stat_ice(**OVER_B, max_curves=5) + stat_pdp())
    close(drawn.lines()[0, :, 1], CURVES.mean(axis=0))


def test_computed_variables():
    axes = aes(x=after_stat("quantile"), y=after_stat("100 * prediction"))
    layer = stat_ice(aes(**axes, color=after_stat("prediction")), **OVER_B)
    drawn = Drawn(ggplot(DATA) + layer + stat_pdp())
    shares = [(DATA.b <= value).mean() for value in GRID]
    close(drawn.lines()[0].T, [shares, 100 * CURVES.mean(axis=0)])
    assert drawn.layers[0].groupby("row").color.nunique().min() > 1
    assert "Quantile of b" in drawn.words


def test_observed_points_underneath():
    drawn = Drawn(ggplot(DATA, aes("b", "y")) + geom_point() + stat_pdp(model=model, grid=GRID))
    close(drawn.layers[0].y, DATA.y)
    close(drawn.lines()[0, :, 1], CURVES.mean(axis=0))
    levels = Drawn(ggplot(DATA, aes("g", "y")) + geom_point() + stat_pdp(model=model, geom="point"))
    assert levels.ticks() == list("rqp")
    close(levels.layers[1].y, loop(model, DATA, "g", "rqp").mean(axis=0))
