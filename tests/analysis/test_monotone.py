import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import close, loop
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from geom_ice import check_monotone, pdp

catboost, lightgbm, xgboost = map(pytest.importorskip, ("catboost", "lightgbm", "xgboost"))
random = np.random.default_rng(0)
X = pd.DataFrame({"x": random.integers(400, size=600), "z": random.normal(size=600).round(1)})
X.index = [f"row {i}" for i in X.index]
Y = X.x / 100 - X.z + 3 * ((X.x == X.x.iloc[0]) & (X.z > -1)) + random.normal(0, 1, 600)
BOTH = {"x": "increasing", "z": "decreasing"}
BOOSTERS = {
    "scikit-learn": lambda signs: HistGradientBoostingRegressor(max_iter=4, monotonic_cst=signs),
    "lightgbm": lambda signs: lightgbm.LGBMRegressor(
        n_estimators=4, monotone_constraints=signs, verbose=-1
    ),
    "xgboost": lambda signs: xgboost.XGBRegressor(
        n_estimators=4, max_depth=3, monotone_constraints=signs
    ),
}


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("fast", [False, True], ids=["general", "shortcuts"])
@pytest.mark.parametrize("name", BOOSTERS)
def test_boosters_with_and_without_constraints(name, fast, request):
    if fast:
        request.getfixturevalue("shortcuts")
    held = check_monotone(BOOSTERS[name]((1, -1)).fit(X, Y), X, BOTH)
    assert held.violations.tolist() == [0, 0] and held.exact.all() and held.row.isna().all()

    model = BOOSTERS[name]((0, 0)).fit(X, Y)
    report = check_monotone(model, X, BOTH).set_index("feature")
    for feature, sign in {"x": 1, "z": -1}.items():
        check = report.loc[feature]
        rising = sign * loop(model.predict, X, feature, np.unique(X[feature]))
        assert check.violations == (np.diff(rising) < 0).any(axis=1).sum()
        close(check.worst, (np.maximum.accumulate(rising, axis=1) - rising).max(), 1e-5)
        if check.violations:
            ends = loop(model.predict, X.loc[[check.row]], feature, [check.start, check.end])
            close(-sign * np.diff(ends), check.worst, 1e-5)
    assert report.violations.any() and report.exact.all() and (report.rows == 600).all()


def test_a_function_is_checked_on_a_grid_of_the_whole_range():
    data = X.assign(z=X.z.mask(X.index == "row 3"))
    (report,) = check_monotone(
        lambda d: np.minimum(d.x, 790 - d.x) + d.z, data, {"x": "increasing"}
    ).itertuples()
    assert (report.rows, report.violations, report.exact, report.end) == (
        599,
        599,
        False,
        X.x.max(),
    )


def test_several_models_and_ordered_levels():
    data = pd.DataFrame({"grade": pd.Categorical(list("cab"), list("cab"), ordered=True)})
    models = {"up": lambda d: d.grade.cat.codes, "peak": lambda d: 2 * (d.grade == "a")}
    report = check_monotone(models, data, {"grade": "increasing"})
    assert report.iloc[1].tolist() == ["peak", "grade", "increasing", 3, 3, 2, 0, "a", "b", False]
    assert report.violations[0] == 0
    with pytest.raises(ValueError, match="no order"):
        check_monotone(lambda d: d.grade == "a", data.astype(str), {"grade": "increasing"})
    with pytest.raises(ValueError, match="Did you mean 'increasing'"):
        check_monotone(models, data, {"grade": "increase"})


@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_a_violation_starts_at_the_last_point_of_a_plateau(direction, sign):
    data = pd.DataFrame({"x": range(7)})
    heights = sign * np.array([0, 2, 2, 2, 1.5, 0.5, 3])
    report = check_monotone(lambda d: heights[d.x], data, {"x": direction})
    assert report[["worst", "start", "end"]].iloc[0].tolist() == [1.5, 3, 5]


@pytest.mark.parametrize(("offset", "slope"), [(1e7, 1), (1e12, 1), (0, 1e-20), (1, 1e-9)])
def test_a_fall_counts_at_any_level_and_scale(offset, slope):
    data = pd.DataFrame({"x": range(5)})
    report = check_monotone(lambda d: offset - slope * d.x, data, {"x": "increasing"})
    assert report[["violations", "start", "end"]].iloc[0].tolist() == [5, 0, 4]
    close(report.worst / slope, 4, 1e-6)


@pytest.mark.parametrize(("direction", "far"), [("increasing", 12), ("decreasing", -12)])
def test_a_far_row_does_not_hide_a_fall(direction, far):
    data = pd.DataFrame({"x": np.r_[np.linspace(-2, 2, 300), far]})
    data["y"] = np.random.default_rng(0).poisson(np.exp(data.x.clip(-2, 2) ** 2 / 2))
    fit = smf.poisson("y ~ x + I(x**2)", data[:-1]).fit(disp=False)
    (report,) = check_monotone(fit, data, {"x": direction}).itertuples()
    assert report.violations == 301
    close(report.worst, np.ptp(fit.predict(data[data.x * far < 0])), 0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_on_a_plateau_is_no_violation(dtype):
    def plateau(d):
        x = d.x.astype(dtype) / 7
        return (x.clip(upper=20) + 3 + x / 9) - x / 9

    assert check_monotone(plateau, X, {"x": "increasing"}).violations[0] == 0


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_catboost_is_checked_at_its_own_splits(in_pipeline):
    x = np.linspace(0, 1, 1000)
    data = pd.DataFrame({"g": np.resize(["p", "q"], 1000), "z": x[::-1] % 0.1, "x": x})
    y = x - 5 * ((x > 0.5) & (x < 0.504))
    options = {"verbose": False, "allow_writing_files": False, "border_count": 1000}
    if in_pipeline:
        steps = make_column_transformer((StandardScaler(), ["z", "x"]))
        model = make_pipeline(steps, catboost.CatBoostRegressor(30, **options)).fit(data, y)
    else:
        model = catboost.CatBoostRegressor(30, cat_features=["g"], **options).fit(data, y)
    rows = data[:2]
    assert check_monotone(model, rows, {"x": "increasing"}, reference=data).exact.all()

    steps = pdp(model, rows, "x", spacing="splits", quantiles=(0, 1), reference=data).to_frame()
    fine = np.linspace(0, 1, 20_001)
    expected = model.predict(rows.iloc[np.tile([0, 1], len(fine))].assign(x=fine.repeat(2)))
    drawn = np.interp(fine, steps.value, steps.prediction)
    np.testing.assert_allclose(drawn, expected.reshape(-1, 2).mean(axis=1), atol=1e-9)
