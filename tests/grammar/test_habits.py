"""What a ggplot user would try, and defaults that need no repair."""

from io import BytesIO

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, Drawn, model
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex, to_rgb
from oracles import close, loop, values
from plotnine import aes, after_stat, ggplot
from plotnine.exceptions import PlotnineWarning
from sklearn.linear_model import LogisticRegression

import geom_ice as gi
from geom_ice.data import titanic

P, RUG = ggplot(DATA), gi.geom_feature_rug()
LINE = smf.ols("y ~ b + g + side", DATA.assign(y=DATA.y + 9)).fit()
KINDS = LogisticRegression().fit(DATA[["a", "b"]], DATA.g)
MODELS = {"once": model, "twice": lambda d: 2 * model(d)}


def drawn_heights(drawn):
    paths = [path for own in drawn.axes[0].collections for path in own.get_paths()]
    return np.concatenate([path.vertices[:, 1] for path in paths])


@pytest.mark.parametrize(
    ("geom", "feature"),
    [
        *[(geom, "b") for geom in ("line", "step", "smooth", "area")],
        *[(geom, "g") for geom in ("col", "point", "pointrange")],
    ],
)
def test_a_band_is_drawn_whatever_the_geom(geom, feature):
    drawn = Drawn(P + gi.stat_pdp(model=LINE, feature=feature, se=True, geom=geom, n_grid=4))
    limits = gi.pdp(LINE, DATA, feature, se=True, n_grid=4).to_frame()[["lower", "upper"]]
    assert np.abs(drawn_heights(drawn) - limits.to_numpy().reshape(-1, 1)).min(axis=1).max() < 1e-9


@pytest.mark.parametrize("layer", [{"geom": "pdp_bar"}, {"geom": "col"}])
@pytest.mark.parametrize("position", ["stack", "fill"])
def test_whiskers_move_with_their_bars(layer, position):
    plot = P + gi.stat_pdp(
        aes(fill="side"), model=LINE, feature="g", se=True, position=position, **layer
    )
    (data,) = Drawn(plot).layers
    frame = gi.pdp(LINE, DATA, "g", se=True, by="side").to_frame()
    stretch = (data.ymax - data.ymin) / data.prediction
    close(sorted((data.upper - data.ymax) / stretch), sorted(frame.upper - frame.prediction))


def test_error_bars_ask_for_the_band_themselves():
    drawn = Drawn(P + gi.stat_pdp(model=LINE, feature="g", se=True) + gi.stat_pdp(geom="errorbar"))
    close(drawn.layers[1].ymax, values(gi.pdp(LINE, DATA, "g", se=True), "upper"))


@pytest.mark.parametrize("addition", [None, p9.coord_flip(), p9.xlim(0, 3), p9.scale_x_sqrt()])
def test_missing_has_a_slot_past_every_layers_values(addition):
    layer = gi.stat_pdp(model=lambda d: d.b.fillna(9), feature="b", grid=[1, 2], missing=True)
    drawn = Drawn(P + p9.geom_point(aes("b", "y"), na_rm=True) + layer + addition)
    axis = drawn.axes[0].yaxis if isinstance(addition, p9.coord_flip) else drawn.axes[0].xaxis
    slot = drawn.layers[1].query("y == 9").x
    assert axis.get_ticklabels()[-1].get_text() == "missing"
    close(axis.get_ticklocs()[-1], slot.mean())
    assert drawn.layers[0].x.max() < slot.min() < slot.max() < axis.get_view_interval()[1]


def test_labels_at_the_ends_of_centred_curves():
    plot = P + aes(color="side") + gi.stat_pdp(model=model, feature="k", center=True)
    lines, labels = Drawn(
        plot + gi.stat_pdp(aes(label="side"), geom="text", grid=[5], nudge_y=1)
    ).layers
    close(labels.y - 1, lines.query("x == 5").y)
    assert labels.y.min() > 2


