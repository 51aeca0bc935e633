"""Settings that hold a value for each row give what a column of the data gives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from drawing import Drawn
from oracles import close, simulated, values
from plotnine import aes, ggplot
from sklearn.linear_model import LinearRegression

import geom_ice as gi

DATA, Y = simulated(120)
DATA = DATA.assign(y=np.abs(Y), w=1.0 + DATA.k, years=0.5 + DATA.b).set_axis(np.arange(120)[::-1])
X = DATA[["a", "b"]]
OF_ARRAY = LinearRegression().fit(X.to_numpy(), DATA.y)  # it takes every column of the frame
NAMES = {"observed": "y", "weights": "w", "by": "g", "per": "years"}
FORMS = {
    "Series": lambda column: column,
    "array": lambda column: column.to_numpy(),
    "polars": lambda column: pl.Series(column.tolist()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("more", [{}, {"sample": 50}])
def test_a_function(form, more):
    vectors = {
        role: FORMS[form](DATA[name].astype(object).infer_objects()) for role, name in NAMES.items()
    }
    result = gi.mplot(OF_ARRAY, X, "a", se=True, **vectors, **more).to_frame()
    named = DATA.astype({"g": object})
    expected = gi.mplot(
        OF_ARRAY, named, "a", se=True, columns=["a", "b"], **NAMES, **more
    ).to_frame()
    for name in ("prediction", "observed", "upper", "weight"):
        close(result[name], expected[name])
    assert list(X) == ["a", "b"]


def test_with_set_inputs_and_a_list_of_groups():
    settings = {"at": {"b": [1, 2]}, "sample": 30, "columns": ["a", "b"]}
    result = gi.pdp(OF_ARRAY, X, "a", by=[DATA.g, DATA.k > 2], weights=DATA.w, **settings)
    named = gi.pdp(OF_ARRAY, DATA.assign(k=DATA.k > 2), "a", by=["g", "k"], weights="w", **settings)
    pd.testing.assert_frame_equal(result.to_frame(), named.to_frame())


def test_a_name_that_the_data_has_does_not_replace_the_input():
    result = gi.pdp(OF_ARRAY, X, "a", by=X.b > 1, grid=[0])
    close(
        values(result),
        [OF_ARRAY.predict(part.assign(a=0).to_numpy()).mean() for _, part in X.groupby(X.b > 1)],
    )


def test_names_in_an_index_are_still_names():
    assert gi.pdp(OF_ARRAY, DATA, "a", by=DATA.columns[2:3], columns=["a", "b"]).by == [
        DATA.columns[2]
    ]


def test_layers_and_figures():
    layers = [
        gi.stat_mplot(model=OF_ARRAY, feature="a", observed=DATA.y, per=DATA.years.to_numpy())
    ]
    drawn = Drawn(
        ggplot(X, aes(weight=DATA.w)) + layers + gi.stat_observed() + gi.geom_feature_rug()
    )
    expected = gi.observed_mean(DATA, "a", observed="y", per="years", weights="w")
    close(drawn.layers[1].y, values(expected))
    marginal = Drawn(gi.plot_marginal(OF_ARRAY, X, observed=DATA.y, weights=DATA.w))
    assert "Mean y" in marginal.words
    for figure in (gi.plot_overview, gi.plot_interactions):
        assert Drawn(figure(OF_ARRAY, X, observed=DATA.y, weights=DATA.w.to_numpy())).layers


def test_a_layer_of_other_rows_does_not_inherit_them():
    plot = ggplot(X) + gi.stat_ice(model=OF_ARRAY, feature="a", observed=DATA.y)
    assert "Predicted y" in Drawn(plot + gi.stat_ice(data=X[:1])).words


def test_autoplot_splits_the_rug_by_them():
    drawn = Drawn(gi.autoplot(gi.pdp(OF_ARRAY, X, "a", by=DATA.g)))
    assert drawn.layers[1].color.nunique() == 3


def test_a_lazy_frame():
    lazy = pl.from_pandas(X).lazy()
    settings = {"observed": DATA.y.to_numpy(), "by": DATA.g.to_numpy(), "sample": 40}
    model = LinearRegression().fit(X, DATA.y)
    results = (gi.mplot(model, rows, "a", **settings).to_frame().observed for rows in (lazy, X))
    close(*results)


def test_values_that_do_not_fit_the_rows():
    with pytest.raises(ValueError, match="observed= is a Series whose index"):
        gi.mplot(OF_ARRAY, X, "a", observed=DATA.y.sort_index())
    with pytest.raises(ValueError, match="each of the 120 rows"):
        gi.pdp(OF_ARRAY, X, "a", weights=np.ones(7))
