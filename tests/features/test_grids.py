import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import Recorder, close, grid_of, simulated, values
from plotnine import ggplot
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from geom_ice import ale, contrast, ice, pdp, pdp2d, stat_ice, stat_pdp


def grid(column, **settings):
    data = pd.DataFrame({"x": column})
    return grid_of(pdp(lambda d: np.zeros(len(d)), data, "x", **settings)).tolist()


EVEN = np.arange(1001) / 10
SKEWED = np.random.default_rng(0).lognormal(0, 1.5, 5000)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"n_grid": 3, "spacing": "uniform"}, [1, 50, 99]),
        ({"step": 20, "limits": (10, 75)}, [10, 30, 50, 70]),
        ({"n_grid": 2, "limits": (None, 200)}, [1, 200]),
        ({"n_grid": 3, "quantiles": (0, 1), "spacing": "quantile"}, [0, 50, 100]),
        ({"spacing": "unique", "limits": (0, 0.2)}, [0, 0.1, 0.2]),
        ({"grid": [3, 1, 3, -8]}, [-8, 1, 3]),
    ],
)
def test_settings(settings, expected):
    close(grid(EVEN, **settings), expected)


def test_default_serves_both_the_bulk_and_the_tail():
    points = np.array(grid(SKEWED))
    assert len(points) == 50
    assert (points < np.median(SKEWED)).sum() >= 12
    assert np.diff(points).max() < np.ptp(points) / 20


def test_few_values_are_all_used():
    assert grid([0] * 999 + [1, 7]) == [0, 1, 7]


def test_mostly_zeros():
    points = grid(np.r_[np.zeros(20_000), np.linspace(1, 9, 150)])
    assert len(points) > 20
    assert points[-1] > 8


def test_same_shape_at_any_scale():
    close(np.array(grid(SKEWED * 1e-10)) * 1e10, grid(SKEWED))


def test_infinities_and_gaps_are_ignored():
    assert grid(np.r_[SKEWED, np.inf, -np.inf, [np.nan] * 1000]) == grid(SKEWED)


def test_levels():
    column = pd.Categorical(["b", "c", None, "b"], categories=["c", "unused", "b"])
    assert grid(column, missing=False) == ["c", "b"]
    assert pd.isna(grid(column)[2])
    assert grid(column, grid=["b"]) == ["b"]


def test_levels_already_in_order_all_stay_beside_missing():
    assert grid(["a", "a", "a", "b", None])[:2] == ["a", "b"]


def test_missing_point_of_a_number():
    data = pd.DataFrame({"x": [1.0, 2.0]})
    close(values(pdp(lambda d: d.x.fillna(-1), data, "x", missing=True)), [1, 2, -1])


def test_dates_by_step():
    days = pd.date_range("2020-01-01", periods=15)
    assert grid(days, step="7D") == list(days[::7])


def test_reference_gives_the_grid_and_data_the_rows():
    train, test = pd.DataFrame({"x": [0, 5, 9], "z": 0}), pd.DataFrame({"x": [2], "z": [100]})
    close(values(ice(lambda d: d.x + d.z, test, "x", reference=train)), [100, 105, 109])


def test_settings_by_feature():
    data = pd.DataFrame({"x": EVEN, "z": EVEN})
    frame = pdp(lambda d: d.x, data, ["x", "z"], grid={"x": [1, 2]}, n_grid=4).to_frame()
    assert frame.feature.value_counts().to_dict() == {"x": 2, "z": 4}


def test_reference_may_hold_what_the_rows_cannot():
    assert grid([1, 2], reference=pd.DataFrame({"x": [0.5, 1.5]})) == [0.5, 1.5]
    assert grid(
        pd.Categorical(["a"]), reference=pd.DataFrame({"x": pd.Categorical(["a", "b"])})
    ) == ["a", "b"]
    assert grid([np.nan], reference=pd.DataFrame({"x": [1, 2]})) == [1, 2]


def test_a_plain_date_means_local_time():
    days = pd.date_range("2020-01-01", periods=3, tz="Asia/Tokyo")
    assert grid(days, grid=["2020-01-02"]) == [days[1]]


def test_a_far_tail_is_left_out_however_few_the_values():
    data = pd.DataFrame({"x": [*range(10)] * 30 + [1000]})
    assert grid_of(pdp(lambda d: d.x, data, "x")).tolist() == list(range(10))
    assert grid_of(pdp(lambda d: d.x, -data, "x")).tolist() == list(range(-9, 1))
    near, rare = (pd.DataFrame({"x": [*range(n)] * 300 + [12]}) for n in (10, 1))
    assert [grid_of(pdp(lambda d: d.x, own, "x")).max() for own in (near, rare)] == [12, 12]


