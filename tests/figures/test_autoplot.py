"""What `autoplot` draws."""

import numpy as np
import pytest
from drawing import DATA, Drawn, model
from oracles import Recorder, close, values

import geom_ice as gi


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize("by", [None, "side", ["side", "g"]])
@pytest.mark.parametrize(
    ("function", "feature"),
    [
        *[
            (f, feature)
            for f in (gi.ice, gi.pdp, gi.ale, gi.mplot)
            for feature in ("b", ["g", "k"])
        ],
        (gi.pdp2d, ("b", "g")),
    ],
)
def test_autoplot_draws_the_result_and_predicts_nothing(function, feature, by):
    recorder = Recorder(model)
    result = function(recorder, DATA, feature, by=by)
    calls, drawn = len(recorder.frames), Drawn(gi.autoplot(result))
    assert len(recorder.frames) == calls
    assert drawn.geoms[-1] == "geom_feature_rug"
    close(drawn.layers[-1].n.sum(), len(DATA) * len(feature))
    shown = np.concatenate([data.get("prediction", []) for data in drawn.layers])
    numeric = result.to_frame().query("feature != 'g'").prediction
    assert np.isin(numeric, shown).all()


def test_autoplot_of_a_pair_of_ale():
    result = gi.ale2d(model, DATA, ("b", "k"), n_bins=3)
    assert len(Drawn(gi.autoplot(result)).boxes()) == (values(result, "n") > 0).sum()
