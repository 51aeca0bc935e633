"""What the ready-made figures share."""

from functools import partial

import polars as pl
import pytest
from drawing import DATA, Drawn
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
