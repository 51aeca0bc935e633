import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, Drawn, model
from oracles import Recorder, close, values
from plotnine import ggplot
from sklearn.linear_model import LogisticRegression

import geom_ice as gi
from geom_ice.settings.docs import sections_of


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


@pytest.mark.parametrize("top", [1, 4])
def test_overview(top):
    data = DATA[["a", "b", "k", "g"]]
    drawn = Drawn(gi.plot_overview(model, data, top))
    ranked = gi.rank_features(model, data).feature.tolist()
    assert drawn.panels.feature.tolist() == ranked[:top]
    assert len({ax.get_ylim() for ax in drawn.axes}) == 1
    close(drawn.lines(0)[0, :, 1], values(gi.pdp(model, data, ranked[0])))


def test_overview_cuts_many_levels_and_says_so():
    data = pd.DataFrame({"town": [f"t{i}" for i in range(30) for _ in range(i + 1)]})
    drawn = Drawn(gi.plot_overview(lambda d: d.town.str.len(), data))
    assert drawn.ticks() == [f"t{i}" for i in range(18, 30)]
    assert "town (12 of 30 levels)" in drawn.words


@pytest.mark.parametrize("name", [name for name in gi.__all__ if name.islower()])
def test_help_describes_every_parameter(name):
    public = getattr(gi, name)
    described = {
        word.strip(",")
        for line in inspect.getdoc(public).splitlines()
        if line[:1].strip()
        for word in line.split()
    }
    parameters = inspect.signature(public).parameters.values()
    assert {p.name for p in parameters if p.kind != p.VAR_KEYWORD} <= described
    assert ".show()" in public.__doc__ and "{setup}" not in public.__doc__


@pytest.mark.parametrize("name", [name for name in gi.__all__ if name[:5] in ("stat_", "geom_")])
def test_help_of_a_layer_has_types_aesthetics_and_variables(name):
    layer = getattr(gi, name)
    sections = sections_of(layer)
    assert {"Parameters", "Grid settings", "Looks", "Aesthetics", "Computed variables"} < set(
        sections
    )
    assert set(getattr(layer, "DEFAULT_AES", ())) <= set(sections["Aesthetics"].splitlines())
    *parameters, _ = inspect.signature(layer).parameters.values()
    for own in parameters:
        assert f"\n{own.name} : {own.annotation}, default {own.default!r}\n" in layer.__doc__
        assert "Any" not in own.annotation
    layer(**{own.name: own.default for own in parameters})  # each is taken, with that default


def test_help_lists_only_what_applies():
    def listed(layer):
        return inspect.signature(layer).parameters

    assert "n_bins" in listed(gi.stat_ale) and "n_grid" not in listed(gi.stat_ale)
    assert not {"model", "center"} & set(listed(gi.stat_observed))
    assert not {"max_curves", "fade"} & set(listed(gi.geom_ice_ribbon))
    assert listed(gi.geom_ice_centered)["center"].default is True
    with pytest.raises(ValueError, match="cannot fade"):
        Drawn(ggplot(DATA) + gi.geom_ice_ribbon(model=model, feature="a", fade=True))


def test_overview_of_more_levels_than_a_grid_may_have_and_pickled():
    towns = [f"t{i}" for i in range(1500)] + [f"t{i}" for i in range(12)]
    plot = gi.plot_overview(length_of_town, pd.DataFrame({"town": towns}))
    drawn = Drawn(pickle.loads(pickle.dumps(plot)))
    assert set(drawn.ticks()) == {f"t{i}" for i in range(12)}
    assert "town (12 of 1,500 levels)" in drawn.words


def length_of_town(d):
    return d.town.str.len()


def test_observed_means_are_of_the_rows_that_have_predictions():
    def partial_model(d):
        return model(d).where(d.b < 3)

    drawn = Drawn(gi.plot_marginal(partial_model, DATA, ["g"], observed="y"))
    observed = drawn.layers[drawn.geoms.index("geom_pdp_point")].sort_values("x")
    close(observed.y, DATA[DATA.b < 3].groupby("g", observed=True).y.mean())


def test_a_picked_row_keeps_its_line_across_levels():
    layer = gi.stat_ice(data=DATA[:1], model=model, feature="g")
    drawn = Drawn(ggplot(DATA) + layer + gi.geom_ice_point(data=DATA[:1]))
    assert drawn.geoms == ["geom_ice", "geom_ice_point"]
    assert not any("Violins" in words for words in drawn.words)


def test_the_matrix_keeps_the_order_of_its_models():
    drawn = Drawn(gi.plot_interactions({"z": model, "a": model}, DATA, top=2, sample=30))
    assert drawn.panels["model"].tolist() == ["z", "a"]


def test_a_target_with_other_classes_lends_no_name():
    data = DATA.assign(high=(DATA.y > 1).astype(int))
    logit = smf.logit("high ~ a", data).fit(disp=False)
    words = LogisticRegression().fit(data[["a"]], np.where(data.high, "yes", "no"))
    drawn = Drawn(ggplot(data) + gi.stat_pdp(model={"one": logit, "two": words}, feature="a"))
    assert "P(high = 1) / P(class = yes)" in drawn.words


def test_a_ribbon_over_stored_curves_that_fade():
    drawn = Drawn(gi.autoplot(gi.ice(model, DATA, "a", fade=True)) + gi.geom_ice_ribbon())
    assert set(drawn.layers[-1].coverage) == {0.5, 0.9}


def test_the_example_data_are_whole():
    assert gi.data.titanic.shape == (1309, 8)