def test_what_a_log_scale_cannot_show_is_said():
    with pytest.warns(PlotnineWarning, match="Removed 1 points that the x scale cannot show"):
        Drawn(P + gi.stat_pdp(model=model, feature="k") + p9.scale_x_log10())


@pytest.mark.parametrize("one", [{"mapping": aes(group=1)}, {"group": 1}])
def test_one_group_pools_the_colours(one):
    lines = Drawn(P + aes(color="g") + gi.stat_pdp(model=model, feature="k", **one)).lines()
    close(lines[:, :, 1], [loop(model, DATA, "k", range(6)).mean(axis=0)])


@pytest.mark.parametrize("scale", [p9.scale_fill_manual, p9.scale_color_manual])
def test_either_colour_scale_colours_the_classes(scale):
    colours = ["#ff0000", "#00ff00", "#0000ff"]
    layer = gi.geom_pdp_bar(model=KINDS, feature="b", grid=[1, 2])
    assert set(Drawn(P + layer + scale(colours)).layers[0].fill) == set(colours)
    overview = Drawn(gi.plot_overview(KINDS, DATA, 1) + scale(colours))
    assert set(overview.layers[0].fill) == set(overview.layers[1].color) == set(colours)


def test_areas_are_filled_by_class():
    (data,) = Drawn(P + gi.stat_pdp(model=KINDS, feature="b", geom="area")).layers
    assert data.fill.nunique() == 3


def test_a_pair_as_lines():
    mapping = aes(y=after_stat("prediction"), color=after_stat("value2"))
    drawn = Drawn(
        P + gi.stat_pdp2d(mapping, model=model, features=("b", "k"), geom="line", n_grid=6) + RUG
    )
    expected = (
        gi.pdp2d(model, DATA, ("b", "k"), n_grid=6).to_frame().sort_values(["value2", "value"])
    )
    close(
        [line.get_ydata() for line in drawn.axes[0].lines],
        expected.prediction.to_numpy().reshape(6, 6),
    )
    assert {"Prediction", "b", "k"} <= drawn.words
    assert set(drawn.layers[1].along) == {"x"}


def test_panels_are_not_repeated():
    plot = P + aes(color="side") + gi.stat_ice(model=MODELS, feature=["b", "g"]) + RUG
    plot += p9.geom_hline(aes(yintercept="y"), pd.DataFrame({"feature": ["b"], "y": [3]}))
    drawn = Drawn(plot + p9.facet_wrap("feature"))
    assert len(drawn.axes) == 4
    assert all(ax.collections for ax in drawn.axes)


def test_layers_that_name_themselves_share_one_legend():
    layers = [
        gi.stat_pdp(aes(color=f'"{name}"'), model=own, feature="b") for name, own in MODELS.items()
    ]
    drawn = Drawn(P + layers)
    assert len(drawn.axes) == 1
    assert "model" not in drawn.words >= {"once", "twice"}


def test_dollars_in_strips_and_legend_titles_stay_text():
    data = DATA.assign(**{"$ or $": DATA.side.map({"left": "$5 to $10", "right": "$ ^ ^ $"})})
    plot = ggplot(data, aes(color="$ or $")) + gi.stat_pdp(model=model, feature="b")
    words = Drawn(plot + p9.facet_wrap("$ or $", labeller="label_both")).words
    assert {r"\$ or \$: \$5 to \$10", r"\$ or \$"} <= words
    Drawn(gi.autoplot(gi.pdp(model, data, "b", by=["g", "$ or $"])))


@pytest.mark.parametrize("geom", [gi.geom_pdp_bar, gi.geom_ice_violin])
def test_every_group_keeps_its_outline(geom):
    plot = P + geom(aes(color="side", fill="side"), model=model, feature="g")
    (shapes,) = Drawn(plot + p9.scale_color_manual(["#0072B2", "#5B86A6"])).collections(
        PolyCollection
    )
    assert {to_hex(own) for own in shapes.get_edgecolors() if own[3]} == {"#0072b2", "#5b86a6"}


