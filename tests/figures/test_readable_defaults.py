"""Under default settings the pattern fills the panel, and each mark can be told for what it is."""

from itertools import combinations

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, MODELS, PLOT, Drawn, model
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from oracles import close
from plotnine import aes, ggplot
from plotnine.data import diamonds
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import geom_ice as gi

RANDOM = np.random.default_rng(0)
NORMAL = pd.DataFrame(RANDOM.normal(size=(3000, 2)), columns=["x", "z"])


def heavy(d):
    return np.exp(0.3 * d.x + 1.8 * d.z)


def keys(drawn):
    """The visible lines and points of each key of the legends."""
    areas = [key.findobj(Line2D) for key in drawn.figure.findobj(DrawingArea)]
    return [[line for line in lines if to_rgba(line.get_color())[3]] for lines in areas]


def test_rounding_is_no_interaction():
    plot = PLOT + gi.stat_ale2d(model=lambda d: 3 * d.a + 1000 * d.b + 50, features=("a", "b"))
    drawn = Drawn(plot)
    assert set(drawn.layers[0].prediction.dropna()) == {0}
    assert "no interaction" in drawn.text


@pytest.mark.parametrize(
    ("unit", "count", "part"),
    [("D", 350, "dayofweek"), ("h", 24 * 49 + 1, "hour"), ("min", 60 * 49 + 1, "minute")],
)
def test_a_grid_of_dates_does_not_fall_in_step_with_the_calendar(unit, count, part):
    data = pd.DataFrame({"when": pd.date_range("2020-01-06", periods=count, freq=unit)})
    result = gi.pdp(lambda d: getattr(d.when.dt, part) * 1.0, data, "when")
    assert result.to_frame().prediction.nunique() >= 6


def test_a_few_extreme_curves_do_not_set_the_axis():
    drawn = Drawn(ggplot(NORMAL) + gi.stat_ice(model=heavy, feature="x") + gi.stat_pdp())
    curves, (low, high) = drawn.layers[0], drawn.axes[0].get_ylim()
    assert np.ptp(curves.y.quantile([0.025, 0.975])) > (high - low) / 2
    assert low < drawn.layers[1].y.min() and drawn.layers[1].y.max() < high
    assert f"{curves.row[curves.y > high].nunique()} curves run off the axis" in drawn.text
    assert f"as far as {float(f'{curves.y.max():.3g}'):g}" in drawn.text


@pytest.mark.parametrize("own", [p9.coord_cartesian(), p9.scale_y_continuous(limits=(0, 5000))])
def test_the_users_axis_is_never_zoomed(own):
    drawn = Drawn(ggplot(NORMAL) + gi.stat_ice(model=heavy, feature="x") + own)
    assert drawn.axes[0].get_ylim()[1] > drawn.layers[0].y.max()
    assert "off the axis" not in drawn.text


def test_the_tails_of_violins_do_not_flatten_their_bodies():
    data = NORMAL.assign(g=list("abc") * 1000)
    layer = gi.stat_ice(model=lambda d: d.x + (d.g == "a") + 90.0 * (d.z > 1), feature="g")
    drawn = Drawn(ggplot(data) + layer)
    assert drawn.axes[0].get_ylim()[1] < 20 and "3 violins run off" in drawn.text


VISITS = pd.DataFrame({"visits": RANDOM.negative_binomial(0.8, 0.08, 4000)})
VISITS["income"] = RANDOM.lognormal(0, 1.2, 4000)
VISITS["stays"] = RANDOM.poisson(0.1 + VISITS.visits / 40)


def test_the_marginal_figure_of_skewed_features_is_calm():
    drawn = Drawn(
        gi.plot_marginal(lambda d: 0.1 + d.visits / 40 + d.income / 999, VISITS, observed="stays")
    )
    points = pd.concat(drawn.layers)
    assert points.n[points.statistic == "observed"].min() >= 30
    assert set(points.linetype.dropna()) == {"solid"}
    assert not any(ax.texts for ax in drawn.axes)


