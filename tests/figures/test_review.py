"""The figures of a model review."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import Drawn
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from oracles import close, values
from plotnine import aes, ggplot
from policies import GLM, POLICIES, RATES
from sklearn.linear_model import LogisticRegression
from test_legibility import faults_of

import geom_ice as gi

P = ggplot(POLICIES)
MODELS = {"GLM": GLM, "flat": gi.as_model(lambda d: 0 * d.age + 1, columns=["age"])}
BY_AREA = values(gi.observed_mean(POLICIES, "area", **RATES))


def bent(d):
    return 1 + d.age * (1 + (d.sex == "male")) + d.years * (d.area == "A") * 9


def test_the_observed_mean_is_drawn_once():
    means = gi.stat_mplot(model=MODELS, feature="area", se=True, **RATES)
    (data,) = Drawn(P + means).layers
    close(data.y[data.statistic == "observed"], BY_AREA)
    assert data.lower.notna().tolist() == (data.statistic == "observed").tolist()
    predicted, observed = Drawn(P + means + gi.stat_observed()).layers
    assert set(predicted.statistic) == {"predicted"}
    close(observed.y, BY_AREA)
    (in_panels,) = Drawn(P + means + p9.facet_wrap("model")).layers
    close(in_panels.y[in_panels.statistic == "observed"], np.tile(BY_AREA, 2))


def test_the_observed_mean_alone_and_of_classes():
    drawn = Drawn(ggplot(POLICIES, aes("area", "claims")) + gi.stat_observed(per="years", se=True))
    close(drawn.layers[0].y, BY_AREA)
    assert "Mean claims per unit of years" in drawn.words
    stored = Drawn(gi.autoplot(gi.observed_mean(POLICIES, "area", **RATES)))
    close(stored.layers[0].y, sorted(BY_AREA))
    data = POLICIES.assign(kind=POLICIES.claims.clip(upper=2))
    model = LogisticRegression().fit(data[["age"]], data.kind)
    layers = gi.stat_mplot(model=model, feature="sex", observed="kind"), gi.stat_observed()
    observed = Drawn(ggplot(data) + list(layers)).layers[1].sort_values(["output", "value"])
    close(observed.y, pd.crosstab(data.kind, data.sex, normalize="columns").to_numpy().ravel())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exposure": 1}, "per="),
        ({"per": "years", "response": "link"}, "scale"),
        ({"per": "years", "ratio": True}, "ratio"),
    ],
)
def test_observations_refuse_another_scale(settings, words):
    with pytest.raises(ValueError, match=words):
        Drawn(
            P
            + aes(y="claims")
            + gi.stat_pdp(model=GLM, feature="age", **settings)
            + gi.stat_observed()
        )


def test_marginal_bars_stand_on_the_bins_of_the_means():
    edges = [18, 30, 40, 79]
    plot = gi.plot_marginal(
        MODELS, POLICIES, ["age", "area", "unused"], grid={"age": edges}, **RATES
    )
    drawn = Drawn(plot)
    bins = pd.cut(POLICIES.age, edges, include_lowest=True)
    sums = POLICIES.groupby(bins, observed=True)[["claims", "years"]].sum()
    observed = drawn.layers[1]
    close(observed.y[observed.PANEL == 1], sums.claims / sums.years)
    left, foot, right, top = np.array(
        [own.get_extents().extents for own in drawn.collections(PolyCollection)[0].get_paths()]
    ).T
    close(np.r_[left, right[-1]], edges)
    close((top - foot) / (top - foot).sum(), sums.years / sums.years.sum())
    assert f"{sums.years.max():.0f}" in drawn.words
    assert set(drawn.layers[3].feature) == {"age", "area"}  # no model takes the other
    assert faults_of(plot) == []


def test_marginal_shows_the_most_important_features():
    drawn = Drawn(gi.plot_marginal(GLM, POLICIES, top=2, **RATES))
    assert (
        drawn.panels.feature.tolist()
        == gi.rank_features(GLM, POLICIES, per="years").feature[:2].tolist()
    )
    with pytest.raises(ValueError, match="needs observed="):
        gi.plot_marginal(GLM, POLICIES, per="years")


def test_marginal_on_data_as_people_have_it():
    data = POLICIES.assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(POLICIES.age * 5, "D"),
        gappy=POLICIES.unused.mask(POLICIES.age > 70).astype("Float64"),
        few=POLICIES.age % 3,
        flag=POLICIES.age > 40,
        many=POLICIES.age.astype(str),
    )
    features = ["day", "gappy", "few", "flag", "many"]
    plot = gi.plot_marginal(lambda d: d.age / 50, data, features, observed="claims")
    observed = Drawn(plot).layers[1]
    assert observed.groupby("feature", observed=True).n.sum()[:4].min() > 880
    assert faults_of(plot + p9.coord_flip()) == [] and faults_of(plot) == []


def test_a_key_shows_only_the_marks_that_it_names():
    drawn = Drawn(P + gi.stat_mplot(model=GLM, feature="age", **RATES) + gi.stat_observed())
    keys = [key.findobj(Line2D) for key in drawn.figure.findobj(DrawingArea)]
    shown = [
        [mark.get_marker() for mark in key if to_rgba(mark.get_markeredgecolor())[3]]
        for key in keys
    ]
    assert shown == [["None"], ["^"]]


def test_at_is_told_apart():
    ask = {"model": bent, "feature": "age", "at": {"years": [0.5, 2], "area": "A"}}
    drawn = Drawn(P + gi.stat_pdp(**ask) + gi.geom_feature_rug())
    close(drawn.lines(0)[:, :, 1].ravel(), values(gi.pdp(data=POLICIES, **ask)))
    assert drawn.layers[0].color.nunique() == 2 and {"years", "With area = A."} <= drawn.words
    in_panels = Drawn(
        P + aes(color="sex") + gi.stat_ice(**ask) + gi.stat_pdp() + gi.geom_feature_rug()
    )
    assert len(in_panels.axes) == 2 and "years = 0.5" in in_panels.words
    graded = Drawn(P + aes(color="years") + gi.stat_pdp(**ask) + p9.scale_color_gradient())
    close(graded.lines(), drawn.lines(0))
    close(Drawn(gi.autoplot(gi.pdp(data=POLICIES, **ask))).lines(0), drawn.lines(0))
    with pytest.raises(ValueError, match="cannot follow a layer with at="):
        Drawn(P + gi.stat_pdp(**ask) + gi.stat_mplot())


@pytest.mark.parametrize(("scale", "one"), [(p9.scale_y_continuous(), 1), (p9.scale_y_log10(), 0)])
def test_a_ratios_bars_stand_at_one(scale, one):
    layer = gi.geom_pdp_bar(model=GLM, feature="area", center="B", ratio=True, per="years")
    drawn = Drawn(P + layer + scale)
    assert np.isclose(drawn.boxes()[:, [1, 3]], one).any(axis=1).all()
    assert drawn.boxes()[0, 3] > one


def test_the_interaction_matrix():
    plot = gi.plot_interactions(bent, POLICIES, top=3, labels={"age": "Age ($ to $)"})
    cells = plot.data.set_index(["feature", "feature2"])["size"]
    ranks = gi.rank_features(bent, POLICIES).set_index("feature").importance
    pair = gi.h_statistic(bent, POLICIES, [("age", "sex")]).strength.iloc[-1]
    close(
        [cells["age", "age"], cells["age", "sex"], cells["sex", "age"], cells["age", "area"]],
        [ranks.age, pair, pair, 0],
    )
    assert len(cells) == 9 and faults_of(plot) == []
    assert (
        len(Drawn(gi.plot_interactions({"a": bent, "b": bent}, POLICIES, 2, sample=50)).axes) == 2
    )


@pytest.mark.parametrize("top", [2, 3])
def test_a_small_matrix_has_room_to_say_that_it_shows_rates(top):
    plot = gi.plot_interactions(GLM, POLICIES, top, per="years", sample=50)
    assert "per unit of years" in plot.labels.caption.replace("\n", " ")
    assert faults_of(plot) == []