def test_other_layers_keep_their_colours():
    points = P + aes(color="g") + p9.geom_point(aes("b", "y"))
    before, (after, lines) = (
        Drawn(points).layers[0],
        Drawn(points + gi.stat_pdp(model=model, feature="b")).layers,
    )
    assert before.color.tolist() == after.color.tolist()
    assert set(lines.color) == set(after.color)


def test_counts_follow_the_reference_the_weights_and_the_groups():
    ask = {"model": model, "feature": "g"}
    held_out = Drawn(ggplot(DATA[:30]) + gi.stat_mplot(**ask, reference=DATA) + RUG).words
    assert "The margin shows the reference data." in held_out
    weighted = Drawn(P + aes(weight="k") + gi.stat_pdp(**ask) + RUG).words
    assert {f"n = {n}" for n in DATA.groupby("g", observed=True).k.sum()} <= weighted
    assert "The margin shows the summed weight of the data." in weighted
    grouped = Drawn(P + aes(color="side") + gi.stat_pdp(**ask) + RUG).words
    assert {f"n = {n}" for n in DATA.groupby(["g", "side"], observed=True).size()} <= grouped


@pytest.mark.parametrize(
    ("feature", "kind"), [("g", "rug"), ("k", "rug"), ("b", "histogram"), ("b", "density")]
)
def test_marks_never_enter_the_strip(feature, kind):
    plot = P + gi.stat_ice(model=model, feature=feature) + gi.geom_feature_rug(kind=kind)
    drawn = Drawn(plot + p9.scale_y_continuous(expand=(0, 0)))
    (ax,) = drawn.axes
    tops = [own.get_window_extent().transformed(ax.transData.inverted()).y1 for own in ax.texts]
    tops += [path.get_extents().y1 for path in ax.collections[-1].get_paths()]
    assert ax.get_ylim()[0] < max(tops) < drawn.layers[0].y.min()


def test_few_values_show_their_points_and_counts():
    years = pd.DataFrame({"year": [1999] * 3 + [2008] * 5})
    drawn = Drawn(ggplot(years) + gi.stat_pdp(model=lambda d: d.year - 1999, feature="year") + RUG)
    (dots,) = drawn.axes[0].lines
    close(dots.get_xydata(), [[1999, 0], [2008, 9]])
    assert drawn.ticks() == ["1999", "2008"]
    assert {"3", "5"} <= {own.removeprefix("n = ") for own in drawn.words}


def test_large_numbers_are_abbreviated():
    drawn = Drawn(
        ggplot(DATA.assign(b=DATA.b * 1e6)) + gi.stat_pdp(model=lambda d: d.b / 100, feature="b")
    )
    assert {"2M", "20k"} <= drawn.words


@pytest.mark.parametrize(
    ("layer", "count"),
    [(gi.geom_ice_centered, 1), (gi.geom_ice_derivative, 1), (gi.stat_ale, 1), (gi.stat_ice, 0)],
)
def test_a_line_marks_no_effect(layer, count):
    (ax,) = Drawn(P + layer(model=model, feature="b") + layer()).axes
    assert [set(line.get_ydata()) for line in ax.lines] == [{0}] * count


def test_a_lone_ribbon_has_a_centre_line():
    plot = P + gi.geom_ice_ribbon(model=model, feature="k")
    close(Drawn(plot).lines()[0, :, 1], np.median(loop(model, DATA, "k", range(6)), axis=0))
    assert len(Drawn(plot + gi.stat_pdp()).collections(LineCollection)) == 1


def test_clouds_of_curves_get_panels_but_one_rows_curves_do_not():
    assert len(Drawn(P + gi.stat_ice(model=KINDS, feature="b") + gi.stat_pdp()).axes) == 3
    assert len(Drawn(P + gi.stat_ice(data=DATA[:1], model=KINDS, feature="b")).axes) == 1


def grey(colour):
    return np.dot(to_rgb(colour), [0.299, 0.587, 0.114])