def test_the_interval_of_a_sparse_bin_does_not_set_the_axis():
    data = pd.DataFrame({"k": [0] * 500 + [1] * 500 + [2] * 500 + [3] * 4})
    data["y"] = [*(data.k[:-4] + RANDOM.normal(size=1500)), -40, 44, -30, 34]
    drawn = Drawn(ggplot(data, aes(y="y")) + gi.stat_observed(feature="k", se=True))
    assert drawn.layers[0].upper.max() > 30 > 5 > drawn.axes[0].get_ylim()[1]
    assert "1 interval runs off" in drawn.text


def test_every_key_of_two_models_shows_a_mark():
    drawn = Drawn(gi.plot_marginal(MODELS, DATA, ["a", "b"], observed="y"))
    assert set(MODELS) <= drawn.words
    assert len(keys(drawn)) >= 4 and all(keys(drawn))


@pytest.mark.parametrize("layer", [gi.stat_ice, gi.geom_pdp_bar])
def test_many_classes_on_levels_get_panels_in_the_targets_order(layer):
    data = diamonds[["cut", "color", "depth"]].sample(300, random_state=0)
    pipeline = make_pipeline(OrdinalEncoder(), DecisionTreeClassifier(max_depth=3))
    fitted = pipeline.fit(data[["color", "depth"]], data.cut)
    drawn = Drawn(ggplot(data, aes(y="cut")) + layer(model=fitted, feature="color"))
    assert list(drawn.panels.output) == list(diamonds.cut.cat.categories)


def test_the_colours_of_thin_lines_are_far_apart_and_not_near_black():
    models = {f"model {i}": (lambda d, i=i: d.a + i) for i in range(6)}
    colours = Drawn(PLOT + gi.stat_pdp(model=models, feature="a")).layers[0].color.unique()
    colours = np.array([to_rgb(colour) for colour in colours])
    assert len(colours) == 6 and colours.max(axis=1).min() > 0.45
    assert min(np.linalg.norm(one - other) for one, other in combinations(colours, 2)) > 0.25


@pytest.mark.parametrize(("n_levels", "n_shown"), [(14, 14), (24, 24), (25, 20)])
def test_levels_have_one_order_and_one_cap_in_layers_and_figures(n_levels, n_shown):
    names = [f"town {letter}" for letter in "abcdefghijklmnopqrstuvwxy"[:n_levels]]
    effects = pd.Series(np.random.default_rng(1).permutation(n_levels) * 1.0, names)
    data = pd.DataFrame({"town": np.repeat(names, np.arange(n_levels) + 3)})
    predict = lambda d: effects[d.town].to_numpy()  # noqa: E731
    in_layer, in_figure = (
        Drawn(plot).series("PDP").value.tolist()
        for plot in (
            ggplot(data) + gi.stat_pdp(model=predict, feature="town"),
            gi.plot_overview(predict, data),
        )
    )
    assert in_layer == in_figure == effects[-n_shown:].sort_values().index.tolist()


def test_a_treatment_of_zeros_and_ones_is_two_points_with_intervals():
    data = DATA.assign(treated=(DATA.a > 0).astype(int))
    fitted = smf.ols("y ~ treated + b", data).fit()
    drawn = Drawn(ggplot(data) + gi.stat_pdp(model=fitted, feature="treated", se=True))
    assert drawn.geoms == ["geom_pdp_point"] and drawn.ticks() == ["0", "1"]
    close(np.diff(drawn.layers[0].y), [fitted.params["treated"]])
    assert (drawn.layers[0].lower < drawn.layers[0].upper).all()


def test_contours_say_what_their_numbers_are():
    layer = gi.stat_pdp2d(model=model, features=("a", "b"), geom="pdp_contour")
    assert "predicted y" in Drawn(ggplot(DATA, aes(y="y")) + layer).text.lower()