def test_values_that_a_column_cannot_hold_are_refused():
    small = pd.DataFrame({"x": np.arange(9, dtype="int8")})
    with pytest.raises(ValueError, match="int8 column 'x' cannot hold"):
        pdp(lambda d: d.x, small, "x", limits=(0, 300), step=100)
    start = 1_700_000_000_000_000_000
    large = pd.DataFrame({"x": start + 10**6 * np.arange(9)})
    grid = [start + 1, start + 10**6 + 1]
    assert values(pdp(lambda d: d.x % 10, large, "x", grid=grid)).tolist() == [1, 1]
    with pytest.raises(ValueError, match="too close"):
        pdp(lambda d: d.x % 10, large, "x", grid=[start + 1, start + 2])


@pytest.mark.parametrize("dtype", ["int64", "uint8", "Int64", "int32[pyarrow]"])
def test_fractions_on_a_column_of_integers(dtype):
    data = pd.DataFrame({"k": pd.Series([0, 1, 2, 3, 4], dtype=dtype), "z": [0.0, 2, 0, 2, 1]})
    model, halves = Recorder(lambda d: d.k**2 + d.z), np.array([0, 0.5, 2.5, 4])
    close(values(pdp(model, data, "k", center=1.5)), np.array([0, 1, 1.5, 2, 3, 4]) ** 2 - 2.25)
    assert grid_of(pdp(model, data, "k")).dtype == model.frames[-1].k.dtype == dtype
    result = pdp(model, data, "k", grid=halves)
    close(grid_of(result).astype(float), halves)
    close(values(result), halves**2 + 1)
    close(values(pdp(model, data, "k", step=1.5)), [1, 3.25, 10])
    close(values(pdp(model, data, "k", step=1, limits=(0.5, 2))), [1.25, 3.25])
    close(values(pdp(model, data, "z", at={"k": [1, 1.5]})), [1, 2, 3, 2.25, 3.25, 4.25])
    close(values(pdp2d(model, data, ["k", "z"], grid={"k": [0.5], "z": [0, 1]})), [0.25, 1.25])
    close(np.diff(values(ale(model, data, "k", grid=halves))), np.diff(halves**2))
    close(values(pdp(contrast(model, "k", 1.5, 0), data, "z")), 2.25)


@pytest.mark.usefixtures("shortcuts")
@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor(max_depth=4)])
def test_fractions_reach_shortcuts_and_layers(model):
    data, target = simulated()
    X, points = data[["a", "k"]], np.linspace(0, 5, 8)
    model.fit(X, target)
    result = pdp(model, X, "k", grid=points)
    assert result.diagnostics.path != "general"
    close(values(result), [model.predict(X.assign(k=k)).mean() for k in points], 1e-5)
    (ggplot(X) + stat_ice(model=model, feature="k", grid=points, center=2.5) + stat_pdp()).draw()


@pytest.mark.parametrize("kind", ["encoder", "formula"])
def test_fractions_are_refused_where_the_model_takes_levels(kind):
    data, target = simulated()
    X = data[["a", "k"]]
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["k"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LinearRegression()).fit(X, target)
    if kind == "formula":
        model = smf.ols("y ~ a + C(k)", X.assign(y=target)).fit()
    for feature, settings in [
        ("a", {"at": {"k": 1.5}}),
        ("k", {"grid": [1, 1.5]}),
        ("k", {"center": 1.5}),
        ("k", {"grid": [1, 1.5], "categorical": False}),
    ]:
        with pytest.raises(ValueError, match=r"1\.5.*level"):
            pdp(model, X, feature, **settings)
    with pytest.raises(ValueError, match="cannot hold"):
        pdp(contrast(model, "k", 1.5, 1), X, "a")


def test_a_continuous_feature_has_no_long_gap():
    points = np.array(grid(load_iris().data[:, 2]))  # 43 values, with none from 1.9 to 3.0
    assert (points[0], points[-1]) == (1, 6.9)
    assert np.diff(points).max() < 0.25


def test_few_even_or_whole_values_get_none_that_are_odd():
    assert grid([0.5, 0.6, 0.7, 3.5]) == [0.5, 0.6, 0.7, 3.5]
    assert grid(range(1950, 2020, 5)) == list(range(1950, 2020, 5))
    assert grid([*range(12), 15, 20]) == list(range(21))
    assert all(isinstance(point, int) for point in grid([*range(0, 120, 10), 200]))
