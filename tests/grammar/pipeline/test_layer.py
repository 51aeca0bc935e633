"""Building a layer: its data, its errors, and what is shared between layers and builds."""

import pandas as pd
import polars as pl
import pytest
from drawing import CURVES, DATA, GRID, OVER_B, Drawn, model
from matplotlib.collections import LineCollection
from oracles import Recorder, close, loop
from plotnine import aes, geom_line, geom_point, geom_smooth, ggplot
from plotnine.exceptions import PlotnineWarning
from sklearn.linear_model import LinearRegression

from geom_ice import geom_feature_rug, stat_ice, stat_pdp, stat_pdp2d


def test_layers_share_predictions_and_never_copy_the_model():
    recorder = Recorder(model)
    plot = ggplot(DATA, aes(color="g")) + stat_ice(**OVER_B | {"model": recorder}, max_curves=20)
    drawn = Drawn(plot + stat_pdp() + stat_pdp(summary="median", size=2) + geom_feature_rug())
    assert len(recorder.cells()) == len(recorder.cells().drop_duplicates()) == 90 * 4
    assert len(drawn.lines(0)) == 20


def test_piped_and_polars_data():
    for plot in (
        DATA >> ggplot() + stat_pdp(**OVER_B),
        ggplot(pl.from_pandas(DATA)) + stat_pdp(**OVER_B),
    ):
        close(Drawn(plot).lines()[0, :, 1], CURVES.mean(axis=0))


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
    lines = [artist.get_segments()[0][:, 1] for artist in figure.findobj(LineCollection)]
    close(lines, [expected] * 3)


def test_rows_without_predictions_follow_na_rm():
    settings = OVER_B | {"model": lambda d: model(d).where(d.k > 0)}
    with pytest.warns(PlotnineWarning, match=f"Removed {(DATA.k == 0).sum()} rows"):
        Drawn(ggplot(DATA) + stat_pdp(**settings))
    quiet = Drawn(ggplot(DATA) + stat_pdp(**settings, na_rm=True))
    close(quiet.lines()[0, :, 1], CURVES[DATA.k > 0].mean(axis=0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda p: p + stat_pdp(feature="b"), "needs model="),
        (lambda p: p + stat_pdp(model=model), 'feature="age"'),
        (lambda p: p + stat_pdp(model, "b"), "Name the arguments"),
        (lambda p: p + stat_pdp(by="g"), "Map a colour"),
        (lambda p: p + stat_pdp(features=["a", "b"]), "Use feature="),
        (lambda p: p + stat_pdp(y="y"), r"observed=, or aes\(y=\)"),
        (lambda p: p + stat_pdp(x="b"), "Use feature="),
        (lambda p: p + stat_pdp(model=model, feature=[("a", "b")]), r"stat_pdp2d\(features="),
        (lambda p: p + stat_pdp(**OVER_B) + geom_smooth(), r"geom_smooth\(aes\(x='b'\)\)"),
        (lambda p: p + geom_point() + stat_pdp(**OVER_B), r"geom_point\(aes\(x='b'\)\)"),
        (lambda p: p + stat_pdp(color="side"), r"aes\(color='side'\)"),
        (lambda p: p + stat_ice(geom="boxplot"), "geom_ice_violin"),
        (lambda p: p + stat_pdp2d(geom="contour"), "pdp_contour"),
        (lambda p: p + stat_ice(model=model, feature="b", centre=True), "Did you mean 'center'"),
        (lambda p: p + aes(x="a") + stat_pdp(model=model, feature="b"), "x is mapped to 'a'"),
        (
            lambda p: p + aes("b", "y") + geom_line(stat="ice", model=model),
            r'stat_ice\(geom="line"',
        ),
        (
            lambda p: p + stat_pdp(model=model, feature="b") + geom_feature_rug(kind="hist"),
            "histogram",
        ),
        (lambda p: p + aes(group="g") + stat_pdp2d(model=model, features=("a", "b")), "Facet by"),
    ],
)
def test_errors(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Drawn(make(ggplot(DATA)))
