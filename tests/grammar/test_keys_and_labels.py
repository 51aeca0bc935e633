"""Several things in one plot are told apart, and the words say what is drawn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, TARGET, Drawn, model
from oracles import close, loop
from plotnine import (
    aes,
    after_stat,
    coord_flip,
    element_text,
    facet_grid,
    facet_wrap,
    geom_line,
    ggplot,
    labs,
    scale_x_reverse,
    theme,
    theme_get,
)
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from geom_ice import geom_feature_rug, stat_ale, stat_ice, stat_mplot, stat_pdp, stat_pdp2d

MODELS = {"once": model, "twice": lambda d: 2 * model(d)}
SOLD = LogisticRegression().fit(DATA[["a", "b"]], (TARGET > 1) * 1)
KINDS = LogisticRegression().fit(DATA[["a", "b"]], DATA.g)


def looks(drawn):
    data = pd.concat(drawn.layers)
    return len(data[["PANEL", "color", "linetype"]].drop_duplicates())


@pytest.mark.parametrize(
    ("mapping", "settings", "count", "panels"),
    [
        (aes(), {"model": MODELS}, 2, 1),
        (aes(color="g"), {"model": MODELS}, 6, 1),
        (aes(color="g", linetype="side"), {"model": MODELS}, 12, 2),
        (aes(linetype="model"), {"model": MODELS}, 2, 1),
        (aes(), {"model": KINDS}, 3, 1),
        (aes(), {"model": {"one": KINDS, "two": KINDS}, "feature": ["a", "b"]}, 12, 2),
        (aes(color="feature"), {"model": model, "feature": ["a", "b"]}, 2, 1),
    ],
)
def test_different_things_never_look_alike(mapping, settings, count, panels):
    drawn = Drawn(ggplot(DATA, mapping) + stat_pdp(**{"feature": "b"} | settings))
    assert (looks(drawn), len(drawn.axes)) == (count, panels)


def test_keys_work_in_facets():
    layer = stat_pdp(model=MODELS, feature=["k", "g"])
    drawn = Drawn(ggplot(DATA) + layer + facet_grid("model", "feature"))
    close(drawn.lines(panel=2)[0, :, 1], 2 * loop(model, DATA, "k", range(6)).mean(axis=0))
    assert drawn.ticks(3) == list("rqp")


def test_a_real_column_wins_over_a_key():
    layer = stat_pdp(aes(linetype=after_stat("model")), model=MODELS, feature="b")
    drawn = Drawn(ggplot(DATA.assign(model=DATA.g), aes(color="model")) + layer)
    assert (drawn.layers[0].color.nunique(), drawn.layers[0].linetype.nunique()) == (3, 2)


@pytest.mark.parametrize("facet", [None, facet_wrap("feature")])
def test_features_of_every_type_share_a_figure(facet):
    data = DATA.assign(day=pd.Timestamp("2001-01-01") + pd.to_timedelta(DATA.index * 40, "D"))
    data["wait"] = pd.to_timedelta(DATA.index, "h")
    layer = stat_ice(model=model, feature=["b", "g", "day", "wait"])
    drawn = Drawn(ggplot(data) + layer + geom_feature_rug() + facet)
    assert drawn.panels.feature.tolist() == ["b", "g", "day", "wait"]
    assert drawn.geoms == ["geom_ice", "geom_ice_violin", "geom_feature_rug"]
    assert drawn.ticks(1) == list("rqp")
    assert all(2000 <= int(year) <= 2012 for year in drawn.ticks(2))
    assert np.ptp(drawn.axes[0].get_xlim()) < 5


def test_four_statistics_have_one_legend():
    plot = ggplot(DATA, aes("b", "y")) + stat_mplot(model=model) + stat_pdp()
    drawn = Drawn(plot + stat_ale(add_mean=True))
    assert {"observed", "predicted", "PDP", "ALE"} <= drawn.words
    assert looks(drawn) == 4


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"observed": "y"}, "P(y = 1)"),
        ({"model": KINDS, "output": "q"}, "P(q)"),
        ({"output": 0, "center": True}, "Change in P(class = 0)"),
        ({"center": 2}, "Change in P(class = 1) from b = 2"),
        ({"derivative": True}, "Change in P(class = 1) per unit of b"),
        ({"response": "link"}, "Log-odds of class = 1"),
        ({"model": SVC().fit(DATA[["b"]], DATA.side)}, "Share predicted as right"),
        ({"model": model, "summary": "median"}, "Median of prediction"),
    ],
)
def test_labels(settings, label):
    drawn = Drawn(ggplot(DATA) + stat_pdp(**{"model": SOLD, "feature": "b"} | settings))
    assert {"b", label} <= drawn.words


def test_the_label_claims_nothing_that_is_not_so():
    logged = smf.ols("np.log(b) ~ a", DATA).fit()
    both = stat_pdp(model={"logged": logged, "plain": model}, feature="a")
    assert "Predicted log(b) / prediction" in Drawn(ggplot(DATA) + both).words
    assert "P(class = 1)" in Drawn(ggplot(DATA, aes("a", "b")) + stat_pdp(model=SOLD)).words
    with pytest.raises(ValueError, match="another layer draws b"):
        Drawn(ggplot(DATA, aes("a", "b")) + geom_line() + stat_pdp(model=logged))


def test_lines_take_a_mapped_fill_as_their_colour():
    drawn = Drawn(ggplot(DATA, aes(fill="side")) + stat_ice(model=model, feature="b") + stat_pdp())
    assert [data.color.nunique() for data in drawn.layers] == [2, 2]
    assert {"left", "right"} <= drawn.words


def test_a_reversed_axis_is_not_crowded():
    drawn = Drawn(ggplot(DATA) + stat_pdp(model=model, feature="b") + scale_x_reverse())
    assert drawn.axes[0].get_xticklabels()[0].get_rotation() == 0


def test_labs_wins_wherever_it_stands():
    drawn = Drawn(
        ggplot(DATA) + labs(y="mine") + stat_pdp(model=model, feature="b") + labs(x="too")
    )
    assert {"mine", "too"} <= drawn.words
    assert not {"b", "Prediction"} & drawn.words


@pytest.mark.parametrize(
    "name", ["my age", "class", 3, "x", "y", "group", "value", "PANEL", "1 / 0"]
)
def test_names_are_just_names(name):
    data = pd.DataFrame({name: [1, 2], "other": [0, 10]})
    layer = stat_ice(model=lambda d: d[name] + d.other, feature=name)
    drawn = Drawn(ggplot(data) + layer + stat_pdp() + geom_feature_rug())
    close(drawn.lines(1)[0], [[1, 6], [2, 7]])
    assert str(name) in drawn.words


def test_dollars_are_not_mathematics():
    broken = "$ ^ ^ $"  # matplotlib would refuse to parse it
    data = pd.DataFrame({broken: [broken, "plain"], "n": [1, 2]})
    models = {broken: lambda d: d.n, "other": lambda d: -d.n}
    for feature in (broken, [broken, "n"]):
        assert r"\$ ^ ^ \$" in Drawn(ggplot(data) + stat_pdp(model=models, feature=feature)).words


def test_long_rules_wrap_within_their_strips():
    rules = DATA.g.map("side = left or right & g = {} & b <= 3".format)
    plot = ggplot(DATA.assign(rule=rules)) + stat_pdp(model=model, feature="b")
    assert "side = left or right &\ng = p &\nb <= 3" in Drawn(plot + facet_wrap("rule")).words


@pytest.mark.parametrize("count", [3, 8, 40])
def test_tick_labels_do_not_collide(count):
    data = pd.DataFrame({"name": [f"a fairly long name of level {i}" for i in range(count)]})
    plot = ggplot(data) + stat_pdp(model=lambda d: d.name.str.len(), feature="name")
    labels = Drawn(plot).axes[0].get_xticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len({label.get_text() for label in labels}) == count
    assert labels[0].get_rotation() == 45 or boxes[0].count_overlaps(boxes[1:]) == 0
    own = Drawn(plot + theme(axis_text_x=element_text(rotation=10)))
    assert set(own.ticks()) == set(data.name)
    assert "geom_ice_fitted_ticks" not in theme_get().themeables


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda p: p + stat_pdp(feature="b"), "needs model="),
        (lambda p: p + stat_pdp(model=model), 'feature="age"'),
        (lambda p: p + stat_pdp(model, "b"), "Name the arguments"),
        (lambda p: p + stat_pdp(by="g"), "Map a colour"),
        (lambda p: p + stat_pdp(features=["a", "b"]), "Use feature="),
        (lambda p: p + stat_pdp(color="side"), r"aes\(color='side'\)"),
        (lambda p: p + stat_ice(geom="boxplot"), "geom_ice_violin"),
        (lambda p: p + stat_pdp2d(geom="contour"), "pdp_contour"),
        (lambda p: p + stat_ice(model=model, feature="b", centre=True), "Did you mean 'center'"),
        (lambda p: p + aes(x="a") + stat_pdp(model=model, feature="b"), "x is mapped to 'a'"),
        (
            lambda p: p + aes("b", "y") + geom_line(stat="ice", model=model),
            r'stat_ice\(geom="line"',
        ),
        (
            lambda p: p + stat_pdp(model=model, feature="b") + geom_feature_rug(kind="hist"),
            "histogram",
        ),
        (lambda p: p + aes(group="g") + stat_pdp2d(model=model, features=("a", "b")), "Facet by"),
    ],
)
def test_errors(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Drawn(make(ggplot(DATA)))


@pytest.mark.parametrize("flip", [None, coord_flip()])
@pytest.mark.parametrize("facet", [None, facet_wrap("side"), facet_grid("side")])
def test_features_add_their_panels_to_the_users(facet, flip):
    drawn = Drawn(ggplot(DATA) + stat_pdp(model=model, feature=["k", "g"]) + facet + flip)
    assert len(drawn.axes) == (2 if facet is None else 4)
    for ax, feature in zip(drawn.axes, drawn.panels.feature, strict=True):
        assert ax.collections
        axis = ax.yaxis if flip else ax.xaxis
        assert (axis.get_major_formatter()(1, 0) == "r") == (feature == "g")
