"""Columns that move with the feature."""

import pandas as pd
import pytest
from oracles import close, grid_of, simulated, values
from sklearn.linear_model import LinearRegression

from geom_ice import ale, as_model, contrast, difference, pdp, rank_features

DATA, Y = simulated(90)


def test_linked_columns_move_with_the_feature():
    data = DATA.assign(a2=DATA.a**2)
    model = LinearRegression().fit(data[["a2", "b"]], 3 * data.a2)
    result = pdp(model, data, "a", linked={"a2": lambda d: d.a**2}, grid=[-2, 1])
    close(values(result), [12, 3])
    with pytest.raises(ValueError, match="does not take 'k'"):
        pdp(model, data, "k", linked={"a2": lambda d: d.a**2})


@pytest.mark.parametrize("statistic", [pdp, ale])
def test_dummies_include_the_dropped_level(statistic):
    coded = pd.get_dummies(DATA, drop_first=True)
    model = LinearRegression().fit(coded, 2 * coded.g_q + 5 * coded.g_p)
    result = statistic(model, coded.assign(g=DATA.g), "g", dummies=["g_q", "g_p"], center="r")
    found = pd.Series(values(result), grid_of(result).tolist())
    close(found[list("rqp")], [0, 2, 5])
    ranks = rank_features(model, coded, dummies={"g": ["g_q", "g_p"]})
    assert ranks.feature[0] == "g"


def test_a_linked_column_applies_to_the_models_that_take_it():
    data = DATA.assign(a2=DATA.a**2)
    curved = LinearRegression().fit(data[["a2", "b"]], 3 * data.a2)
    straight = LinearRegression().fit(data[["a", "b"]], 2 * data.a)
    linked = {"a2": lambda d: d.a**2}
    models = {"straight": straight, "curved": curved}
    close(values(pdp(models, data, "a", linked=linked, grid=[-2, 1])), [-4, 2, 12, 3])
    for model in ({"one": straight, "two": straight}, contrast(straight, "b", 1, 2)):
        with pytest.raises(ValueError, match="'a2' is not an input"):
            pdp(model, data, "a", linked=linked)
    with pytest.raises(ValueError, match="'a2' is not an input"):
        pdp(difference(curved, as_model(straight, linked=linked)), data, "a")


WIDE = DATA.join(pd.DataFrame(0.0, DATA.index, [f"flag{i}" for i in range(500)]))
OF_SUM = LinearRegression().fit(DATA[["b"]].assign(total=DATA.a), DATA.a)


def test_columns_that_no_function_names_are_not_carried_along():
    widths = []

    def total(d):
        column = d.a + d["flag7"]
        if isinstance(d, pd.DataFrame):
            widths.append((len(d), d.shape[1]))
        return column

    close(
        values(pdp(OF_SUM, WIDE.assign(total=0.0), "a", linked={"total": total}, grid=[1, 2])),
        [1, 2],
    )
    assert {width for n_rows, width in widths if n_rows > 2} == {4}
    assert len(widths) < 20


@pytest.mark.parametrize(
    "flags",
    [
        lambda d: d.filter(like="flag").sum(axis=1),
        lambda d: d.get("flag7", 0),
        lambda d: sum(d[name] for name in d if name == "flag7"),
        lambda d: d.eval("flag7"),
    ],
)
def test_a_function_may_read_columns_without_naming_them(flags):
    data = WIDE.assign(total=0.0, flag7=90.0 * (WIDE.index == 40))
    linked = {"total": lambda d: d.a + flags(d)}
    close(values(pdp(OF_SUM, data, "a", linked=linked, grid=[1, 2])), [2, 3])
