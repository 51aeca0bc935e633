"""What `geom_pdp_bar` draws."""

import numpy as np
import plotnine as p9
import pytest
from drawing import BY_LEVEL, DATA, Drawn, model
from oracles import close
from plotnine import aes, ggplot
from policies import GLM, POLICIES

import geom_ice as gi


@pytest.mark.parametrize(("scale", "one"), [(p9.scale_y_continuous(), 1), (p9.scale_y_log10(), 0)])
def test_a_ratios_bars_stand_at_one(scale, one):
    layer = gi.geom_pdp_bar(model=GLM, feature="area", center="B", ratio=True, per="years")
    drawn = Drawn(ggplot(POLICIES) + layer + scale)
    assert np.isclose(drawn.boxes()[:, [1, 3]], one).any(axis=1).all()
    assert drawn.boxes()[0, 3] > one


def test_bars_start_from_zero_and_dodge():
    boxes = Drawn(
        ggplot(DATA, aes(fill="side")) + gi.geom_pdp_bar(model=model, feature="g")
    ).boxes()
    boxes = boxes[boxes[:, 0].argsort()]
    means = [BY_LEVEL[DATA.side == side].mean(axis=0) for side in ("left", "right")]
    close(boxes[:, 3], np.transpose(means).ravel())
    close(boxes[:, 1], 0)
    assert (boxes[1:, 0] >= boxes[:-1, 2] - 1e-9).all()
