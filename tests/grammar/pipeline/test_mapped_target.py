"""y may be mapped to a target that is not a column."""

import numpy as np
import pytest
from drawing import DATA, Drawn
from oracles import close
from plotnine import aes, ggplot
from plotnine.exceptions import PlotnineError
from sklearn.linear_model import LogisticRegression

from geom_ice import stat_mplot, stat_observed

X = DATA[["a", "b", "g"]].set_axis(np.arange(len(DATA))[::-1])
y = DATA.y.set_axis(X.index)


def total(frame):
    assert list(frame) == ["a", "b", "g"]
    return frame.a + frame.b


def by_level(values):
    return values.groupby(X.g, observed=True).mean()


@pytest.mark.parametrize(
    ("mapped", "expected"),
    [
        ("y", y),
        (y, y),
        (y.rename(None), y),
        (y.to_numpy(), y),
        ("y * a", y * X.a),
        (X.a * 2, X.a * 2),
    ],
    ids=["variable", "Series", "unnamed", "array", "expression", "named as a column"],
)
def test_the_target_is_drawn_and_the_model_never_gets_it(mapped, expected):
    plot = ggplot(X, aes(y=mapped)) + stat_mplot(model=total, feature="g") + stat_observed()
    predicted, observed = (data.sort_values("x") for data in Drawn(plot).layers)
    close(predicted.prediction, by_level(X.a + X.b))
    close(observed.prediction, by_level(expected))


def test_classes():
    side = DATA.side.to_numpy()
    fitted = LogisticRegression().fit(X[["b"]], side)
    plot = ggplot(X, aes(y=side)) + stat_mplot(model=fitted, feature="g") + stat_observed()
    close(Drawn(plot).layers[1].sort_values("x").prediction, by_level(X.a > 0))


@pytest.mark.parametrize("mapped", [DATA.y, "renumbered"], ids=["Series", "variable"])
def test_a_series_of_other_rows_is_refused(mapped):
    renumbered = DATA.y  # noqa: F841 (the mapping reads it)
    with pytest.raises(ValueError, match="index is not the data's"):
        Drawn(ggplot(X, aes(y=mapped)) + stat_observed(feature="g"))


def test_only_a_layers_own_rows_may_lack_the_target():
    Drawn(ggplot(DATA, aes(y="k")) + stat_mplot(data=X, model=total, feature="g"))
    with pytest.raises(PlotnineError, match="'k'"):
        Drawn(ggplot(X, aes(y="k")) + stat_mplot(model=total, feature="g"))
