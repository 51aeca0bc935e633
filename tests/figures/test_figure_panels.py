"""What the ready-made figures share."""

from functools import partial

import polars as pl
import pytest
from drawing import DATA, KINDS, Drawn
from oracles import close

import geom_ice as gi

ROWS = DATA[["a", "b", "y"]]
FIGURES = {
    "overview": partial(gi.plot_overview, top=1),
    "marginal": partial(gi.plot_marginal, top=1, observed="y"),
    "interactions": partial(gi.plot_interactions, sample=20),
}


def product(d):
    return d["a"] * d["b"]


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
def test_the_model_is_read_once(name):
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
    assert len(readings) == 1


def test_a_later_layer_can_change_how_the_model_is_read():
    plot = gi.plot_overview(KINDS, ROWS, 1, output="p", center=False) + gi.stat_pdp(output="q")
    added = Drawn(plot).layers[-1]
    expected = gi.pdp(KINDS, ROWS, added.feature[0], output="q")
    close(added.y, expected.to_frame().prediction)
