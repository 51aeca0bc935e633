"""Every wrong setting gets our own message, and the advice in a message works."""

import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import DATA, Drawn
from oracles import values
from plotnine import ggplot
from sklearn.linear_model import LinearRegression

import geom_ice as gi
from geom_ice.settings.keywords import SETTINGS

LINE = LinearRegression().fit(DATA[["a", "b"]], DATA.y)
WRONG = [
    *("nonsense", "1M", -1, 0, 1e3, 2.5, np.nan, np.inf, True, object(), len),
    *([], [[1, 2]], ["a", None], (1, "z"), {}, {"a": []}, {"a": {"a": 1}}, {1, 2}),
    *(DATA.y, DATA.y > 0, DATA, np.eye(2), pd.Timestamp("2020-01-01")),
]


def is_ours(error):
    """Whether it comes from a `raise` of the package, rather than from inside a library."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return Path(gi.__file__).parent in Path(last.filename).parents and last.line.startswith("raise")


def foreign_errors(call):
    errors = []
    for value in WRONG:
        try:
            call(value)
        except Exception as error:
            if not (is_ours(error) and isinstance(error, ValueError | TypeError)):
                errors.append(f"{str(value)[:20]}: {error!r}")
    return errors


@pytest.mark.sweep(quick=12)
@pytest.mark.parametrize("name", ["feature", *sorted(SETTINGS.keys() - {"n_jobs"})])
def test_any_value_works_or_gets_our_own_message(name):
    statistic = gi.ale if name in ("n_bins", "add_mean") else gi.pdp
    assert (
        foreign_errors(lambda value: statistic(LINE, DATA, **{"feature": "a", name: value})) == []
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda value: gi.pdp(value, DATA, "a"),
        lambda value: gi.pdp(LINE, value, "a"),
        lambda value: gi.pdp2d(LINE, DATA, value),
        lambda value: gi.h_statistic(LINE, DATA, value),
        lambda value: gi.rank_features(LINE, DATA, value),
        lambda value: gi.plot_overview(LINE, DATA, value),
        lambda value: gi.cluster_curves(gi.ice(LINE, DATA, "a"), value),
        lambda value: gi.find_regions(gi.ice(LINE, DATA, "a"), max_depth=value),
        lambda value: gi.bootstrap(LINE, DATA[["a"]], DATA.y, value),
        lambda value: gi.stat_ice(max_curves=value, n_jobs=value),
        lambda value: gi.geom_ice_ribbon(widths=value),
        lambda value: gi.stat_pdp(geom=value),
    ],
)
def test_other_arguments(call):
    assert foreign_errors(call) == []


def test_errors_of_other_libraries_are_forestalled():
    with pytest.raises(ValueError, match="sample_weight must have one value for each row"):
        gi.bootstrap(LINE, DATA[["a"]], DATA.y, sample_weight=np.ones(99))
    with pytest.raises(ValueError, match="fitted with a penalty"):
        gi.pdp(smf.ols("y ~ a", DATA).fit_regularized(alpha=0.1), DATA, "a", se=True)
    with pytest.raises(ValueError, match="several levels of column names"):
        gi.pdp(LINE, pd.concat({"x": DATA}, axis=1), "a")


def total(d):
    return d.iloc[:, 0].astype(float) if d.dtypes.iloc[0].kind in "iuf" else d.index * 0.0


TOWNS = pd.DataFrame({"town": [f"t{i}" for i in range(1500)], "x": range(1500)})
SMALL = pd.DataFrame({"k": np.arange(9, dtype="int8")})
DAYS = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=99)})
ON_ARRAY = LinearRegression().fit(DATA[["a", "b"]].to_numpy(), DATA.y)
EXPOSED = smf.glm("k ~ a", DATA, family=sm.families.Poisson(), exposure=DATA.b).fit()
SPLINE = smf.ols("y ~ bs(a, df=4)", DATA[DATA.a.abs() < 1]).fit()
ADVICE = [
    ({"model": ON_ARRAY}, "columns=", {"columns": ["a", "b"]}),
    ({"model": LINE.predict}, "columns=", {"columns": ["a", "b"]}),
    ({"model": EXPOSED}, "Pass exposure=", {"exposure": 1}),
    ({"model": SPLINE}, "limits=", {"limits": (-0.5, 0.5)}),
    ({"data": DATA[:1]}, "reference=", {"reference": DATA}),
    ({"data": DATA[:1]}, r"grid=\[", {"grid": [1, 2]}),
    (
        {"se": True},
        r"bootstrap\(model, X, y\)",
        {"model": gi.bootstrap(LINE, DATA[["a", "b"]], DATA.y, 10)},
    ),
    ({"feature": "k"}, "linked=", {"linked": {"b": lambda d: d.k}}),
    ({"grid": [np.nan], "model": lambda d: d.b}, "missing=True", {"grid": [0], "missing": True}),
    ({"feature": ["a", "b"], "grid": [1]}, r"\{'a': \[...\]\}", {"grid": {"a": [1]}}),
    ({"data": DATA[:9], "fade": True}, "reference=", {"reference": DATA}),
    (
        {"model": total, "data": TOWNS, "feature": ["town", "x"]},
        r"grid=\{'town': \[...\]\}",
        {"grid": {"town": ["t1", "t2"]}},
    ),
    (
        {"model": total, "data": SMALL, "feature": "k", "limits": (0, 300), "step": 100},
        r"astype\(float\)",
        {"data": SMALL.astype(float)},
    ),
    ({"model": total, "data": DAYS, "feature": "day", "step": "1M"}, '"30D"', {"step": "30D"}),
    ({"model": total, "feature": "g", "step": 2}, r"grid=\[", {"step": None, "grid": ["p", "q"]}),
    (
        {"model": total, "feature": "g", "derivative": True},
        "center=True",
        {"derivative": False, "center": True},
    ),
]


@pytest.mark.parametrize(("wrong", "advice", "followed"), ADVICE)
def test_advice_works_when_followed(wrong, advice, followed):
    call = {"model": LINE, "data": DATA, "feature": "a"} | wrong
    with pytest.raises(ValueError, match=advice):
        gi.pdp(**call)
    assert np.isfinite(values(gi.pdp(**call | followed))).all()


def test_the_advice_on_missing_in_ale_works_in_a_layer():
    plot = ggplot(DATA) + gi.stat_pdp(model=lambda d: d.a.fillna(0), feature="a", missing=True)
    with pytest.raises(ValueError, match="Pass missing=False"):
        Drawn(plot + gi.stat_ale())
    assert len(Drawn(plot + gi.stat_ale(missing=False)).layers[1]) == 21
