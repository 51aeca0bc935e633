"""No setting is accepted and ignored."""

import gc
import weakref

import joblib
import pytest
from drawing import DATA, Drawn, model
from plotnine import ggplot
from sklearn.tree import DecisionTreeRegressor

import geom_ice as gi

TREE = DecisionTreeRegressor(max_depth=3).fit(DATA[["a", "b"]], DATA.y)
WITHOUT_EFFECT = [
    ("pdp", "b", {"smooth": 0.3}, "smooth= needs derivative=True"),
    ("pdp", "b", {"level": 0.9}, "level= needs se=True"),
    ("pdp", "b", {"order": "effect"}, "'b' has no levels"),
    ("pdp", ["b", "g"], {"order": {"b": "effect"}}, "'b' has no levels"),
    ("ale", "g", {"n_bins": 4}, "'g' has levels, which n_bins="),
    ("mplot", ["b", "g"], {"n_bins": {"g": 4}}, "'g' has levels, which n_bins="),
]


@pytest.mark.parametrize(("name", "feature", "settings", "message"), WITHOUT_EFFECT)
def test_a_setting_without_effect_is_refused(name, feature, settings, message):
    with pytest.raises(ValueError, match=message):
        getattr(gi, name)(model, DATA, feature, **settings)
    layer = getattr(gi, f"stat_{name}")(model=model, feature=feature, **settings)
    with pytest.raises(ValueError, match=message):
        Drawn(ggplot(DATA) + layer)


def test_a_setting_may_apply_to_only_some_features():
    frame = gi.ale(model, DATA, ["b", "g"], n_bins=4, order="count").to_frame()
    assert frame.feature.value_counts().to_dict() == {"b": 5, "g": 3}


def test_a_setting_may_apply_only_to_a_layer_that_inherits_it():
    plot = ggplot(DATA) + gi.stat_mplot(model=model, feature="b", observed="y", level=0.8)
    assert "80% confidence intervals." in Drawn(plot + gi.stat_observed(se=True)).words


def test_a_figure_that_chooses_its_features_takes_settings_for_the_others():
    drawn = Drawn(gi.plot_overview(model, DATA[["a", "b", "k", "g"]], top=1, order="count"))
    assert len(drawn.axes) == 1


def test_arguments_that_another_makes_pointless():
    with pytest.raises(ValueError, match="Leave out n_grid="):
        gi.check_monotone(TREE, DATA, {"a": "increasing"}, n_grid=20)
    with pytest.raises(ValueError, match="top= chooses the features"):
        gi.plot_marginal(model, DATA, ["a"], top=3, observed="y")


def test_a_later_layer_has_its_own_workers():
    counts = []

    class Counting(joblib.parallel.ThreadingBackend):
        def configure(self, n_jobs=1, **options):
            counts.append(n_jobs)
            return super().configure(n_jobs, **options)

    plot = ggplot(DATA) + gi.stat_ice(model=model, feature="b", n_jobs=1) + gi.stat_pdp(n_jobs=2)
    with joblib.parallel_config(backend=Counting()):
        Drawn(plot)
    assert counts == [2]


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: gi.pdp(model, DATA, "a", at={"b": lambda d: d.a}), "use linked="),
        (lambda: gi.pdp(model, DATA, "a", linked={"b": 3}), "'b' has 3"),
        (lambda: gi.pdp(model, DATA, features=["a", "b"]), "takes feature=, not features="),
        (lambda: gi.pdp2d(model, DATA, feature=("a", "b")), "takes features=, not feature="),
        (lambda: gi.pdp(model, DATA, [("a", "b")]), "pdp2d"),
        (lambda: gi.mplot(model, DATA, "a", y="y"), "Use observed="),
        (lambda: gi.pdp(model, DATA, "a").plot(), "autoplot"),
        (lambda: gi.explain(model, DATA[["a", "b"]], DATA.y), "plot_overview"),
    ],
)
def test_a_misplaced_argument_names_the_call_that_works(call, advice):
    with pytest.raises((ValueError, TypeError, AttributeError), match=advice):
        call()


@pytest.mark.parametrize("function", [gi.pdp, gi.mplot, gi.ale])
def test_the_data_is_freed_without_the_garbage_collector(function):
    data = DATA.copy()
    is_alive = weakref.ref(data)
    gc.disable()
    try:
        function(model, data, "a")
        del data
        assert is_alive() is None
    finally:
        gc.enable()
