"""A figure does what the user wrote, and shows what it says."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, MODELS, OLS, OVER_B, PLOT, RUG, Drawn, model
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.text import Text
from oracles import close
from plotnine import aes, after_stat, ggplot
from sklearn.ensemble import HistGradientBoostingRegressor
from statsmodels.miscmodels.ordinal_model import OrderedModel

import geom_ice as gi

RED_GOLD = ["#e41a1c", "#ffd700"]
BY_SIDE = ggplot(DATA, aes(color="side"))


def test_summaries_and_keys_have_the_colors_asked_for_and_curves_are_paler():
    plot = BY_SIDE + gi.stat_ice(**OVER_B) + gi.stat_pdp() + p9.scale_color_manual(RED_GOLD)
    drawn = Drawn(plot)
    curves, means = (each.get_colors() for each in drawn.collections(LineCollection))
    assert sorted(map(to_hex, means)) == RED_GOLD
    assert curves[:, 2].min() > max(to_rgb(color)[2] for color in RED_GOLD)
    keys = {to_hex(line.get_color()) for line in drawn.figure.findobj(Line2D)}
    assert set(RED_GOLD) <= keys


@pytest.mark.parametrize(
    "other", [p9.geom_point(aes("b", "y")), p9.geom_text(aes("b", "y", label="k"))]
)
def test_another_layer_does_not_change_the_palette(other):
    plot = BY_SIDE + gi.stat_pdp(**OVER_B)
    both = Drawn(plot + other).layers
    assert set(Drawn(plot).layers[0].color) == set(both[0].color) == set(both[1].color)


def test_another_layers_fill_of_the_same_groups_matches():
    plot = BY_SIDE + gi.stat_pdp(**OVER_B) + p9.geom_point(aes("b", "y", fill="side"))
    lines, points = Drawn(plot).layers
    assert set(points.fill) == set(lines.color)


def test_nine_classes_get_hues_and_not_a_ramp():
    def nine(d):
        return pd.DataFrame({name: d.b + i for i, name in enumerate("abcdefghi")})

    colors = Drawn(PLOT + gi.stat_pdp(model=nine, feature="b")).layers[0].color.unique()
    steps = np.diff([sum(to_rgb(color)) for color in colors])
    assert len(colors) == 9
    assert (steps > 0).sum() > 2 < (steps < 0).sum()


@pytest.mark.parametrize("title", [p9.labs(color="Series"), p9.scale_color_hue(name="Series")])
def test_one_title_keeps_one_legend(title):
    plot = ggplot(DATA, aes(y="y")) + gi.stat_mplot(model=model, feature="b") + gi.stat_observed()
    texts = Drawn(plot + gi.stat_pdp() + title).figure.findobj(Text)
    words = [text.get_text() for text in set(texts)]
    assert [words.count(word) for word in ("Series", "observed", "PDP")] == [1, 1, 1]


def test_an_annotation_at_a_number_is_only_in_numeric_panels():
    plot = PLOT + gi.stat_pdp(model=model, feature=["b", "g"])
    drawn = Drawn(plot + p9.annotate("text", x=2, y=5, label="here"))
    assert [len(ax.texts) for ax in drawn.axes] == [1, 0]
    assert drawn.axes[1].get_xlim() == Drawn(plot).axes[1].get_xlim()


def test_raw_points_name_the_axis():
    plot = ggplot(DATA, aes("b", "y")) + p9.geom_point() + gi.stat_pdp(model=OLS)
    assert "y" in Drawn(plot).words
    assert "Yield" in Drawn(plot + gi.stat_pdp(labels={"y": "Yield"})).words


def test_a_computed_y_is_inherited():
    plain = Drawn(PLOT + gi.stat_pdp(**OVER_B)).layers[0]
    scaled = PLOT + gi.stat_ice(aes(y=after_stat("prediction / 45")), **OVER_B) + gi.stat_pdp()
    close(Drawn(scaled).layers[1].y, plain.y / 45)


def test_actual_to_expected():
    settings = {"observed": "y", "se": True, "grid": [0, 1, 2, 9]}
    layer = gi.stat_mplot(
        aes(y=after_stat("observed / prediction")), model=model, feature="b", **settings
    )
    drawn, table = Drawn(PLOT + layer), gi.mplot(model, DATA, "b", **settings).to_frame()
    for drawn_column, column in {"y": "observed", "lower": "lower", "upper": "upper"}.items():
        close(drawn.layers[0][drawn_column], table[column] / table.prediction)
    assert "predicted" not in drawn.words


def test_the_anchor_is_a_point_of_the_line():
    booster = HistGradientBoostingRegressor(min_samples_leaf=3).fit(DATA[["a", "b"]], DATA.y)
    line = Drawn(PLOT + gi.stat_pdp(model=booster, feature="b", center=1.234)).layers[0]
    assert line.y[line.x == 1.234].tolist() == [0]
    exact = gi.pdp(booster, DATA, "b", center=1.234, grid=[1, 2]).to_frame()
    assert exact.value.tolist() == [1, 2]


def test_a_link_and_a_response_do_not_share_an_axis():
    logit = smf.logit("is_high ~ b", DATA.assign(is_high=1 * (DATA.y > 1))).fit(disp=False)
    models = {"odds": gi.as_model(logit, response="link"), "chance": logit}
    with pytest.raises(ValueError, match="response="):
        Drawn(PLOT + gi.stat_pdp(model=models, feature="b"))


def test_set_values_have_few_digits():
    at = {"a": [1 / 3, 2 / 3, 0.66689123]}
    assert {"0.3333", "0.6667", "0.6669"} <= Drawn(PLOT + gi.stat_pdp(**OVER_B, at=at)).words
    assert "a = 0.3333" in Drawn(PLOT + gi.stat_ice(**OVER_B, at=at)).words
    assert "With a = 0.333." in Drawn(PLOT + gi.stat_pdp(**OVER_B, at={"a": 1 / 3})).words


def test_labels_reach_a_transformed_and_an_ordinal_target():
    logged = smf.ols("np.log(wages) ~ b", DATA.assign(wages=DATA.y + 9)).fit()
    layer = gi.stat_pdp(model=logged, feature="b", labels={"wages": "pay"})
    assert "Predicted log(pay)" in Drawn(ggplot(DATA.assign(wages=1)) + layer).words
    rated = DATA.assign(rating=pd.qcut(DATA.y, 3, ["low", "fair", "high"]))
    ordinal = OrderedModel(rated.rating, rated[["b"]]).fit(disp=False)
    layer = gi.stat_pdp(model=ordinal, feature="b", labels={"rating": "Quality"})
    assert "Quality" in Drawn(ggplot(rated) + layer).words


def test_a_sum_of_weights_is_not_called_n():
    layers = [gi.stat_pdp(model=model, feature="side"), RUG]
    n_left = (DATA.side == "left").sum()
    assert f"n = {n_left}" in Drawn(PLOT + layers).words
    weighted = Drawn(ggplot(DATA.assign(w=1000), aes(weight="w")) + layers)
    assert f"{n_left},000" in weighted.words
    assert weighted.layers[1].n.sum() == len(DATA)


def test_counts_have_one_style_in_all_panels():
    rows = pd.concat([DATA] * 300, ignore_index=True).assign(k=lambda d: d.index % 4)
    drawn = Drawn(ggplot(rows) + gi.stat_pdp(model=model, feature=["side", "k"], sample=9) + RUG)
    counts = [text.get_text() for ax in drawn.axes for text in ax.texts]
    assert len(counts) == 6
    assert len({text.startswith("n = ") for text in counts}) == 1


def test_one_rows_dot_is_large_and_stands_at_missing():
    def tolerant(d):
        return d.b.fillna(9) + d.a

    row = DATA[:1].assign(b=np.nan)
    plot = PLOT + gi.stat_ice(data=row, model=tolerant, feature="b") + gi.geom_ice_point(data=row)
    drawn = Drawn(plot)
    (dot,) = drawn.collections(PathCollection)
    assert dot.get_sizes()[0] > 30
    assert drawn.ticks()[-1] == "missing"
    close(dot.get_offsets()[0], [drawn.axes[0].get_xticks()[-1], 9 + row.a[0]])


def test_a_bin_without_an_interval_is_hollow():
    rows = DATA.assign(g=["alone", *DATA.g[1:]])
    drawn = Drawn(ggplot(rows, aes(y="y")) + gi.stat_observed(feature="g", se=True))
    (points,) = drawn.collections(PathCollection)
    assert (points.get_facecolors() != points.get_edgecolors()).any(axis=1).tolist() == [
        level == "alone" for level in drawn.layers[0].value
    ]
    assert any("Hollow points" in word for word in drawn.words)


def test_a_faded_pair_has_true_colors_where_it_occurs_and_one_mask_elsewhere():
    random = np.random.default_rng(0)
    u = random.uniform(size=2000)
    rows = pd.DataFrame({"u": u, "v": u + random.uniform(-0.1, 0.1, 2000), "twin": u})
    settings = {"model": lambda d: d.u + d.v + d.twin, "features": ("u", "v"), "sample": 20}
    faded, plain = (Drawn(ggplot(rows) + gi.stat_pdp2d(**settings, fade=f)) for f in (True, False))
    tiles = faded.layers[0]
    gaps = (tiles.value - tiles.value2).abs()
    colors, true_colors = (
        d.collections(PolyCollection)[0].get_facecolors() for d in (faded, plain)
    )
    close(colors[gaps < 0.08], true_colors[gaps < 0.08])
    assert tiles.alpha.nunique() == 2
    assert (tiles.alpha[gaps > 0.25] < 0.5).all()


def test_several_models_keep_their_legend():
    assert set(MODELS) <= Drawn(PLOT + gi.geom_ice_ribbon(**OVER_B | {"model": MODELS})).words
