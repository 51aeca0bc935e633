import numpy as np
import pandas as pd
import pytest
from oracles import close

import geom_ice as gi

ROWS = pd.DataFrame({"x": [0.0, 1] * 3, "slope": [1, 1, -4, 1, 3, 1]}, index=list("abcdef"))
ROWS["level"] = [0, 900, 0, 0, 0, 0]  # being high is not being unusual


def model(d):
    return d.level + d.slope * d.x


def test_distances_of_centered_curves_by_label():
    odd = gi.unusual_curves(gi.ice(model, ROWS, "x"), n=2)
    # Two points, half a unit either side of the middle.
    close(odd, np.abs(ROWS.slope[["c", "e"]] - ROWS.slope.mean()) / 2)
    assert odd.index.tolist() == ["c", "e"]


def test_weights_move_the_mean_and_a_sample_keeps_its_labels():
    weighted = gi.ice(model, ROWS, "x", weights=[0, 0, 1, 0, 0, 0])
    assert gi.unusual_curves(weighted, 9).index[[0, -1]].tolist() == ["e", "c"]
    sampled = gi.ice(model, ROWS, "x", sample=3)
    assert set(gi.unusual_curves(sampled).index) == set(sampled.to_frame().row)


def test_it_takes_only_curves():
    with pytest.raises(TypeError, match="result of ice"):
        gi.unusual_curves(gi.pdp(model, ROWS, "x"))
