"""A lazy frame is read only as far as a call needs, and gives what the eager frame gives."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close, simulated, values
from plotnine import aes, facet_wrap, ggplot
from sklearn.linear_model import LinearRegression

import geom_ice as gi
from geom_ice._utils import frames

DATA, Y = simulated(300)
DATA = DATA[["a", "b", "k"]].assign(
    y=Y,
    w=1.0 + DATA.k,
    text=DATA.g.astype(str),
    rare=pd.array([None, *np.arange(299) % 4], "Int64"),
    unused=0.5,
)
MODEL = LinearRegression().fit(DATA[["b", "a", "k"]], Y)
OF_ARRAY = LinearRegression().fit(DATA[["b", "a"]].to_numpy(), Y)
EVERY = " ".join(DATA)


def product(d):
    return np.asarray(d["a"]) * np.asarray(d["b"])


@pytest.fixture(params=["polars", "Dask", "DuckDB"])
def lazy_and_eager(request, tmp_path):
    path = str(tmp_path / "rows.parquet")
    DATA.to_parquet(path, row_group_size=70)
    if request.param == "polars":
        return pl.scan_parquet(path), pl.read_parquet(path)
    if request.param == "DuckDB":
        return duckdb.read_parquet(path), duckdb.read_parquet(path).df()
    lazy = dd.from_pandas(DATA.set_axis(DATA.index + 1000), npartitions=4)
    return lazy, lazy.compute()


@pytest.fixture
def reads(monkeypatch):
    """The number of rows and the columns of each frame that is converted to pandas."""
    log, convert = [], frames._to_pandas

    def logged(*arguments):
        frame, kind = convert(*arguments)
        log.append((len(frame), " ".join(frame)))
        return frame, kind

    monkeypatch.setattr(frames, "_to_pandas", logged)
    return log


@pytest.mark.sweep(quick=10)
@pytest.mark.parametrize(
    ("model", "settings", "in_all_rows", "in_sample"),
    [
        (MODEL, {}, "a b k", None),
        (MODEL, {"sample": 20}, "a", "a b k"),
        (MODEL, {"sample": 20, "weights": "w", "by": "text"}, "a w text", "a b k w text"),
        (MODEL, {"sample": 20, "fade": True}, "a b k", None),
        (MODEL, {"sample": 20, "at": {"k": [1, 2]}, "labels": {"y": "Y"}}, "a k", "a b k y"),
        (MODEL, {"sample": 20, "linked": {"b": lambda d: d["a"] * d["w"]}}, "a", EVERY),
        (product, {"sample": 20}, "a", EVERY),
        (product, {"columns": ["a", "b"]}, "a b", None),
        (OF_ARRAY, {"columns": ["b", "a"]}, "a b", None),
        (
            {"x": [MODEL, MODEL], "y": gi.as_model(product, columns=list("abw"))},
            {},
            "a b k w",
            None,
        ),
        (smf.ols("y ~ a * b", DATA).fit(), {"sample": 20}, EVERY, None),
    ],
)
def test_what_is_read(lazy_and_eager, reads, model, settings, in_all_rows, in_sample):
    lazy, eager = lazy_and_eager
    result = gi.pdp(model, lazy, "a", **settings)
    assert reads == [(300, in_all_rows), *([(20, in_sample)] if in_sample else [])]
    pd.testing.assert_frame_equal(
        result.to_frame(), gi.pdp(model, eager, "a", **settings).to_frame(), check_exact=True
    )


@pytest.mark.sweep(quick=8)
@pytest.mark.parametrize(
    "compute",
    [
        lambda data, **s: gi.ice(MODEL, data, "a", at={"k": 1}, **s).to_frame(),
        lambda data, **s: gi.ale(MODEL, data, ["a", "k"], reference=data, **s).to_frame(),
        lambda data, **s: gi.mplot(MODEL, data, "rare", observed="y", missing=True, **s).to_frame(),
        lambda data, **s: gi.mplot(MODEL, data, "text", **s).to_frame(),
        lambda data, **s: gi.observed_mean(data, "a", observed="y", **s).to_frame(),
        lambda data, **s: gi.rank_features(MODEL, data, n_grid=4, **s),
        lambda data, **s: gi.h_statistic(product, data, ["a", "b"], **s),
        lambda data, **s: gi.cluster_curves(gi.ice(product, data, "a", **s), 2).to_frame(),
    ],
)
def test_the_same_as_the_eager_frame(lazy_and_eager, compute):
    pd.testing.assert_frame_equal(*(compute(data, sample=30) for data in lazy_and_eager))


def test_a_query_without_a_fixed_order_keeps_its_rows_whole():
    random = np.random.default_rng(0)
    lazy = pl.LazyFrame({"a": np.arange(1.0, 301), "b": np.arange(1.0, 301)})
    shuffled = lazy.map_batches(lambda frame: frame[random.permutation(300)])
    result = gi.mplot(lambda d: d["a"] - d["b"], shuffled, "a", sample=50, n_bins=2)
    close(values(result), [0, 0])


def test_a_lazy_reference_needs_only_the_feature(lazy_and_eager):
    lazy, eager = lazy_and_eager
    few = DATA[:9].assign(group=1)
    results = (gi.pdp(MODEL, few, "a", by="group", reference=data) for data in (lazy, eager))
    pd.testing.assert_frame_equal(*(result.to_frame() for result in results))


def test_a_misspelt_name_is_looked_for_in_all_columns():
    lazy = pl.from_pandas(DATA).lazy()
    with pytest.raises(ValueError, match="Did you mean 'unused'"):
        gi.pdp(MODEL, lazy, "unusd")
    with pytest.raises(ValueError, match="Did you mean 'text'"):
        gi.pdp(MODEL, lazy, "a", by="txt")
    with pytest.raises(ValueError, match="empty"):
        gi.pdp(MODEL, lazy.head(0), "a", sample=3)


@pytest.mark.parametrize(
    ("figure", "columns"),
    [
        (lambda data: gi.plot_overview(MODEL, data, top=1, sample=20), "a b k"),
        (lambda data: gi.plot_marginal(MODEL, data, "text", observed="y"), "a b k y text"),
    ],
)
def test_what_a_figure_reads(reads, figure, columns):
    figure(pl.from_pandas(DATA).lazy())
    assert set(reads) == {(300, columns)}


@pytest.mark.sweep(quick=1)
def test_what_layers_read(lazy_and_eager, reads):
    def draw(data):
        layers = [
            gi.stat_pdp(aes("a", weight="2 * w"), data=data, model=MODEL),
            gi.stat_mplot(data=data, observed="y"),
            gi.geom_feature_rug(),
        ]
        return Drawn(ggplot() + layers + facet_wrap("text"))

    lazy, eager = lazy_and_eager
    drawn = draw(lazy)
    assert reads == [(300, "a b k y w text")]
    close(drawn.lines(0, panel=1), draw(eager).lines(0, panel=1))


def test_layers_read_the_inputs_only_for_their_sample(lazy_and_eager, reads):
    def draw(data):
        curves = gi.stat_ice(aes(color="text"), data, model=MODEL, feature="a", sample=20)
        return Drawn(ggplot() + curves + gi.stat_pdp() + gi.geom_feature_rug())

    lazy, eager = lazy_and_eager
    drawn = draw(lazy)
    assert reads == [(300, "a text"), (20, "a b k text")]
    for layer, expected in zip(drawn.layers[:2], draw(eager).layers, strict=False):
        close(layer.y, expected.y)
