"""One walk through the trees for all features gives a plain loop's numbers, with no fallback."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from oracles import close, loop, peak_megabytes
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from xgboost import XGBClassifier

import geom_ice as gi
from geom_ice.engine.shortcuts import sweep

NUMBERS = ["gappy", "count", "smooth", "unused"]
DUMMIES = ["side_n", "side_s"]


def frame(random):
    n = int(random.integers(65, 300))
    side = random.choice(list("nse"), n)
    data = pd.DataFrame(
        {
            "gappy": np.where(random.random(n) < 0.2, np.nan, random.normal(size=n)),
            "count": random.poisson(3, n),
            "smooth": random.uniform(size=n),
            "unused": np.arange(n) % 2 * 1e-9,
            "town": pd.Categorical(random.choice([*"abcdefghijkl", None], n)),
            "side_n": 1 * (side == "n"),
            "side_s": 1 * (side == "s"),
        }
    )
    signal = data.gappy.fillna(2) * (data.town.cat.codes % 3 - 1) + data["count"] * data.smooth
    return data, signal + 2 * data.side_n - data.side_s + random.normal(0, 0.3, n)


def classifier(kind, random):
    depth = int(random.integers(1, 9))
    if kind == "forest":
        falling = make_pipeline(SimpleImputer(add_indicator=True), FunctionTransformer(np.negative))
        steps = (OneHotEncoder(), ["town"]), (falling, ["gappy"])
        prepare = make_column_transformer(*steps, remainder="passthrough")
        return make_pipeline(prepare, ExtraTreesClassifier(5, random_state=0))
    if kind == "histogram":
        return HistGradientBoostingClassifier(max_iter=6, max_depth=depth, min_samples_leaf=2)
    if kind == "XGBoost":
        return XGBClassifier(n_estimators=6, max_depth=depth, enable_categorical=True)
    small = {"min_child_samples": 2, "min_data_per_group": 2, "cat_smooth": 0}
    return LGBMClassifier(n_estimators=6, max_depth=depth, verbose=-1, **small)


@pytest.fixture
def walks(shortcuts, monkeypatch):
    """The jobs of each walk."""
    record, walk_jobs = [], sweep.Walker._walk
    monkeypatch.setattr(
        sweep.Walker, "_walk", lambda self, jobs: record.append(jobs) or walk_jobs(self, jobs)
    )
    return record


@pytest.mark.sweep(quick=4)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["forest", "histogram", "XGBoost", "LightGBM"])
def test_all_features_against_a_loop(kind, seed, walks):
    random = np.random.default_rng(seed)
    data, signal = frame(random)
    classes = pd.qcut(signal, random.integers(2, 5), labels=False)
    model = classifier(kind, random).fit(data, classes)
    settings = {"dummies": {"side": DUMMIES}, "missing": {"gappy": True}, "n_grid": 9}
    outputs = list(model.classes_)
    result = gi.ice(model, data, [*NUMBERS, "town", "side"], output=outputs, **settings)
    assert (result.diagnostics.path, walks) == ("tree sweep", [range(6)])
    for effect in result.effects[:-1]:
        expected = loop(model.predict_proba, data, effect.features[0].name, effect.axes[0])
        close(effect.prediction, expected, 1e-5)
    sides = [data.assign(side_n=n, side_s=s) for n, s in [(0, 0), (1, 0), (0, 1)]]
    close(result.effects[-1].prediction, np.stack([*map(model.predict_proba, sides)], 1), 1e-5)


def test_offsets_cells_and_walks_that_do_not_fit_at_once(walks, monkeypatch):
    data, signal = frame(np.random.default_rng(0))
    data = data.assign(
        **{f"x{i}": data.smooth.sample(frac=1, random_state=i).array for i in (1, 2, 3)}
    )
    features, offset = list(data), np.linspace(0, 1, len(data))
    model = LGBMRegressor(n_estimators=8, min_child_samples=3, verbose=-1)
    model.fit(data, signal + data.x3, init_score=offset)
    data["start"] = offset
    monkeypatch.setattr(sweep, "MAX_HELD_STEPS", 9 * 9 * len(data) // 2)
    monkeypatch.setattr(sweep, "MIN_JOBS", 2)

    def predict(d):
        return model.predict(d[features]) + d.start

    for statistic, size in [(gi.ice, {"n_grid": 9}), (gi.ale, {"n_bins": 8})]:
        walks.clear()
        result = statistic(model, data, features, offset="start", **size)
        assert len(set(walks)) > 1
        expected = statistic(predict, data, features, columns=[*features, "start"], **size)
        for ours, theirs in zip(result.effects, expected.effects, strict=True):
            if ours.features[0].name != "town":  # whose order depends on the other columns
                close(ours.prediction, theirs.prediction, 1e-8)


def test_an_overview_holds_only_the_curves_that_it_draws(monkeypatch):
    monkeypatch.setattr("geom_ice.calls.cache.MAX_SHARED_VALUES", 0)
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40_000, 2)), columns=["a", "b"])
    plot = gi.plot_overview(lambda d: d.a * d.b, data)
    gi.plot_overview(lambda d: d.a * d.b, data[:50]).draw()  # which imports all that is needed
    one_feature = len(data) * 50 * 8 / 1e6
    assert peak_megabytes(plot.draw) < 3 * one_feature  # centring takes 100 more points
