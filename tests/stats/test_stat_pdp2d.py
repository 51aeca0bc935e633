"""What `stat_pdp2d` draws."""

from drawing import DATA, PLOT, RUG, Drawn, model
from oracles import close
from plotnine import aes, after_stat

import geom_ice as gi


def test_a_pair_as_lines():
    mapping = aes(y=after_stat("prediction"), color=after_stat("value2"))
    drawn = Drawn(
        PLOT + gi.stat_pdp2d(mapping, model=model, features=("b", "k"), geom="line", n_grid=6) + RUG
    )
    expected = (
        gi.pdp2d(model, DATA, ("b", "k"), n_grid=6).to_frame().sort_values(["value2", "value"])
    )
    close(
        [line.get_ydata() for line in drawn.axes[0].lines],
        expected.prediction.to_numpy().reshape(6, 6),
    )
    assert {"Prediction", "b", "k"} <= drawn.words
    assert set(drawn.layers[1].axis) == {"x"}