def test_the_keys_of_fading_are_as_thin_as_the_curves():
    drawn = Drawn(PLOT + gi.stat_ice(model=model, feature="b", fade=True) + gi.stat_pdp())
    (near,), (far,) = keys(drawn)
    summary_width = drawn.layers[1]["size"].iloc[0] * np.sqrt(np.pi)
    assert near.get_linewidth() == far.get_linewidth() < summary_width
    assert to_rgba(near.get_color())[3] > 3 * to_rgba(far.get_color())[3]


def test_the_bar_of_a_rare_level_can_be_seen():
    data = pd.DataFrame({"g": ["common"] * 5000 + ["rare"]})
    layer = gi.stat_pdp(model=lambda d: (d.g == "rare") * 1.0, feature="g")
    (ax,) = Drawn(ggplot(data) + layer + gi.geom_feature_rug()).axes
    bars = ax.collections[-1]
    heights = [path.get_extents(bars.get_transform()).height for path in bars.get_paths()]
    assert len(heights) == 2 and min(heights) > 1  # pixels


def test_a_difference_says_which_side_is_taken_from_which():
    fits = [smf.ols(formula, DATA).fit() for formula in ("y ~ a", "y ~ a + b")]
    drawn = Drawn(PLOT + gi.stat_pdp(model=gi.difference(*fits), feature="a"))
    assert "first model less second" in drawn.text


@pytest.mark.parametrize(("n_levels", "geom"), [(12, "geom_ice_violin"), (13, "geom_ice_ribbon")])
def test_too_many_violins_become_bands(n_levels, geom):
    data = NORMAL[:260].assign(g=[f"level {i % n_levels}" for i in range(260)])
    assert Drawn(ggplot(data) + gi.stat_ice(model=heavy, feature="g")).geoms == [geom]


def test_a_thin_tail_is_not_drawn_as_a_trend_of_ale():
    data = pd.DataFrame({"x": np.r_[np.linspace(0, 45, 995), np.linspace(50, 63, 5)]})
    layer = gi.stat_ale(model=lambda d: 100.0 * (d.x > 55) - d.x, feature="x")
    points = Drawn(ggplot(data) + layer).layers[0]
    assert 42 < points.x.max() < 45
    close(np.diff(points.y), -np.diff(points.x))


def test_a_figure_keeps_its_own_size_where_quarto_sets_the_usual_one(monkeypatch):
    own = gi.plot_overview(model, DATA).theme.getp("figure_size")
    monkeypatch.setattr(p9.options, "figure_size", (7.0, 5.0))
    monkeypatch.setattr(p9.options, "current_theme", None)
    assert gi.plot_overview(model, DATA).theme.getp("figure_size") == own != (7, 5)


def test_the_curves_of_a_small_group_are_thinner_than_its_mean():
    data = NORMAL[:300].assign(g=["rare"] * 5 + ["usual"] * 295)
    plot = ggplot(data, aes(color="g")) + gi.stat_ice(model=heavy, feature="x") + gi.stat_pdp()
    curves, means = Drawn(plot).layers
    assert curves["size"].max() < means["size"].min() / 2


def test_a_diamond_on_unordered_levels_is_not_called_the_nearest():
    data = pd.DataFrame({"g": list("aaabbc")})
    plot = gi.plot_what_if(lambda d: 1.0 * (d.g != "c"), data[-1:], data, threshold=0.5)
    assert "A diamond is the commonest level that" in Drawn(plot).text


@pytest.mark.parametrize(
    ("settings", "is_mean"),
    [({}, True), ({"summary": "median"}, False), ({"at": {"k": 1}}, False)],
)
def test_a_line_is_called_the_mean_of_the_curves_only_if_it_is(settings, is_mean):
    drawn = Drawn(PLOT + gi.stat_ice(model=model, feature="b") + gi.stat_pdp(**settings))
    assert ("a thick line is their mean" in drawn.text) == is_mean


def test_one_rows_figure_names_its_log_scale():
    plot = gi.plot_what_if(lambda d: d.income, VISITS[:1], VISITS, "income")
    assert "on a log scale" in Drawn(plot).text
