"""Layers over a stored result give what they would from the model, or say that they cannot."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from drawing import CURVES, DATA, GRID, Drawn, model
from oracles import Recorder, close, loop, values
from plotnine import aes, facet_grid, facet_wrap, ggplot

import geom_ice as gi

RESULT = gi.ice(model, DATA, "b", grid=GRID)


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize(
    ("layer", "settings", "expected"),
    [
        (gi.stat_pdp, {}, CURVES.mean(axis=0)),
        (gi.stat_pdp, {"summary": "sd"}, CURVES.std(axis=0)),
        (gi.stat_pdp, {"summary": "median"}, np.median(CURVES, axis=0)),
        (gi.stat_pdp, {"center": 2}, (CURVES - CURVES[:, [2]]).mean(axis=0)),
        (gi.stat_pdp, {"grid": [1, 4]}, CURVES.mean(axis=0)[[1, 3]]),
        (gi.stat_pdp, {"derivative": True, "smooth": 0}, np.gradient(CURVES.mean(axis=0), GRID)),
        (gi.stat_pdp, {"mapping": aes(weight="k")}, np.average(CURVES, axis=0, weights=DATA.k)),
        (gi.geom_ice_centered, {}, (CURVES - CURVES[:, :1]).ravel()),
        (gi.geom_ice_ribbon, {"widths": 0.5}, np.median(CURVES, axis=0)),
    ],
)
def test_layers_compute_from_the_stored_curves(layer, settings, expected):
    recorder = Recorder(model)
    result = gi.ice(recorder, DATA, "b", grid=GRID)
    calls = len(recorder.frames)
    plot = ggplot() + layer(model=result, **settings)
    close(Drawn(plot).layers[-1].y, expected)
    assert len(recorder.frames) == calls


def test_the_ribbon_of_stored_curves():
    band = Drawn(gi.autoplot(RESULT) + gi.geom_ice_ribbon(widths=0.5)).layers[-1]
    close(band[["lower", "upper"]].T, np.quantile(CURVES, [0.25, 0.75], axis=0))


def test_a_results_weights_are_kept():
    drawn = Drawn(gi.autoplot(gi.ice(model, DATA, "b", grid=GRID, weights="k")))
    close(drawn.layers[1].y, np.average(CURVES, axis=0, weights=DATA.k))


@pytest.mark.parametrize("shape", [{"center": 3}, {"derivative": True}])
def test_a_results_shape_is_kept_unless_a_layer_changes_it(shape):
    result = gi.ice(model, DATA, "b", grid=GRID, **shape)
    kept = Drawn(gi.autoplot(result)).layers[1]
    close(kept.y, values(gi.pdp(model, DATA, "b", grid=GRID, **shape)))
    changed = Drawn(ggplot() + gi.stat_pdp(model=result, center=False, derivative=False))
    close(changed.layers[0].y, CURVES.mean(axis=0))


def test_rows_without_a_curve_stay_out():
    result = gi.ice(lambda d: model(d).where(d.k > 0), DATA, "b", grid=GRID)
    close(Drawn(gi.autoplot(result)).layers[1].y, CURVES[DATA.k > 0].mean(axis=0))


def test_stored_inputs_can_split_the_curves():
    drawn = Drawn(gi.autoplot(RESULT) + facet_wrap("g"))
    close(drawn.lines(1, panel=2)[0, :, 1], CURVES[DATA.g == "p"].mean(axis=0))


def test_one_feature_and_output_of_several():
    result = gi.pdp(lambda d: np.c_[model(d), -model(d)], DATA, ["b", "k"])
    (data,) = Drawn(ggplot() + gi.stat_pdp(model=result, feature="k", output=1)).layers
    close(data.y, -loop(model, DATA, "k", range(6)).mean(axis=0))


def test_stored_support_and_bands():
    faded = Drawn(gi.autoplot(gi.ice(model, DATA, "b", fade=True)) + gi.stat_pdp(fade=True))
    close(faded.layers[-1].support, values(gi.pdp(model, DATA, "b", fade=True), "support"))
    result = gi.pdp(smf.ols("y ~ b", DATA).fit(), DATA, "b", se=True, level=0.8)
    drawn = Drawn(gi.autoplot(result))
    close(drawn.layers[0].upper, values(result, "upper"))
    assert "80% confidence intervals." in drawn.words


MEANS = gi.pdp(model, DATA, "b", by="g")


@pytest.mark.parametrize(
    ("result", "layer", "message"),
    [
        (RESULT, gi.stat_pdp(feature="a"), "cannot give 'a', since it is about 'b'"),
        (RESULT, gi.stat_pdp(model=RESULT, feature="a"), "cannot give 'a'"),
        (RESULT, gi.stat_pdp(grid=[3]), "off its grid"),
        (gi.ice(model, DATA, "b", grid=GRID, center=2), gi.stat_pdp(grid=[3]), "off its grid"),
        (RESULT, gi.stat_pdp(n_grid=3), "another n_grid="),
        (RESULT, gi.stat_pdp(response="link"), "another response="),
        (RESULT, gi.stat_pdp(se=True), "another se="),
        (RESULT, gi.stat_pdp(fade=True), "cannot give fade=True"),
        (RESULT, gi.stat_ice(data=DATA[:1]), "other data="),
        (gi.ice(model, DATA, "b", center="mean"), gi.stat_ale(), "other predictions"),
        (RESULT, gi.stat_mplot(), "other predictions"),
        (RESULT, gi.geom_ice_point(), "other predictions"),
        (MEANS, gi.stat_pdp(summary="sd"), "another summary="),
        (MEANS, gi.stat_ice(), "cannot give ICE from PDP"),
        (MEANS, gi.stat_pdp(inherit_aes=False), "cannot be pooled"),
    ],
)
def test_what_a_result_cannot_give(result, layer, message):
    with pytest.raises(ValueError, match=message):
        Drawn(gi.autoplot(result) + layer)


def test_a_ribbon_over_stored_curves_that_fade():
    drawn = Drawn(gi.autoplot(gi.ice(model, DATA, "a", fade=True)) + gi.geom_ice_ribbon())
    assert set(drawn.layers[-1].coverage) == {0.5, 0.9}


def test_settings_are_compared_by_value():
    result = gi.pdp(model, DATA, "b", limits=(1, 2), n_grid={"b": 3})
    layer = gi.stat_pdp(model=result, limits=[1, 2.0], n_grid={"b": np.int64(3)})
    close(Drawn(ggplot() + layer).layers[0].y, values(result))
    with pytest.raises(ValueError, match="another limits="):
        Drawn(ggplot() + gi.stat_pdp(model=result, limits=[1, 3]))


def test_a_margin_would_pool_the_groups_of_a_summary():
    with pytest.raises(ValueError, match="cannot be pooled"):
        Drawn(gi.autoplot(MEANS) + facet_grid("g", margins=True))
    pooled = Drawn(gi.autoplot(RESULT) + facet_grid("g", margins=True))
    close(pooled.lines(1, panel=3)[0, :, 1], CURVES.mean(axis=0))
