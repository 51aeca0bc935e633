"""The features of one call share their prepared rows, and their calls of the model."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from oracles import close, loop, simulated, values
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import geom_ice as gi
from geom_ice.engine.shortcuts.sweep import TreeSweep

DATA, Y = simulated(600)
DATA = DATA[["a", "b", "k", "g"]]
FEATURES = list(DATA)
PATHS = {"additive": Ridge, "tree sweep": DecisionTreeRegressor, "pipeline": KNeighborsRegressor}


def encoded(last):
    steps = make_column_transformer(
        (OneHotEncoder(), ["g"]), (KBinsDiscretizer(6), ["a"]), remainder="passthrough"
    )
    return make_pipeline(steps, last).fit(DATA, Y)


def assert_matches_loops(result, model, data):
    for effect in result.effects:
        expected = loop(model.predict, data, effect.features[0].name, effect.axes[0])
        close(effect.prediction[:, :, 0], expected, 1e-8)


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("path", PATHS)
def test_levels_and_bins_that_are_off_the_grid_are_cleared(path, shortcuts):
    model = encoded(PATHS[path]())
    grids = {"g": ["p", "q"], "a": [DATA.a.min(), DATA.a.max()]}
    result = gi.ice(model, DATA, FEATURES, grid=grids)
    assert result.diagnostics.path == path
    assert_matches_loops(result, model, DATA)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 600])
def test_the_calls_of_the_model_do_not_grow_with_the_features(rows, monkeypatch):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 12))).add_prefix("x")
    model = make_pipeline(KBinsDiscretizer(), Ridge()).fit(wide, wide.sum(axis=1))
    sizes, transform = [], KBinsDiscretizer.transform
    monkeypatch.setattr(
        KBinsDiscretizer, "transform", lambda self, X: sizes.append(len(X)) or transform(self, X)
    )

    def count_calls(features):
        sizes.clear()
        result = gi.ice(model, wide[:rows], features, reference=wide)
        n_calls = len(sizes)
        assert_matches_loops(result, model, wide[:rows])
        return n_calls

    assert count_calls(list(wide)) == count_calls(["x0", "x1"])


def test_ale_is_the_same_together_as_alone(shortcuts):
    model = LGBMRegressor(n_estimators=20, verbose=-1).fit(DATA, Y)
    together = gi.ale(model, DATA, FEATURES)
    assert together.diagnostics.path == "tree sweep"
    alone = [values(gi.ale(lambda d: model.predict(d), DATA, name)) for name in FEATURES]
    close(values(together), np.concatenate(alone))


def test_a_feature_whose_shortcut_is_wrong_goes_to_the_model(shortcuts, monkeypatch):
    compute = TreeSweep.compute_curves

    def wrong_for_b(path, rows):
        return (block + ("b" in path.points) for block in compute(path, rows))

    monkeypatch.setattr(TreeSweep, "compute_curves", wrong_for_b)
    model = encoded(DecisionTreeRegressor())
    result = gi.ice(model, DATA, FEATURES)
    assert "tree sweep" in result.diagnostics.path and "did not match" in result.diagnostics.reason
    assert_matches_loops(result, model, DATA)


def test_an_error_names_the_feature_that_causes_it():
    model = encoded(Ridge())
    with pytest.raises(ValueError, match="with 'b' moved over the grid"):
        gi.ice(model, DATA[:2], FEATURES, reference=DATA, missing={"b": True})


def test_jobs_may_move_the_same_column(shortcuts):
    model = encoded(DecisionTreeRegressor(max_depth=6))
    table = gi.h_statistic(model, DATA[:80])
    expected = gi.h_statistic(lambda d: model.predict(d), DATA[:80])
    key = ["feature", "feature2"]
    close(table.sort_values(key).strength, expected.sort_values(key).strength, 1e-8)


def test_only_the_features_that_a_link_reads_lose_their_shortcut(shortcuts):
    data = DATA.assign(square=DATA.a**2)
    model = LGBMRegressor(n_estimators=20, verbose=-1).fit(data, Y + data.square)
    stale, linked = data.assign(square=0.0), {"square": lambda d: d.a**2}

    def predict(d):
        return model.predict(d.assign(square=d.a**2))

    for features, path in [(["b", "k", "g"], "tree sweep"), (["a"], "general")]:
        result = gi.ice(model, stale, features, linked=linked)
        assert result.diagnostics.path == path
        for effect in result.effects:
            expected = loop(predict, stale, effect.features[0].name, effect.axes[0])
            close(effect.prediction[:, :, 0], expected, 1e-8)
    with pytest.raises(ValueError, match="for a row alone"):
        gi.ice(model, stale, "b", linked={"square": lambda d: (d.a - d.a.mean()) ** 2})