def test_four_groups_differ_in_grey():
    (data,) = Drawn(P + aes(color="factor(k % 4)") + gi.stat_pdp(model=model, feature="b")).layers
    assert np.diff(sorted(map(grey, set(data.color)))).min() > 0.09


def test_neutral_colours_and_text_come_from_the_theme():
    dark = p9.theme(
        panel_background=p9.element_rect(fill="black"),
        axis_text=p9.element_text(color="#ffeedd", size=16),
    )
    drawn = Drawn(P + gi.stat_ice(model=model, feature="g") + gi.stat_pdp() + RUG + dark)
    assert {(to_hex(own.get_color()), own.get_fontsize() > 11) for own in drawn.axes[0].texts} == {
        ("#ffeedd", True)
    }
    assert grey(drawn.layers[1].color[0]) > 0.6


def test_the_key_of_a_line_over_curves_has_its_colour():
    plot = (
        P
        + aes(color="side")
        + gi.stat_ice(model=model, feature="b", show_legend=False)
        + gi.stat_pdp()
    )
    drawn = Drawn(plot)
    keys = [
        own
        for box in drawn.figure.artists
        for own in box.findobj(lambda a: hasattr(a, "get_xdata"))
    ]
    lines = drawn.collections(LineCollection)[-1].get_colors()
    assert [to_hex(key.get_color()) for key in keys] == list(map(to_hex, lines))


def test_labels_are_said_once():
    names = {"b": "Width (cm)", "y": "yield", "side": "Side", "once": "Plain", "k": "Count"}
    first = gi.stat_pdp(model=MODELS, feature="b", center=2, observed="y", labels=names)
    words = Drawn(
        P + aes(linetype="side") + first + gi.stat_pdp(model=model, feature="b", center=2)
    ).words
    title = "Change in predicted yield from Width (cm) = 2"
    assert {"Width (cm)", "Side", "Plain", "twice", title} <= words
    panels = P + gi.stat_pdp(model=model, feature=["b", "k"], labels={"k": "Count", "side": "Side"})
    assert {"Count", "b"} <= Drawn(panels).words
    assert (
        "Side: left\nfeature: Count"
        in Drawn(panels + p9.facet_wrap("side", labeller="label_both")).words
    )
    classes = gi.pdp(KINDS, DATA, "b", output="q", labels={"q": "queen", "b": "Width"})
    assert {"P(queen)", "Width"} <= Drawn(gi.autoplot(classes)).words
    with pytest.raises(ValueError, match="Did you mean 'side'"):
        Drawn(P + gi.stat_pdp(model=model, feature="b", labels={"sides": "Side"}))


def test_a_scale_for_one_features_panels():
    scales = gi.scale_x_feature({"b": p9.scale_x_log10()})
    layer = gi.stat_pdp(model=model, feature=["b", "k", "g"], grid={"b": [1, 10, 100]})
    drawn = Drawn(
        P
        + layer
        + scales
        + p9.geom_vline(aes(xintercept="x"), pd.DataFrame({"feature": ["b", "k"], "x": 10}))
    )
    assert drawn.panels.feature.tolist() == ["b", "k", "g"]
    close(drawn.lines(0)[0, :, 0], [0, 1, 2])
    close(drawn.lines(0, panel=1)[0, :, 0], range(6))
    close(drawn.layers[-1].xintercept, [1, 10])
    close(
        Drawn(P + gi.stat_pdp(model=model, feature="b", grid=[1, 10]) + scales).lines()[0, :, 0],
        [0, 1],
    )
    with pytest.raises(ValueError, match="not a feature on the x axis"):
        Drawn(P + gi.stat_pdp(model=model, feature="k") + scales)


def test_a_faded_figure_is_small(forest):
    plot = ggplot(titanic, aes(color="sex")) + gi.stat_ice(model=forest, feature="age", fade=True)
    (plot + gi.stat_pdp() + RUG).save(file := BytesIO(), format="svg", verbose=False)
    assert len(file.getvalue()) < 500_000
