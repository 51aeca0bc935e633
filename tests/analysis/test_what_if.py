"""One row's swings and crossings, against a search with the model's own `predict`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close, every_move, peak_megabytes, values
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    PolynomialFeatures,
    QuantileTransformer,
    SplineTransformer,
)
from sklearn.tree import DecisionTreeRegressor

import geom_ice as gi
from geom_ice.data import titanic

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "income": RANDOM.lognormal(3, 0.5, 600),
        "debt": RANDOM.normal(size=600),
        "age": RANDOM.integers(18, 80, 600),
        "job": pd.Categorical(RANDOM.choice(["fixed", "free", "none"], 600, p=[0.6, 0.3, 0.1])),
    },
    index=100 + np.arange(600),
)
MARGIN = np.log(X.income / 20) * 3 - 2 * X.debt + np.sin(X.age / 8) - 2 * (X.job == "none")
Y = 1 * (MARGIN + RANDOM.logistic(size=600) > 0)
GLM = smf.glm(
    "y ~ np.log(income) + debt + age + I(age**2) + job",
    X.assign(y=Y),
    family=sm.families.Binomial(),
).fit()


def fitted(kind):
    """A model, and its own probabilities."""
    if kind == "GLM":
        return GLM, lambda rows: GLM.predict(rows).to_numpy()
    if kind == "pipeline":
        encode = (OneHotEncoder(), ["job"])
        prepare = make_column_transformer(encode, remainder=QuantileTransformer(n_quantiles=50))
        model = make_pipeline(prepare, RandomForestClassifier(15, random_state=0))
    elif kind == "booster":
        model = HistGradientBoostingClassifier(max_iter=40)
    else:
        model = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=40, verbose=-1)
    model.fit(X, Y)
    return model, lambda rows: model.predict_proba(rows)[:, 1]


def moved(row, name, values):
    rows = row.iloc[np.zeros(len(values), int)].reset_index(drop=True)
    return rows.assign(**{name: pd.Series(values).astype(X[name].dtype)})


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("kind", ["booster", "LightGBM", "pipeline", "GLM"])
def test_against_every_step(kind):
    model, predict = fitted(kind)
    n_crossings = 0
    for position in range(4):
        row = X.iloc[[position]]
        table = gi.what_if(model, row, X, threshold=0.5).set_index("feature")
        assert (table.high - table.low).is_monotonic_decreasing
        close(table.prediction, predict(row)[0])
        for name, line in table.drop(index="job").iterrows():
            low, high = X[name].min(), X[name].max()
            step = {"age": 1, "debt": 0.001, "income": 0.01}[name]
            grid = np.arange(np.ceil(low / step), np.floor(high / step) + 1) / round(1 / step)
            curve = predict(moved(row, name, grid))
            assert line.low <= curve.min() + 1e-4 and line.high >= curve.max() - 1e-4
            close(predict(moved(row, name, [line.low_at, line.high_at])), [line.low, line.high])
            crossed = grid[(curve > 0.5) != (line.prediction > 0.5)]
            if not len(crossed):
                assert pd.isna(line.crosses_at)
                continue
            n_crossings += 1
            assert abs(line.crosses_at - line.value) <= np.abs(crossed - line.value).min()
            (there,) = predict(moved(row, name, [line.crosses_at]))
            assert (there > 0.5) != (line.prediction > 0.5)
    assert n_crossings > 5


def test_a_tree_is_exact_on_a_spike_that_any_grid_would_miss():
    x = np.r_[np.linspace(0, 1000, 50), 300.001, 300.002, 300.003]
    data = pd.DataFrame({"x": x})
    tree = DecisionTreeRegressor().fit(data, 1.0 * (x == 300.002))
    line = gi.what_if(tree, data.iloc[0], data[:50], threshold=0.5).iloc[0]
    assert line.high == 1
    assert line.exact and line.crosses_at == 300.002  # finer than the step of 0.1


def test_levels_cross_at_the_commonest_or_the_nearest_in_order():
    def model(d):
        return d.job.astype(str).map({"fixed": 1.0, "free": 2.0, "none": 0.0})

    row = X[X.job == "none"][:1]
    line = gi.what_if(model, row, X, "job", threshold=0.5).iloc[0]
    assert [line.value, line.low_at, line.high_at, line.crosses_at] == [
        "none",
        "none",
        "free",
        "fixed",
    ]
    ordered = X.assign(job=X.job.cat.as_ordered())
    assert gi.what_if(model, row, ordered, "job", threshold=0.5).crosses_at[0] == "free"


def test_a_row_in_any_form():
    model, _ = fitted("booster")
    expected = gi.what_if(model, X.iloc[[3]], X, threshold=0.5)
    text = X.astype({"job": object}).iloc[[3]]
    for row in (X.iloc[3], text, X.iloc[3].to_dict()):
        pd.testing.assert_frame_equal(gi.what_if(model, row, X, threshold=0.5), expected)
    numbers = pl.from_pandas(X[["debt", "age"]])
    table = gi.what_if(lambda d: d["debt"] + d["age"], numbers[0], numbers.lazy())
    assert table.feature.tolist() == ["age", "debt"]
    assert "crosses_at" not in table


@pytest.mark.parametrize("name", ["age", "debt", "job"])
def test_a_missing_value(name):
    model, predict = fitted("booster")
    row = X.iloc[3].copy()
    row[name] = np.nan
    line = gi.what_if(model, row, X, name, threshold=0.5).iloc[0]
    frame = X.iloc[[3]].assign(**{name: X[name].iloc[[3]].where([False])})
    close(line.prediction, predict(frame)[0])
    assert pd.isna(line.value)
    assert line.low <= line.prediction <= line.high


def test_the_search_for_a_missing_value_starts_from_the_median():
    data = pd.DataFrame({"x": np.arange(101.0)})
    row = pd.DataFrame({"x": [np.nan]})
    line = gi.what_if(lambda d: (d.x - 45).abs().fillna(0), row, data, threshold=20).iloc[0]
    assert line.crosses_at == 66


def test_a_chosen_class_and_several_models():
    numbers = X[["debt", "income"]]
    model = LogisticRegression().fit(numbers, X.job)
    table = gi.what_if(model, X.iloc[0], X, output="free")
    close(table.prediction, model.predict_proba(numbers[:1])[0, 1])
    both = gi.what_if({"a": model, "b": model}, X.iloc[0], X)
    assert len(both.groupby(["model", "feature"])) == len(both) == 4
    assert set(both.output) == set(model.predict(numbers[:1]))
    every = gi.what_if({"a": model, "b": model}, X.iloc[0], X, output=list(model.classes_))
    assert len(every.groupby(["model", "output", "feature"])) == len(every) == 12


def test_survival_past_a_time():
    data = X.assign(time=RANDOM.exponential(np.exp(X.debt)), died=1)
    cox = smf.phreg("time ~ debt", data, status=data.died).fit()
    line = gi.what_if(cox, data.iloc[0], data, threshold=0.5, times=1).iloc[0]
    around = line.crosses_at - np.sign(line.crosses_at - line.value) * np.array([0.001, 0])
    before, there = (gi.ice(cox, data[:1], "debt", grid=[x], times=1) for x in around)
    assert (values(before) > 0.5) == (line.prediction > 0.5) != (values(there) > 0.5)


def test_dates():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=999)})
    table = gi.what_if(lambda d: 1.0 * (d.day > "2021-02-03"), data[:1], data, threshold=0.5)
    assert table.crosses_at[0] == pd.Timestamp("2021-02-04")


def test_fading_suggests_only_realistic_values():
    u = np.linspace(0, 10, 2000)
    data = pd.DataFrame({"u": u, "twin": u + RANDOM.normal(0, 0.3, 2000)})
    row, settings = pd.Series({"u": 2.0, "twin": 2.0}), {"features": "u", "fade": True}
    far, near = (gi.what_if(lambda d: d.u, row, data, threshold=t, **settings) for t in (8, 2.2))
    assert pd.isna(far.crosses_at[0]) and far.high[0] < 4
    assert near.crosses_at[0] == 2.201
    assert gi.what_if(lambda d: d.u, row, data, "u", threshold=8).crosses_at[0] == 8.001


def test_bad_input():
    with pytest.raises(ValueError, match="row has 2 rows"):
        gi.plot_what_if(GLM, X[:2], X)
    with pytest.raises(ValueError, match="'job' has no order"):
        gi.what_if(GLM, X[:2], X, directions={"job": "up"})
    with pytest.raises(ValueError, match="Did you mean 'debt'"):
        gi.what_if(GLM, X[:2], X, directions={"dept": "up"})
    with pytest.raises(ValueError, match="directions='left' is not known"):
        gi.what_if(GLM, X[:2], X, directions={"debt": "left"})
    with pytest.raises(ValueError, match="the limit is 10,000"):
        gi.what_if(GLM, X[:1], X, n_grid=10**9)
    with pytest.raises(ValueError, match="'debt' has fewer than two values"):
        gi.what_if(GLM, X[:1], X.assign(debt=np.nan), "debt")
    with pytest.raises(ValueError, match="No value in the data's step"):
        gi.what_if(GLM, X[:1], X, "age", limits=(20.2, 20.8))
    with pytest.raises(ValueError, match="would have 10,000,004 lines"):
        gi.what_if(GLM, X.iloc[np.zeros(2_500_001, int)], X)
    with pytest.raises(ValueError, match="threshold= must be a number"):
        gi.what_if(GLM, X[:1], X, threshold="half")
    with pytest.raises(ValueError, match="predicts NaN for the row"):
        gi.what_if(GLM, X[:1].assign(debt=np.nan), X)


def test_codes_stored_as_floats_stay_whole():
    rows = pd.DataFrame({"stage": np.arange(200) % 4 + 1.0, "debt": X.debt[:200].to_numpy()})
    tree = DecisionTreeRegressor().fit(rows, rows.stage >= 4)
    table = gi.what_if(tree, rows[:1], rows, "stage", threshold=0.5)
    assert table[["high_at", "crosses_at"]].to_numpy().tolist() == [[4, 4]]


def test_the_target_of_the_reference_names_the_axis():
    rows, target = X[["debt", "age"]], MARGIN.rename("margin")
    tree = DecisionTreeRegressor(max_depth=3).fit(rows, target)
    plain = gi.what_if(tree, rows[:1], rows)
    assert gi.what_if(tree, rows.iloc[0], rows, observed=target).equals(plain)
    drawn = Drawn(gi.plot_what_if(tree, rows[:1], rows, observed=target))
    assert "Predicted margin" in drawn.words


def test_the_nearest_value_in_the_step_that_crosses():
    data = pd.DataFrame({"x": [2, 3, 9.5]})
    tree = DecisionTreeRegressor().fit(data, [0, 1, 1])
    assert gi.what_if(tree, data[:1], data, threshold=0.5).crosses_at[0] == 3
    assert (
        "x = 2\ncrosses at 3" in Drawn(gi.plot_what_if(tree, data[:1], data, threshold=0.5)).words
    )
    terms = pd.DataFrame({"term": [12, 24, 36, 48, 60]})
    assert gi.what_if(lambda d: d.term, terms[4:], terms, threshold=27).crosses_at[0] == 24


def test_limits_bind_even_if_the_row_is_beyond_them():
    data = pd.DataFrame({"x": np.arange(11)})
    line = gi.what_if(lambda d: d.x, data[2:3], data, threshold=4, limits=(6, 8)).iloc[0]
    assert line[["crosses_at", "low_at", "low", "high_at"]].tolist() == [6, 6, 6, 8]


@pytest.mark.parametrize("n_values", [5_000, 50_000])
@pytest.mark.parametrize("kind", ["vote", "target", "linked", "polynomial", "spline", "missing"])
def test_two_values_that_cross_are_found_unless_exact_is_false(kind, n_values):
    XGBRegressor = pytest.importorskip("xgboost").XGBRegressor
    data = pd.DataFrame({"x": np.arange(n_values), "half": np.arange(n_values) // 2})
    tree, settings = DecisionTreeRegressor(), {}
    target = 1.0 * data.x.isin([3_332, 3_333])
    model = {
        "vote": VotingRegressor([("a", tree), ("b", DecisionTreeRegressor())]),
        "target": TransformedTargetRegressor(tree, func=np.log1p, inverse_func=np.expm1),
        "linked": make_pipeline(make_column_transformer(("passthrough", ["half"])), tree),
        "polynomial": make_pipeline(PolynomialFeatures(), tree),
        "spline": make_pipeline(make_column_transformer((SplineTransformer(), ["x"])), tree),
        "missing": XGBRegressor(missing=3_332, n_estimators=3, learning_rate=1, reg_lambda=0),
    }[kind].fit(data, target)
    if kind == "linked":
        settings["linked"] = {"half": lambda d: d.x // 2}
    has_crossed = model.predict(data[:1].loc[[0] * n_values].assign(x=data.x.array)) > 0.5
    line = gi.what_if(model, data[:1], data, "x", threshold=0.5, **settings).iloc[0]
    assert line.exact or kind not in ("vote", "target")
    if line.exact:
        close(line.crosses_at, has_crossed.argmax() if has_crossed.any() else np.nan)


def test_a_rare_level_among_many_is_found():
    codes = [f"c{i}" for i in range(1_500)]
    data = pd.DataFrame({"code": [*codes, *codes[:200]]})
    line = gi.what_if(lambda d: 1.0 * (d.code == "c1400"), data[:1], data, threshold=0.5).iloc[0]
    assert (line.crosses_at, line.exact) == ("c1400", True)


def test_one_hot_columns_are_one_feature():
    data = pd.get_dummies(titanic[["sex", "embarked", "pclass"]])
    model = LogisticRegression().fit(data, titanic.survived)
    man = data[titanic.sex == "male"][:1]
    line = gi.what_if(model, man, data).iloc[0]
    assert line[["feature", "value", "crosses_at", "becomes"]].tolist() == [
        "sex",
        "male",
        "female",
        1,
    ]
    close(line.high, model.predict_proba(man.assign(sex_male=False, sex_female=True))[0, 1])
    assert set(gi.rank_features(model, data).feature) == {"sex", "embarked", "pclass"}
    for frame in (data, data.assign(embarked=titanic.embarked), pl.from_pandas(data).lazy()):
        assert {"C", "Q", "S"} <= set(values(gi.pdp(model, frame, "embarked", sample=50), "value"))
    assert gi.rank_features(model, data, "sex_male").feature.tolist() == ["sex_male"]
    assert "sex" in Drawn(gi.plot_overview(model, data)).panels.feature.tolist()


def test_the_class_changes_where_predict_says():
    iris = load_iris(as_frame=True)
    model = LogisticRegression(max_iter=500).fit(iris.data, iris.target_names[iris.target])
    row = iris.data[60:61]
    table = gi.what_if(model, row, iris.data).dropna(subset="crosses_at")
    assert set(table.output) == {"versicolor"} and len(table)
    for line in table.itertuples():
        before = round(line.crosses_at - 0.1 * np.sign(line.crosses_at - line.value), 1)
        moves = pd.DataFrame({line.feature: [before, line.crosses_at]})
        assert every_move(model.predict, row, moves).tolist() == ["versicolor", line.becomes]


def test_a_lazy_reference_gives_only_the_inputs():
    def fail(_):
        raise AssertionError("an unused column was read")

    model = LogisticRegression().fit(X[["debt", "age"]], Y)
    unused = pl.col("age").map_batches(fail, pl.Int64).alias("unused")
    lazy = pl.from_pandas(X[["debt", "age"]]).lazy().with_columns(unused)
    assert gi.what_if(model, X.iloc[0], lazy).equals(gi.what_if(model, X.iloc[0], X))


def test_memory_does_not_grow_with_rows_times_points():
    data = pd.DataFrame({"x": np.arange(10_000), "z": np.arange(10_000) % 2})
    model = LogisticRegression().fit(data, data.x > 5_000)
    peak = peak_megabytes(lambda: gi.what_if(model, data[:4_000], data, "x", 0.5, n_grid=10_000))
    assert peak < 4_000 * 10_000 * 8 / 1e6 / 2
