"""What `scale_x_feature` draws."""

import pandas as pd
import plotnine as p9
import pytest
from drawing import PLOT, Drawn, model
from oracles import close
from plotnine import aes

import geom_ice as gi


def test_a_scale_for_one_features_panels():
    scales = gi.scale_x_feature({"b": p9.scale_x_log10()})
    layer = gi.stat_pdp(model=model, feature=["b", "k", "g"], grid={"b": [1, 10, 100]})
    drawn = Drawn(
        PLOT
        + layer
        + scales
        + p9.geom_vline(aes(xintercept="x"), pd.DataFrame({"feature": ["b", "k"], "x": 10}))
    )
    assert drawn.panels.feature.tolist() == ["b", "k", "g"]
    close(drawn.lines(0)[0, :, 0], [0, 1, 2])
    close(drawn.lines(0, panel=1)[0, :, 0], range(6))
    close(drawn.layers[-1].xintercept, [1, 10])
    close(
        Drawn(PLOT + gi.stat_pdp(model=model, feature="b", grid=[1, 10]) + scales).lines()[0, :, 0],
        [0, 1],
    )
    with pytest.raises(ValueError, match="not a feature on the x axis"):
        Drawn(PLOT + gi.stat_pdp(model=model, feature="k") + scales)
