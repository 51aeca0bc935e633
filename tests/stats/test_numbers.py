"""What is drawn is what the functions compute, whatever the rest of the plot does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from drawing import DATA, Drawn, model
from matplotlib.collections import LineCollection
from oracles import COMPLETE, Recorder, close, loop, reference, reference_model
from plotnine import (
    aes,
    after_stat,
    coord_flip,
    facet_grid,
    facet_wrap,
    geom_point,
    ggplot,
    scale_x_log10,
    scale_x_reverse,
    scale_y_log10,
    xlim,
    ylim,
)
from plotnine.exceptions import PlotnineWarning
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression

from geom_ice import geom_feature_rug, stat_ice, stat_pdp, stat_pdp2d
from geom_ice.data import titanic

GRID = [0.5, 1, 2, 4]
CURVES = loop(model, DATA, "b", GRID)
ASK = {"model": model, "feature": "b", "grid": GRID}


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


def test_layers_share_predictions_and_never_copy_the_model():
    recorder = Recorder(model)
    plot = ggplot(DATA, aes(color="g")) + stat_ice(**ASK | {"model": recorder}, max_curves=20)
    drawn = Drawn(plot + stat_pdp() + stat_pdp(summary="median", size=2) + geom_feature_rug())
    assert len(recorder.cells()) == len(recorder.cells().drop_duplicates()) == 90 * 4
    assert len(drawn.lines(0)) == 20


def test_the_mean_is_of_all_rows_however_few_are_drawn():
    drawn = Drawn(ggplot(DATA) + stat_ice(**ASK, max_curves=5) + stat_pdp())
    close(drawn.lines()[0, :, 1], CURVES.mean(axis=0))


@pytest.mark.parametrize(
    ("addition", "x", "y"),
    [
        (scale_y_log10(), GRID, np.log10(CURVES.mean(axis=0))),
        (scale_x_log10(), np.log10(GRID), CURVES.mean(axis=0)),
        (scale_x_reverse(), -np.array(GRID[::-1]), CURVES.mean(axis=0)[::-1]),
        (xlim(0.9, 3), GRID[1:3], CURVES.mean(axis=0)[1:3]),
        (ylim(0, 12), GRID[:3], CURVES.mean(axis=0)[:3]),
        (coord_flip(), CURVES.mean(axis=0), GRID),
    ],
)
def test_scales_and_coordinates_change_no_number(addition, x, y):
    plot = ggplot(DATA, aes(x="b")) + stat_ice(model=model, grid=GRID) + stat_pdp()
    close(Drawn(plot + geom_feature_rug() + addition).lines(1)[0].T, [x, y])


@pytest.mark.parametrize(
    "facet",
    [facet_wrap("g"), facet_wrap("g", scales="free"), facet_grid("side", "g", margins=True)],
)
def test_a_summary_for_each_group_and_panel(facet):
    drawn = Drawn(ggplot(DATA, aes(color="k > 2", weight="b")) + stat_pdp(**ASK) + facet)
    for number, panel in enumerate(drawn.panels.to_dict("records")):
        inside = np.all(
            [(DATA[v] == panel.get(v)) | (panel.get(v, "(all)") == "(all)") for v in ("side", "g")],
            axis=0,
        )
        groups = [inside & (high == (DATA.k > 2)) for high in (False, True)]
        expected = [np.average(CURVES[own], axis=0, weights=DATA.b[own]) for own in groups]
        close(drawn.lines(panel=number)[:, :, 1], expected)


def test_missing_values_of_a_colour_or_a_facet_keep_their_rows():
    data = DATA.assign(h=DATA.side.where(DATA.k > 0))
    expected = CURVES[DATA.k == 0].mean(axis=0)
    coloured = Drawn(ggplot(data, aes(color="h")) + stat_ice(**ASK) + stat_pdp())
    assert len(coloured.lines(0)) == 90
    close(coloured.lines()[2, :, 1], expected)
    close(Drawn(ggplot(data) + stat_pdp(**ASK) + facet_wrap("h")).lines(panel=2)[0, :, 1], expected)


def test_a_continuous_colour_does_not_split_summaries():
    drawn = Drawn(ggplot(DATA, aes(color="a")) + stat_ice(**ASK) + stat_pdp())
    assert drawn.layers[0].color.nunique() > 30
    close(drawn.lines()[:, :, 1], [CURVES.mean(axis=0)])


def test_a_vector_follows_its_rows():
    data = DATA.set_axis(range(90, 0, -1))
    drawn = Drawn(ggplot(data, aes(color=data.side)) + stat_pdp(**ASK))
    close(drawn.lines()[0, :, 1], CURVES[DATA.side == "left"].mean(axis=0))


def test_computed_variables():
    layer = stat_ice(aes(x=after_stat("quantile"), color=after_stat("prediction")), **ASK)
    drawn = Drawn(ggplot(DATA) + layer + stat_pdp(aes(y=after_stat("100 * prediction"))))
    shares = [(DATA.b <= value).mean() for value in GRID]
    close(drawn.lines()[0].T, [shares, 100 * CURVES.mean(axis=0)])
    assert drawn.layers[0].groupby("row").color.nunique().min() > 1
    assert "Quantile of b" in drawn.words


@pytest.mark.parametrize("data", [DATA[7:8], lambda d: d[7:8], pl.from_pandas(DATA[7:8])])
def test_one_row_highlighted_on_the_plots_grid(data):
    drawn = Drawn(
        ggplot(DATA) + stat_ice(model=model, feature="b") + stat_ice(data=data, color="red")
    )
    ((x, y),) = drawn.lines(1).swapaxes(1, 2)
    close(x, np.union1d(drawn.lines(0)[0, :, 0], DATA.b[7]))
    close(y, loop(model, DATA[7:8], "b", x)[0])


def test_piped_and_polars_data():
    for plot in (
        DATA >> ggplot() + stat_pdp(**ASK),
        ggplot(pl.from_pandas(DATA)) + stat_pdp(**ASK),
    ):
        close(Drawn(plot).lines()[0, :, 1], CURVES.mean(axis=0))


def test_inheritance():
    first = stat_pdp(**ASK, center=True, summary="median", color="red")
    drawn = Drawn(ggplot(DATA) + first + stat_pdp() + stat_pdp(center=False, color="black"))
    close(drawn.lines(1)[0, :, 1], (CURVES - CURVES[:, :1]).mean(axis=0))
    close(drawn.lines(2)[0, :, 1], CURVES.mean(axis=0))
    other = Drawn(ggplot(DATA) + stat_pdp(**ASK) + stat_pdp(feature="k"))
    close(other.lines(panel=1)[0, :, 0], range(6))


def test_observed_points_underneath():
    drawn = Drawn(ggplot(DATA, aes("b", "y")) + geom_point() + stat_pdp(model=model, grid=GRID))
    close(drawn.layers[0].y, DATA.y)
    close(drawn.lines()[0, :, 1], CURVES.mean(axis=0))
    levels = Drawn(ggplot(DATA, aes("g", "y")) + geom_point() + stat_pdp(model=model, geom="point"))
    assert levels.ticks() == list("rqp")
    close(levels.layers[1].y, loop(model, DATA, "g", "rqp").mean(axis=0))


def test_nothing_is_kept_between_builds(tmp_path):
    fitted = LinearRegression().fit(DATA[["b"]], DATA.b)
    plot = ggplot(DATA) + stat_pdp(model={"one": fitted, "two": model}, feature=["b"], grid=GRID)
    before = DATA.copy()
    plot.save(tmp_path / "first.png", verbose=False)
    fitted.fit(DATA[["b"]], -DATA.b)
    plot.save(tmp_path / "second.png", verbose=False)
    fresh = ggplot(DATA) + stat_pdp(model={"one": fitted, "two": model}, feature="b", grid=GRID)
    fresh.save(tmp_path / "fresh.png", verbose=False)
    first, second, fresh = (
        (tmp_path / f"{n}.png").read_bytes() for n in ("first", "second", "fresh")
    )
    assert first != second == fresh
    pd.testing.assert_frame_equal(DATA, before)


def test_drawing_twice():
    plot = ggplot(DATA) + stat_ice(model=model, feature="k") + stat_pdp()
    first, second = (plot.draw().axes[-1].collections[-1].get_segments() for _ in range(2))
    close(second, first)


def test_composition():
    line, mixed = (ggplot(DATA) + stat_pdp(model=model, feature=f) for f in ("k", ["k", "g"]))
    figure = ((line | mixed) / line).draw()
    assert len(figure.axes) == 4
    expected = loop(model, DATA, "k", range(6)).mean(axis=0)
    lines = [own.get_segments()[0][:, 1] for own in figure.findobj(LineCollection)]
    close(lines, [expected] * 3)


def test_rows_without_predictions_follow_na_rm():
    ask = ASK | {"model": lambda d: model(d).where(d.k > 0)}
    with pytest.warns(PlotnineWarning, match=f"Removed {(DATA.k == 0).sum()} rows"):
        Drawn(ggplot(DATA) + stat_pdp(**ask))
    quiet = Drawn(ggplot(DATA) + stat_pdp(**ask, na_rm=True))
    close(quiet.lines()[0, :, 1], CURVES[DATA.k > 0].mean(axis=0))
