import numpy as np
import pandas as pd
import polars as pl
import pytest
from drawing import DATA, OLS, PLOT, Drawn
from oracles import close

import geom_ice as gi

ROWS = pd.DataFrame(
    {
        "n": pd.array([4, 1, None, 2, 9], "Int64"),
        "day": pd.to_datetime(
            ["2020-03-01", "2020-01-01", "2020-02-01", None, "2020-04-01"], utc=True
        ),
        "kind": pd.Categorical(["b", "b", None, None, "a"], ["c", "b", "a"]),
        "flag": [True, False, True, True, False],
        "empty": np.nan,
        0: [[1], [2], [2], [3], [4]],
    },
    index=list("vwxyy"),
)


def test_lower_medians_and_commonest_values_in_the_same_dtypes():
    row = gi.typical(ROWS)
    assert row.dtypes.equals(ROWS.dtypes)
    assert row.drop(columns="empty").iloc[0].tolist() == [2, ROWS.day.iloc[2], "b", True, [2]]
    assert row["empty"].isna().all()


def test_groups_and_weights():
    rows = gi.typical(ROWS, by="flag", weights=[1, 1, 1, 1, 5])
    assert rows.flag.tolist() == [False, True]
    assert rows.n.tolist() == [9, 2]
    assert gi.typical(ROWS, by=ROWS.n.isna().rename("gap")).gap.tolist() == [False, True]


def test_another_library_gets_its_own_kind():
    rows = pl.DataFrame({"n": [3, 1, 2], "kind": ["a", "b", "b"]})
    assert gi.typical(rows.lazy()).equals(pl.DataFrame({"n": [2], "kind": ["b"]}))


def test_an_unknown_column():
    with pytest.raises(ValueError, match="Did you mean 'kind'"):
        gi.typical(ROWS, by="kinds")


def test_predictions_at_typical_values_with_bands():
    row, at = gi.typical(DATA), {"side": ["left", "right"]}
    layer = Drawn(PLOT + gi.stat_pdp(data=row, model=OLS, feature="b", at=at, se=True)).layers[0]
    sides = np.where(layer.group == 1, "left", "right")
    expected = OLS.get_prediction(pd.DataFrame({"b": layer.x, "g": row.g[0], "side": sides}))
    close(layer[["lower", "upper"]], expected.conf_int(), tolerance=1e-6)
    assert layer.x.nunique() == 50


@pytest.mark.parametrize("seed", range(5))
def test_many_groups_against_a_loop(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "group": random.integers(40, size=200),
            "number": np.where(random.random(200) < 0.3, np.nan, random.normal(size=200)),
            "text": random.choice(list("abc"), 200),
            "w": random.integers(1, 4, 200),
        }
    )
    table = gi.typical(data, by="group", weights="w").set_index("group")
    for group, rows in data.loc[data.index.repeat(data.w)].groupby("group"):
        close(table.number[group], rows.number.quantile(0.5, interpolation="lower"))
        assert table.text[group] == rows.text.mode()[0]


def test_an_ordered_categorical_gets_its_median_level():
    sizes = pd.Categorical(list("sssmmll"), list("sml"), ordered=True)
    row = gi.typical(pd.DataFrame({"ordered": sizes, "plain": sizes.as_unordered()}))
    assert row.iloc[0].tolist() == ["m", "s"]
