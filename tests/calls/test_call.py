"""Bad input is refused, with the cause and the way out."""

import numpy as np
import pandas as pd
import pytest
from oracles import simulated
from sklearn.linear_model import LinearRegression

from geom_ice import ale, ice, pdp, pdp2d

DATA, Y = simulated(40)
LINE = LinearRegression().fit(DATA[["a", "b"]], Y)


def total(d):
    return d.a + d.k


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": LinearRegression()}, "not fitted.*fit"),
        ({"model": LinearRegression}, "fitted instance"),
        ({"model": "forest"}, "cannot predict"),
        ({"model": DATA, "data": LINE}, "model comes first"),
        ({"model": LINE.predict}, "list them with columns="),
        ({"model": {}}, "model= is empty"),
        ({"model": [LINE, total]}, "pass a dict"),
        ({"model": lambda d: d.a[:1]}, "one prediction a row"),
        ({"model": lambda d: d.a * np.nan}, "NaN for every row"),
        ({"model": lambda d: d.a * np.inf}, "infinity"),
        ({"model": lambda d: d.a - d.a.mean()}, "alone.*batch"),
        ({"model": LINE, "feature": "k"}, "does not take 'k'"),
        ({"model": LINE, "data": DATA[["a"]]}, "takes 'b', which is not a column"),
        ({"model": LINE, "response": "probability"}, "no response='probability'"),
        ({"model": LINE, "offset": 1}, "cannot take offset="),
        ({"model": LINE, "output": "price"}, "not an output"),
        ({"model": LINE, "spacing": "splits"}, "needs the model's trees"),
        ({"feature": "A"}, "Did you mean 'a'"),
        ({"feature": 0}, "not a column"),
        ({"feature": "a + 1"}, "not a column"),
        ({"data": DATA[:0]}, "is empty"),
        ({"data": DATA.to_numpy()}, "must be a pandas or polars"),
        ({"data": DATA[["a", "a", "k"]]}, "more than one column named 'a'"),
        ({"data": DATA[:1]}, "grid=.*reference="),
        ({"data": DATA.assign(a=1.0)}, "grid=.*reference="),
        ({"ngrid": 5}, "Did you mean 'n_grid'"),
        ({"n_bins": 5}, "does not apply"),
        ({"spacing": "quantiles"}, "Did you mean 'quantile'"),
        ({"n_grid": 1}, "at least 2"),
        ({"n_grid": 10**9}, "limit is 10,000"),
        ({"step": 1e-12}, "limit is 10,000"),
        ({"step": -1}, "positive"),
        ({"limits": (2, 1)}, "rise"),
        ({"grid": [1], "n_grid": 3}, "only one"),
        ({"grid": [np.nan]}, "missing=True"),
        ({"feature": "k", "grid": [1.5], "categorical": True}, "not a level"),
        ({"feature": "g", "grid": ["z"]}, "not a level"),
        ({"feature": "g", "derivative": True}, "no derivative.*center=True"),
        ({"feature": ["a", "b"], "grid": [1]}, "dict by feature"),
        ({"center": "middle"}, "center= takes"),
        ({"weights": "a"}, "not negative"),
        ({"weights": len}, "name of a column"),
        ({"by": "G"}, "Did you mean 'g'"),
        ({"se": True}, "bootstrap"),
    ],
)
def test_pdp(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pdp(**{"model": total, "data": DATA, "feature": "a"} | changes)


def test_limits_of_size():
    many = pd.DataFrame({"a": np.arange(30_000.0), "k": np.arange(30_000.0)})
    with pytest.raises(ValueError, match=r"limit is 200,000,000. Use sample="):
        ice(total, many, "a", n_grid=10_000)
    with pytest.raises(ValueError, match="limit is 100,000"):
        pdp2d(total, many, ("a", "k"), n_grid=400)
    with pytest.raises(ValueError, match="limit is 1,000"):
        ale(total, many, "a", categorical=True)


def test_a_pair_needs_two_features():
    with pytest.raises(ValueError, match="two different"):
        pdp2d(total, DATA, ("a", "a"))
