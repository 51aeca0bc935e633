import itertools

import numpy as np
import pandas as pd
import pytest
from drawing import DATA, KINDS, Drawn, faults_of
from oracles import close

import geom_ice as gi

ROWS = DATA[["k", "a", "b", "g"]]
ROW = ROWS.iloc[0]


def model(d):
    return 3 * d.a.fillna(-1) + d.b / 100 + 5 * (d.g != ROW.g) + d.k / 1000


def test_the_curves_dots_threshold_and_crossings_are_those_of_the_table():
    threshold = model(ROWS[:1])[0] + 2
    plot = gi.plot_what_if(model, ROW, ROWS, top=3, threshold=threshold)
    table, drawn = gi.what_if(model, ROW, ROWS, threshold=threshold), Drawn(plot)
    assert drawn.panels.feature.tolist() == table.feature[:3].tolist() == ["a", "g", "b"]
    assert len({ax.get_ylim() for ax in drawn.axes}) == 1
    layers = dict(zip(drawn.geoms, drawn.layers, strict=True))
    dots = pd.concat(
        data
        for geom, data in zip(drawn.geoms, drawn.layers, strict=True)
        if geom == "geom_ice_point"
    )
    close(dots.y, [table.prediction[0]] * 3)
    close(layers["geom_hline"].yintercept, threshold)
    diamonds = layers["geom_point"].sort_values("PANEL")
    crossing = np.ceil(1000 * (ROW.a + 2 / 3)) / 1000
    close(diamonds.x.iloc[0], crossing)
    close(diamonds.y, [model(ROWS[:1].assign(a=crossing))[0], threshold + 3])
    assert drawn.ticks(1)[int(diamonds.x.iloc[1]) - 1] == table.crosses_at[1]
    assert f"g = {ROW.g}\ncrosses at {table.crosses_at[1]}" in drawn.words
    assert faults_of(plot) == []


def test_a_missing_value_has_its_dot():
    drawn = Drawn(gi.plot_what_if(model, ROWS[:1].assign(a=np.nan), ROWS, "a"))
    assert "a is missing" in drawn.words
    assert drawn.ticks()[-1] == "missing"
    assert len(drawn.layers[drawn.geoms.index("geom_ice_point")]) == 1


@pytest.mark.parametrize("settings", [{}, {"fade": True, "threshold": 0.33}])
def test_several_classes(settings):
    drawn = Drawn(gi.plot_what_if(KINDS, ROW, ROWS, output=list("pqr"), **settings))
    assert drawn.layers[0].color.nunique() == 3
    own = Drawn(gi.plot_what_if(KINDS, ROW, ROWS, **settings))
    dots = own.layers[own.geoms.index("geom_ice_point")]
    close(dots.y, KINDS.predict_proba(ROWS[["a", "b"]][:1]).max())


def test_each_model_has_its_dot_and_its_crossing():
    data = pd.DataFrame({"x": np.arange(11)})
    models = {"slow": lambda d: d.x, "fast": lambda d: 2 * d.x}
    drawn = Drawn(gi.plot_what_if(models, data[1:2], data, threshold=6.5))
    dots, diamonds = (drawn.layers[drawn.geoms.index(n)] for n in ("geom_ice_point", "geom_point"))
    assert dots.y.tolist() == [1, 2] and dots.color.nunique() == 2
    assert diamonds[["x", "y"]].to_numpy().tolist() == [[7, 7], [4, 8]]
    assert "x = 1\nslow crosses at 7\nfast crosses at 4" in drawn.words


KINDS_OF_FEATURE = pd.DataFrame(
    {
        "number": np.linspace(0, 1, 60),
        "count": np.arange(60),
        "date": pd.date_range("2020-01-01", periods=60),
        "duration": pd.to_timedelta(np.arange(60), unit="D"),
        "flag": np.arange(60) >= 30,
        "binary": np.arange(60) // 30,
        "coded": pd.Categorical(10 * (np.arange(60) // 20)),
        "text": np.repeat(["a", "b", "c"], 20),
    }
)


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize(
    "names",
    [*([name] for name in KINDS_OF_FEATURE), *itertools.pairwise(KINDS_OF_FEATURE)],
    ids="-".join,
)
def test_a_diamond_lies_on_the_curve_for_any_kinds_of_feature(names):
    rows = KINDS_OF_FEATURE[list(names)]

    def predict(d):
        return 1.0 * (d.astype(object) >= rows.astype(object).iloc[40]).any(axis=1)

    drawn = Drawn(gi.plot_what_if(predict, rows[:1], rows, list(names), threshold=0.5))
    curves = pd.concat(drawn.layers[: drawn.geoms.index("geom_hline")])
    diamonds = drawn.layers[drawn.geoms.index("geom_point")]
    assert len(diamonds) == len(names)
    for diamond in diamonds.itertuples():
        above = curves[(curves.PANEL == diamond.PANEL) & (curves.y == 1)]
        close(diamond.x, above.x.min())


def test_a_missing_value_that_has_nowhere_to_go():
    data = pd.DataFrame({"x": [np.nan, *range(20)], "z": np.arange(21.0)})
    only = {"limits": {"x": (1, 3)}, "directions": {"x": "up"}}
    plot = gi.plot_what_if(lambda d: d.x.fillna(0) + d.z, data[:1], data, threshold=2, **only)
    assert "x is missing (up only)\nno crossing" in Drawn(plot).words
