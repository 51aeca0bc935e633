"""What `stat_ice` draws."""

import numpy as np
import polars as pl
import pytest
from drawing import DATA, KINDS, OLS, Drawn, model
from oracles import close, loop
from plotnine import aes, after_stat, ggplot
from sklearn.linear_model import LogisticRegression

import geom_ice as gi
from geom_ice import stat_ice


@pytest.mark.parametrize("data", [DATA[7:8], lambda d: d[7:8], pl.from_pandas(DATA[7:8])])
def test_one_row_highlighted_on_the_plots_grid(data):
    drawn = Drawn(
        ggplot(DATA) + stat_ice(model=model, feature="b") + stat_ice(data=data, color="red")
    )
    ((x, y),) = drawn.lines(1).swapaxes(1, 2)
    close(x, np.union1d(drawn.lines(0)[0, :, 0], DATA.b[7]))
    close(y, loop(model, DATA[7:8], "b", x)[0])


def test_a_curve_steps_between_named_classes():
    grid = np.linspace(-9, 9, 7)
    layer = gi.stat_ice(aes(y=after_stat("predicted_class")), model=KINDS, feature="a", grid=grid)
    drawn = Drawn(ggplot(DATA[:30]) + layer + gi.geom_feature_rug())
    expected = [KINDS.predict(DATA[:30][["a", "b"]].assign(a=value)) for value in grid]
    curves = drawn.layers[0].sort_values(["row", "value"])
    names = [label.get_text() for label in drawn.axes[0].get_yticklabels()]
    assert [names[int(y) - 1] for y in curves.y] == np.ravel(expected, order="F").tolist()
    assert len(drawn.axes) == 1


@pytest.mark.parametrize("response", [None, "class"])
def test_a_curve_is_colored_by_its_decision(response):
    fitted = LogisticRegression().fit(DATA[["a"]], DATA.side)
    mapping = aes(color=after_stat("predicted_class"))
    layer = gi.stat_ice(model=fitted, feature="a", response=response)
    drawn = Drawn(ggplot(DATA, mapping) + layer + gi.geom_ice_point())
    for marks in drawn.layers:
        assert ((marks.predicted_class == "right") == (marks.prediction > 0.5)).all()
        assert marks.groupby("predicted_class", observed=True).color.nunique().tolist() == [1, 1]
    assert {"left", "right", "Predicted\nclass"} <= drawn.words


def test_predicted_class_needs_a_classifier_and_rows():
    mapping = aes(color=after_stat("predicted_class"))
    with pytest.raises(ValueError, match="response"):
        Drawn(ggplot(DATA, mapping) + gi.stat_ice(model=OLS, feature="b"))
    with pytest.raises(ValueError, match="for each row"):
        Drawn(ggplot(DATA, mapping) + gi.stat_pdp(model=KINDS, feature="b"))
