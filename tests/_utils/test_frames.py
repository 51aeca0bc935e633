"""Frames as people really have them give the same result as clean ones."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from drawing import Drawn
from oracles import Recorder, close, curves, grid_of, loop, matches_loop, simulated, values
from plotnine import facet_wrap, ggplot
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from geom_ice import (
    ale,
    find_regions,
    h_statistic,
    ice,
    mplot,
    pdp,
    pdp2d,
    rank_features,
    stat_ice,
    stat_pdp,
)

DATA, Y = simulated(120)
WHOLE = pd.Series(np.arange(120) * 7 % 113)
GAPS = WHOLE.where(WHOLE % 5 > 0)
WORDS = pd.Series(list("uvw") * 40)
DAYS = pd.Timestamp("2021-03-01") + pd.to_timedelta(WHOLE, "D")
COLUMNS = {
    **{kind: WHOLE.astype(kind) for kind in ("int64", "uint8", "float32", "object")},
    **{k: GAPS.astype(k) for k in ("float64", "Int64", "Float64", "int64[pyarrow]")},
    "double[pyarrow]": (GAPS / 3).astype("double[pyarrow]"),
    "decimal": WHOLE.map(lambda n: Decimal(n) / 4),
    "bool": WHOLE > 50,
    **{k: (WHOLE > 50).astype(k).where(GAPS.notna()) for k in ("boolean", "bool[pyarrow]")},
    **{
        f"text as {kind}": WORDS.astype(kind).where(GAPS.notna(), None)
        for kind in ("object", "string", "string[pyarrow]", "category")
    },
    "text": WORDS,
    "dictionary": WORDS.astype(pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
    "float16": WHOLE.astype("float16"),
    "large decimal": WHOLE.map(lambda n: Decimal(n) * 10**20),
    "ordered": WORDS.astype(pd.CategoricalDtype(list("wxvu"), ordered=True)),
    "intervals": pd.cut(WHOLE, 3),
    "periods": DAYS.dt.to_period("M"),
    "date": DAYS.where(GAPS.notna()),
    "date in seconds": DAYS.astype("datetime64[s]"),
    "date with zone": DAYS.dt.tz_localize("Europe/Paris"),
    "date objects": DAYS.dt.date,
    "arrow date": DAYS.astype("date32[pyarrow]"),
    "arrow timestamp": DAYS.astype("timestamp[us][pyarrow]"),
    "duration": pd.to_timedelta(GAPS, "h"),
}


def score(value):
    if pd.isna(value):
        return -1.0
    if isinstance(value, datetime.date):
        return value.toordinal() % 1000
    if isinstance(value, datetime.timedelta):
        return value.total_seconds() / 3600
    try:
        return float(value)
    except (TypeError, ValueError):
        return sum(str(value).encode())


def model(d):
    return np.array([score(value) for value in d["odd"]]) * d["a"]


@pytest.mark.sweep(quick=18)
@pytest.mark.parametrize("feature", ["odd", "a"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_every_dtype_reaches_the_model_as_it_is(kind, feature):
    data, recorder = DATA.assign(odd=COLUMNS[kind]), Recorder(model)
    result = ice(recorder, data, feature, n_grid=9)
    matches_loop(result, model, data, feature)
    assert all(frame.dtypes.equals(data.dtypes) for frame in recorder.frames)
    assert grid_of(result).dtype == data[feature].dtype


@pytest.mark.sweep(quick=6)
@pytest.mark.parametrize("kind", COLUMNS)
def test_every_dtype_in_every_statistic(kind):
    data = DATA[["a"]].assign(odd=COLUMNS[kind])
    for result in (
        ale(model, data, ["odd", "a"], n_bins=4),
        mplot(model, data, ["odd", "a"], n_bins=4),
        pdp2d(model, data, ("odd", "a"), n_grid=3, fade=True),
    ):
        assert np.ptp(values(result)) > 0
    assert (rank_features(model, data, n_grid=4).heterogeneity > 0).all()
    assert (h_statistic(model, data, sample=20).h2 > 0).all()
    assert "odd" in find_regions(ice(model, data, "a", n_grid=3)).iloc[0]


@pytest.mark.sweep(quick=8)
@pytest.mark.parametrize(
    "kind", sorted(COLUMNS.keys() - {"intervals", "periods", "decimal", "large decimal", "float16"})
)
def test_polars_gives_the_same(kind):
    data = DATA[["a"]].assign(odd=COLUMNS[kind])
    theirs = pl.from_pandas(data)

    def on_polars(d):
        assert d.schema == theirs.schema
        return np.array([score(value) for value in d["odd"]]) * d["a"].to_numpy()

    found, expected = pdp(on_polars, theirs, "odd"), pdp(model, data, "odd")
    close(np.sort(values(found)), np.sort(values(expected)))


def test_a_class_encoded_inside_the_model_gets_only_observed_values():
    data = DATA.assign(k=DATA.k * 10)[["a", "k"]]
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["k"]))
    fitted = make_pipeline(encode, LinearRegression()).fit(data, Y)
    assert grid_of(pdp(fitted, data, "k", n_grid=4)).tolist() == [0, 10, 20, 30, 40, 50]


def test_rows_with_a_nan_prediction_are_left_out_whole():
    def partial(d):
        return (d.a * d.b).where((d.k > 0) | (d.a < 0.5))

    result = pdp(partial, DATA, "a", grid=[0, 1])
    close(values(result), [0, DATA.b[DATA.k > 0].mean()])
    assert result.diagnostics.left_out == (DATA.k == 0).sum()
    assert set(values(ice(partial, DATA, "a"), "row")) == set(DATA.index[DATA.k > 0])


@pytest.mark.parametrize(
    "index",
    [[7] * 120, list(range(119, -1, -1)), pd.MultiIndex.from_product([list("xy"), range(60)])],
    ids=["duplicate", "reversed", "multi-level"],
)
def test_rows_go_by_position_and_report_their_label(index):
    data = DATA.set_axis(index)
    result = ice(lambda d: d.a * d.b, data, "a", grid=[1])
    close(values(result), DATA.b)
    assert result.to_frame()["row"].tolist() == data.index.tolist()


NAMES = ["my age", "class", 3, "x", "y", "group", "model", "value", "a $b$", "1 / 0"]


@pytest.mark.parametrize("name", NAMES)
def test_names_are_just_names(name):
    def product(d):
        return d[name] * d["b"]

    data = DATA.rename(columns={"a": name})
    close(curves(ice(product, data, name, grid=[1, 2])), loop(product, data, name, [1, 2]))
    grouped = pdp(lambda d: d.a + 0, DATA.rename(columns={"g": name}), "a", grid=[1], by=name)
    assert grouped.to_frame().iloc[:, -1].tolist() == list("rqp")


def test_a_model_that_writes_into_its_input_changes_nothing():
    data = DATA[["a", "b"]].copy()
    fitted = make_pipeline(StandardScaler(copy=False), LinearRegression()).fit(data.copy(), Y)
    result = ice(fitted, data, "a")
    for other in (ale, mplot):
        other(fitted, data, "a")
    pd.testing.assert_frame_equal(data, DATA[["a", "b"]])
    matches_loop(result, fitted.predict, data, "a")


def in_duckdb(frame):
    import duckdb

    return duckdb.from_df(frame)


def in_dask(frame):
    import dask.dataframe

    return dask.dataframe.from_pandas(frame, npartitions=3)


OTHER_FRAMES = {
    "pyarrow": (pa.Table.from_pandas, pa.Table),
    "lazy polars": (lambda frame: pl.from_pandas(frame).lazy(), pl.DataFrame),
    "Dask": (in_dask, pd.DataFrame),
    "DuckDB": (in_duckdb, pd.DataFrame),
}


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("library", OTHER_FRAMES)
def test_tables_and_lazy_frames(library):
    convert, sent = OTHER_FRAMES[library]
    data = DATA.assign(odd=COLUMNS["Int64"], day=DAYS)

    def on_theirs(d):
        assert type(d) is sent
        return model(d if sent is pd.DataFrame else d.to_pandas())

    for feature in ("odd", "a", "g", "day"):
        found = pdp(on_theirs, convert(data), feature, by="k", reference=convert(data), n_grid=4)
        close(np.sort(values(found)), np.sort(values(pdp(model, data, feature, by="k", n_grid=4))))
    fitted = LinearRegression().fit(DATA[["b", "a"]], Y)
    matches_loop(ice(fitted, convert(data), "a"), fitted.predict, DATA[["b", "a"]], "a")
    layers = [stat_ice(data=convert(data), model=on_theirs, feature="a", grid=[1, 2]), stat_pdp()]
    drawn = Drawn(ggplot() + layers + facet_wrap("k"))
    close(drawn.lines(panel=1)[0, :, 1], loop(model, data[data.k == 1], "a", [1, 2]).mean(axis=0))


def test_a_lazy_frame_is_collected_once_for_a_plot():
    calls = []
    lazy = pl.from_pandas(DATA).lazy().map_batches(lambda frame: calls.append(1) or frame)
    Drawn(ggplot() + stat_ice(data=lazy, model=lambda d: d["a"], feature="a") + stat_pdp())
    assert len(calls) == 1


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
def test_nan_and_large_integers_reach_the_model_unchanged(convert):
    columns = {"a": [0, 1, 2], "x": [np.nan, None, 1.0], "id": [2**53 + 1, None, 3]}

    def exact(d):
        d = pl.DataFrame(d)
        return [(x != x) + 2 * (x is None) + 4 * ((key or 0) % 2) for x, key in d["x", "id"].rows()]

    close(values(ice(exact, convert(columns), "a", grid=[0])), [5, 2, 4])


@pytest.mark.parametrize(
    "other",
    [
        WHOLE.map(lambda n: [n % 3]),
        pd.Series([datetime.date(9999, 12, 31), datetime.date(2020, 1, 1)] * 60),
    ],
    ids=["lists", "a date past 2262"],
)
def test_an_odd_column_elsewhere_is_no_obstacle(other):
    def product(d):
        return d.a * (d.k > 2)

    data = DATA.assign(other=other)
    result = ice(product, data, "a", fade=True)
    matches_loop(result, product, data, "a")
    assert find_regions(result).iloc[0].startswith("k ")
    assert rank_features(product, data).feature[:2].tolist() in (["a", "k"], ["k", "a"])
    assert len(grid_of(ale(product, data, "g"))) == 3


def test_a_frame_of_mixed_features_can_be_written(tmp_path):
    frame = pdp(lambda d: d.k, DATA.rename(columns={"a": 7}), ["k", "g", 7], n_grid=6).to_frame()
    assert frame.value[:7].tolist() == [0, 1, 2, 3, 4, 5, "r"]
    frame[frame.prediction >= 0].to_parquet(tmp_path / "frame.parquet")
    assert pd.read_parquet(tmp_path / "frame.parquet").value[5:7].tolist() == ["5", "r"]
