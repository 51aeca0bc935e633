"""What the ready-made figures share."""

from functools import partial

import numpy as np
import pandas as pd
import plotnine as p9
import polars as pl
import pytest
from drawing import DATA, KINDS, Drawn
from matplotlib.colors import to_rgb
from oracles import close
from sklearn.linear_model import LogisticRegression

import geom_ice as gi

ROWS = DATA[["a", "b", "y"]]
FIGURES = {
    "overview": partial(gi.plot_overview, top=1),
    "marginal": partial(gi.plot_marginal, top=1, observed="y"),
    "interactions": partial(gi.plot_interactions, sample=20),
}


def product(d):
    return d["a"] * d["b"]


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("name", FIGURES)
def test_a_lazy_frame_is_collected_once(name):
    collections = []

    def record(frame):
        collections.append(len(frame))
        return frame

    lazy = pl.from_pandas(ROWS).lazy().map_batches(record)
    drawn, expected = (Drawn(FIGURES[name](product, data)) for data in (lazy, ROWS))
    assert collections == [len(ROWS)]
    close(drawn.layers[0].y, expected.layers[0].y)


def test_dask_and_duckdb():
    dask, duckdb = pytest.importorskip("dask.dataframe"), pytest.importorskip("duckdb")
    lazy = gi.plot_overview(product, dask.from_pandas(ROWS, 2), 1, reference=duckdb.from_df(ROWS))
    close(Drawn(lazy).layers[1].y, Drawn(gi.plot_overview(product, ROWS, 1)).layers[1].y)


@pytest.mark.parametrize("name", FIGURES)
def test_the_model_is_read_once_to_choose_and_once_to_draw(name):
    readings = []

    class Product:
        pass

    @gi.register_model(Product)
    class Adapter(gi.Model):
        def describe(self, data):
            readings.append(len(data))
            self.inputs = ["a", "b"]

        def predict(self, frame):
            return product(frame)

    Drawn(FIGURES[name](Product(), ROWS))
    assert len(readings) == 2


def test_a_later_layer_can_change_how_the_model_is_read():
    plot = gi.plot_overview(KINDS, ROWS, 1, output="p", center=False) + gi.stat_pdp(output="q")
    added = Drawn(plot).layers[-1]
    expected = gi.pdp(KINDS, ROWS, added.feature[0], output="q")
    close(added.y, expected.to_frame().prediction)


HOURS = pd.DataFrame({"hr": np.arange(24).repeat(np.r_[[3] * 7, [9] * 12, [3] * 5])})
HOURS = HOURS.assign(place=[f"p{i % 20}" for i in range(len(HOURS))], y=(HOURS.hr == 8) * 9.0)


def hourly(d):
    return (d.hr.astype(int) == 8) * 9.0 + (d.place == "p3")


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("dtype", [int, str, "category"])
def test_every_hour_is_shown(dtype):
    rows = HOURS.astype({"hr": dtype})
    overview = Drawn(gi.plot_overview(hourly, rows, 1)).layers[1]
    marginal = Drawn(gi.plot_marginal(hourly, rows, "hr", observed="y")).layers[0]
    for layer in (overview, marginal):
        assert layer.value.astype(int).tolist() == list(range(24))


@pytest.mark.parametrize(("max_levels", "count"), [(5, 5), (None, 20)])
def test_max_levels(max_levels, count):
    rows = HOURS.assign(hr=0)
    overview = gi.plot_overview(hourly, rows, 1, max_levels=max_levels)
    marginal = gi.plot_marginal(hourly, rows, "place", observed="y", max_levels=max_levels)
    for drawn in map(Drawn, (overview, marginal)):
        assert drawn.layers[0].value.nunique() == count
        assert "geom_pdp" not in drawn.geoms  # which would join levels that have no order


@pytest.mark.parametrize("name", FIGURES)
def test_a_size_from_theme_set_is_kept(name, monkeypatch):
    monkeypatch.setattr(p9.options, "current_theme", None)  # so that it is restored
    p9.theme_set(p9.theme_bw() + p9.theme(figure_size=(3.3, 2.2)))
    assert FIGURES[name](product, ROWS).theme.getp("figure_size") == (3.3, 2.2)


def test_an_overview_of_one_row_shows_what_moves_that_row():
    def model(d):
        return d.a * (d.k == 0) * 9 + d.b * (d.k != 0) * 9 + d.k / 100

    rows = DATA[["k", "b", "a"]]
    for k, feature in ((0, "a"), (1, "b")):
        plot = gi.plot_overview(model, rows[rows.k == k][:1], 2, reference=rows)
        assert set(Drawn(plot).layers[0].feature) == {feature, "k"}


def test_an_overview_is_centered_and_gives_the_importance():
    drawn = Drawn(gi.plot_overview(lambda d: 100 + 2 * d.a, ROWS, 1))
    close(drawn.layers[1].y, 2 * (drawn.layers[1].x - ROWS.a.mean()))
    assert f"a\nimportance {2 * ROWS.a.std(ddof=0):.2g}" in drawn.words


def test_classes_get_rows_of_panels_up_to_a_limit():
    drawn = Drawn(gi.plot_marginal(KINDS, DATA, observed="g"))
    assert (drawn.panels.ROW.max(), drawn.panels.COL.max()) == (3, 2)
    rows = DATA.assign(kind=np.arange(len(DATA)) % 9)
    with pytest.raises(ValueError, match="output="):
        gi.plot_marginal(LogisticRegression().fit(ROWS, rows.kind), rows, observed="kind")


@pytest.mark.filterwarnings("ignore:Scale for .fill. is already present")
def test_interactions_can_be_read_on_any_fill_and_use_labels_literally():
    names = {"p": "$5_$9", "q": "$0-$5"}
    plot = gi.plot_interactions(KINDS, DATA, sample=20, labels=names) + p9.scale_fill_cmap("magma")
    drawn = Drawn(plot)
    assert {r"\$5_\$9", r"\$0-\$5"} <= drawn.words
    fills = drawn.layers[0].fill[drawn.layers[0].PANEL == 1]
    for fill, text in zip(fills, drawn.axes[0].texts, strict=True):
        assert abs(np.mean(to_rgb(fill)) - np.mean(to_rgb(text.get_color()))) > 0.4
