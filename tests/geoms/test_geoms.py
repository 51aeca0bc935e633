import re
from io import BytesIO

import matplotlib
import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, Drawn, model
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.contour import ContourSet
from oracles import close, loop, values
from plotnine import aes, coord_flip, facet_wrap, ggplot, theme_minimal

import geom_ice as gi
from geom_ice.data import titanic

BY_LEVEL = loop(model, DATA, "g", "rqp")
GEOMS = [name for name in gi.__all__ if name.startswith(("geom_", "stat_"))]


@pytest.mark.parametrize("name", GEOMS)
@pytest.mark.parametrize("addition", [coord_flip(), facet_wrap("side"), theme_minimal()])
def test_every_layer_draws_something(name, addition):
    paired = name.endswith(("2d", "tile", "contour"))
    settings = {"features": ("a", "b")} if paired else {"feature": "b"}
    without_model = {"geom_feature_rug": {}, "stat_observed": {"observed": "y"}}
    settings |= without_model.get(name, {"model": model})
    mapping = aes() if paired else aes(color="g")
    drawn = Drawn(ggplot(DATA, mapping) + getattr(gi, name)(**settings) + addition)
    assert all(ax.collections for ax in drawn.axes)


def test_bars_start_from_zero_and_dodge():
    boxes = Drawn(
        ggplot(DATA, aes(fill="side")) + gi.geom_pdp_bar(model=model, feature="g")
    ).boxes()
    boxes = boxes[boxes[:, 0].argsort()]
    means = [BY_LEVEL[DATA.side == side].mean(axis=0) for side in ("left", "right")]
    close(boxes[:, 3], np.transpose(means).ravel())
    close(boxes[:, 1], 0)
    assert (boxes[1:, 0] >= boxes[:-1, 2] - 1e-9).all()


def test_violins_span_the_curves_and_mark_the_median():
    plot = ggplot(DATA) + gi.stat_ice(model=model, feature="g", max_curves=5)
    drawn = Drawn(plot)
    close(drawn.boxes()[:, [1, 3]].T, [BY_LEVEL.min(axis=0), BY_LEVEL.max(axis=0)])
    close(drawn.lines()[:, 0, 1], np.median(BY_LEVEL, axis=0))
    dodged = Drawn(plot + aes(fill="side")).boxes()
    dodged = dodged[dodged[:, 0].argsort()]
    assert len(dodged) == 6
    assert (dodged[1:, 0] > dodged[:-1, 2]).all()


def test_curves_run_across_levels():
    lines = Drawn(ggplot(DATA) + gi.geom_ice(model=model, feature="g")).lines()
    close(np.sort(lines[:, :, 1], axis=0), np.sort(BY_LEVEL, axis=0))


def test_presets():
    ask = {"model": lambda d: 3 * d.b + d.a, "feature": "b"}
    close(Drawn(ggplot(DATA) + gi.geom_ice_centered(**ask)).lines()[:, 0, 1], 0)
    close(Drawn(ggplot(DATA) + gi.geom_ice_derivative(**ask)).lines()[:, :, 1], 3)


def test_points_lie_at_the_rows_own_values():
    drawn = Drawn(ggplot(DATA) + gi.geom_ice(model=model, feature="k") + gi.geom_ice_point())
    dots = drawn.collections(PathCollection)[0].get_offsets()
    close(sorted(map(tuple, dots)), sorted(zip(DATA.k, model(DATA), strict=True)))


def test_ribbon_holds_the_quantiles():
    layer = gi.geom_ice_ribbon(model=model, feature="k", widths=[0.8])
    (data,) = Drawn(ggplot(DATA) + layer).layers
    expected = np.quantile(loop(model, DATA, "k", range(6)), [0.1, 0.9], axis=0)
    close(data[["lower", "upper"]].T, expected)


def test_tiles_leave_no_gaps():
    grid = {"a": [0, 0.1, 5], "b": [1, 2, 9, 10]}
    boxes = Drawn(ggplot(DATA) + gi.stat_pdp2d(model=model, features=("a", "b"), grid=grid)).boxes()
    whole = boxes[:, 2:].max(axis=0) - boxes[:, :2].min(axis=0)
    close((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum(), whole.prod())


def test_empty_cells_of_ale_are_drawn_empty():
    data, edges = pd.DataFrame({"a": [0.5, 0.5, 1.5], "b": [0.5, 1.5, 0.5]}), [0, 1, 2]
    layer = gi.stat_ale2d(
        model=lambda d: d.a * d.b, features=("a", "b"), grid={"a": edges, "b": edges}
    )
    assert Drawn(ggplot(data) + layer).boxes()[:, :2].tolist() == [[0, 0], [0, 1], [1, 0]]


def test_contours_follow_the_surface():
    layer = gi.geom_pdp_contour(model=lambda d: d.a + 2 * d.b, features=("a", "b"))
    (contours,) = Drawn(ggplot(DATA) + layer).collections(ContourSet)
    points = np.concatenate([p.vertices for p in contours.get_paths()]) @ [1, 2]
    assert np.abs(points[:, None] - contours.levels).min(axis=1).max() < 1e-6


@pytest.mark.parametrize("kind", ["rug", "deciles", "histogram", "density"])
def test_the_rug_never_widens_the_features_axis(kind):
    plot = ggplot(DATA) + gi.stat_pdp(model=model, feature="b", limits=(1, 2))
    bare, rugged = (Drawn(p).axes[0] for p in (plot, plot + gi.geom_feature_rug(kind=kind)))
    assert (bare.get_xlim(), len(rugged.collections)) == (rugged.get_xlim(), 2)
    assert (bare.get_ylim() == rugged.get_ylim()) == (kind in ("rug", "deciles"))


def test_the_rug_shows_the_reference_data():
    plot = ggplot(DATA[:3]) + gi.stat_ice(
        model=model, feature=["b", "g"], reference=DATA, quantiles=(0, 1)
    )
    drawn = Drawn(plot + gi.geom_feature_rug())
    close(drawn.lines()[:, 0, 0], np.sort(DATA.b))
    assert {f"n = {count}" for count in DATA.g.value_counts()} <= drawn.words


def test_bands_and_error_bars():
    fitted = smf.ols("y ~ b + g", DATA).fit()
    drawn = Drawn(ggplot(DATA) + gi.stat_pdp(model=fitted, feature=["b", "g"], se=True))
    line, levels = (gi.pdp(fitted, DATA, feature, se=True) for feature in "bg")
    close(drawn.boxes()[0, [1, 3]], [values(line, "lower").min(), values(line, "upper").max()])
    close(drawn.lines(panel=1)[:, [0, -1], 1], levels.to_frame()[["lower", "upper"]])
    assert "95% confidence intervals." in drawn.words


def test_curves_fade_along_their_length():
    data = pd.DataFrame({"a": np.linspace(0, 1, 200), "b": np.linspace(0, 1, 200)})
    layer = gi.stat_ice(data=data[:1], model=lambda d: d.a, feature="a", fade=True)
    (curve,) = Drawn(ggplot(data) + layer).collections(LineCollection)
    by_start = np.argsort([segment[0, 0] for segment in curve.get_segments()])
    first, *_, last = curve.get_colors()[by_start]
    assert first[3] == 1 > 2 * last[3]
    assert (last[:3] > first[:3]).all()


def test_more_curves_are_fainter_but_legend_keys_are_not():
    few, many = (
        Drawn(
            ggplot(titanic, aes(color="sex"))
            + gi.stat_ice(model=lambda d: d.parch, feature="parch", sample=n)
        )
        for n in (8, 800)
    )
    assert few.layers[0].alpha.min() > 0.9 > 0.2 > many.layers[0].alpha.max()
    keys = [
        line
        for box in many.figure.artists
        for line in box.findobj(lambda a: hasattr(a, "get_xdata"))
    ]
    assert [key.get_alpha() or 1 for key in keys] == [1, 1]


def test_identity_draws_a_results_frame():
    frame = gi.ice(model, DATA, "k").to_frame()
    drawn = Drawn(ggplot(frame) + gi.geom_ice(stat="identity"))
    close(drawn.lines()[:, :, 1].mean(axis=0), loop(model, DATA, "k", range(6)).mean(axis=0))
    bars = ggplot(gi.pdp(model, DATA, "g").to_frame()) + gi.geom_pdp_bar(stat="identity")
    close(Drawn(bars).boxes()[:, 3], BY_LEVEL.mean(axis=0))
    pair = gi.pdp2d(model, DATA, ("k", "g")).to_frame()
    assert len(Drawn(ggplot(pair) + gi.geom_pdp_tile(stat="identity")).boxes()) == 18


def test_missing_stands_apart_on_a_numeric_axis():
    layer = gi.stat_pdp(model=lambda d: d.b.fillna(9), feature="b", grid=[0, 1], missing=True)
    drawn = Drawn(ggplot(DATA) + layer)
    close(drawn.lines()[:, :, 1], [[0, 1], [9, 9]])
    assert "missing" in drawn.words


def saved(plot, kind):
    plot.save(file := BytesIO(), format=kind, verbose=False)
    return file.getvalue()


def test_vector_files_are_small_and_hold_no_pixels(forest):
    plot = ggplot(titanic) + gi.stat_ice(model=forest, feature="age")
    svg, pdf = saved(plot, "svg"), saved(plot, "pdf")
    assert max(len(svg), len(pdf)) < 500_000
    assert b"<image" not in svg
    assert b"/Subtype /Image" not in pdf
    assert b"<image" in saved(
        ggplot(DATA) + gi.stat_ice(model=model, feature="b", raster=True), "svg"
    )


def test_svg_has_the_lines_where_matplotlib_puts_them():
    def svg(**style):
        return saved(
            ggplot(DATA) + gi.stat_pdp(model=model, feature="k", color="#123456", **style), "svg"
        ).decode()

    ours = re.search(r'#123456.*?<path d="m([-\d ]+)"', svg(), re.DOTALL)[1]
    theirs = re.search(r'<path d="([^"]+)"[^>]*#123456', svg(linetype="dashed"))[1]
    steps, points = (
        np.array(re.findall(r"-?[\d.]+", d), float).reshape(-1, 2) for d in (ours, theirs)
    )
    assert np.abs(steps.cumsum(axis=0) / 10 - points).max() < 0.051


def test_curves_are_one_collection():
    drawn = Drawn(ggplot(DATA, aes(color="g")) + gi.stat_ice(model=model, feature="b"))
    assert (len(drawn.axes[0].collections), drawn.collections(PolyCollection)) == (1, [])


@pytest.mark.parametrize("name", ["geom_ice_violin", "geom_ice_ribbon"])
def test_identity_gives_the_same_shapes(name):
    geom, feature = getattr(gi, name), "g" if name.endswith("violin") else "k"
    stored = ggplot(gi.ice(model, DATA, feature).to_frame()) + geom(stat="identity")
    close(Drawn(stored).boxes(), Drawn(ggplot(DATA) + geom(model=model, feature=feature)).boxes())


def test_identity_rug():
    frame = gi.pdp(model, DATA, "k").to_frame()
    plot = ggplot(frame) + gi.geom_pdp(stat="identity") + gi.geom_feature_rug(stat="identity")
    close(Drawn(plot).lines()[:, 0, 0], range(6))


def test_the_band_reaches_plotnines_geoms():
    fitted = smf.ols("y ~ b", DATA).fit()
    layer = gi.stat_pdp(model=fitted, feature="b", se=True, geom="ribbon")
    close(
        Drawn(ggplot(DATA) + layer).layers[0].ymax,
        values(gi.pdp(fitted, DATA, "b", se=True), "upper"),
    )


def test_coloured_contours_and_faded_violins():
    contours = gi.geom_pdp_contour(aes(color="side"), model=model, features=("a", "b"))
    assert len(Drawn(ggplot(DATA) + contours).collections(ContourSet)) == 2
    data = DATA.assign(side=DATA.a > 0)
    violins = gi.stat_ice(data=data[data.side], model=model, feature="side", fade=True)
    opacity = Drawn(ggplot(data) + violins).layers[0].groupby("x").alpha.max()
    assert opacity.iloc[0] < opacity.iloc[1] == 1


def test_ale_tiles_hold_the_mean_of_their_corners():
    def product(d):
        return d.a * d.b

    surface = gi.ale2d(product, DATA, ("a", "b"), n_bins=3).to_frame()
    corners = surface.pivot(index="value", columns="value2", values="prediction").to_numpy()
    means = (corners[1:, 1:] + corners[1:, :-1] + corners[:-1, 1:] + corners[:-1, :-1]) / 4
    drawn = Drawn(ggplot(DATA) + gi.stat_ale2d(model=product, features=("a", "b"), n_bins=3))
    close(drawn.layers[0].pivot(index="x", columns="y", values="prediction"), means)
    assert means[0, 0] > 0 > means[0, -1]


@pytest.mark.parametrize(
    "layer",
    [
        gi.stat_ale2d(model=lambda d: d.a * d.b, features=("a", "b"), n_bins=3),
        gi.stat_pdp2d(model=gi.difference(lambda d: 3 * d.a, lambda d: d.b), features=("a", "b")),
    ],
)
def test_a_signed_surface_is_red_above_zero_and_blue_below(layer):
    drawn = Drawn(ggplot(DATA) + layer)
    red, _, blue, _ = drawn.collections(PolyCollection)[0].get_facecolors().T
    heights = drawn.layers[0].prediction.to_numpy()
    clear = np.abs(heights) > 0.1 * np.abs(heights).max()
    assert np.sign(red - blue)[clear].tolist() == np.sign(heights)[clear].tolist()


def test_thinning_is_seeded_and_the_same_in_every_layer():
    def rows(**seed):
        layer = gi.stat_ice(model=model, feature="k", max_curves=9, **seed)
        return [set(data.row) for data in Drawn(ggplot(DATA) + layer + gi.geom_ice_point()).layers]

    (first, dots), (again, _), (other, _) = rows(), rows(), rows(random_state=1)
    assert len(first) == 9
    assert first == dots == again != other


def test_deciles():
    plot = (
        ggplot(DATA) + gi.stat_pdp(model=model, feature="b") + gi.geom_feature_rug(kind="deciles")
    )
    close(Drawn(plot).lines()[:, 0, 0], np.sort(DATA.b)[8:81:9])  # every ninth of 90


def test_a_line_over_curves_has_a_halo():
    ask = {"model": model, "feature": "k"}
    alone, over = (
        Drawn(ggplot(DATA) + layers).collections(LineCollection)[-1]
        for layers in (gi.stat_pdp(**ask), [gi.stat_ice(**ask), gi.stat_pdp()])
    )
    assert [len(line.get_path_effects() or []) for line in (alone, over)] == [0, 1]


PARENTS = {
    gi.geom_ice: p9.geom_path,
    gi.geom_pdp: p9.geom_path,
    gi.geom_ice_point: p9.geom_point,
    gi.geom_pdp_point: p9.geom_point,
    gi.geom_pdp_bar: p9.geom_col,
    gi.geom_ice_ribbon: p9.geom_ribbon,
    gi.geom_ice_violin: p9.geom_violin,
    gi.geom_pdp_tile: p9.geom_tile,
    gi.geom_feature_rug: p9.geom_rug,
}
OTHER_VALUES = {
    "lineend": "round",
    "linejoin": "bevel",
    "arrow": p9.arrow(),
    "just": 0,
    "width": 0.3,
    "height": 0.3,
    "stroke": 3,
    "outline_type": "upper",
    "draw_quantiles": [0.1, 0.9],
    "style": "left",
    "scale": "count",
    "trim": False,
    "quantile_color": "red",
    "quantile_colour": "red",
    "quantile_size": 3,
    "quantile_linetype": "dashed",
    "sides": "t",
    "length": 0.2,
    "linetype": "dashed",
    "size": 3,
    "alpha": 0.6,
    "shape": "s",
}


@pytest.mark.parametrize("geom", PARENTS)
def test_plotnines_parameters_all_change_the_figure(geom):
    parent = PARENTS[geom]
    assert issubclass(geom, parent)
    ask = {"feature": "a"} if parent is p9.geom_rug else {"feature": "k", "model": model}
    if parent is p9.geom_tile:
        ask = {"model": model, "features": ("k", "g")}
    if parent in (p9.geom_tile, p9.geom_col, p9.geom_ribbon):
        ask |= {"color": "black"} | ({} if parent is p9.geom_tile else {"fill": "grey"})
    plot = ggplot(DATA[:30])
    if parent is p9.geom_rug:
        plot += p9.geom_blank(aes("a", "b"))
    names = {*parent.DEFAULT_PARAMS, *parent.DEFAULT_AES}
    names -= {"stat", "position", "na_rm", "color", "fill", "weight", "where"}

    def page(**style):
        with matplotlib.rc_context({"svg.hashsalt": "fixed"}):
            svg = saved(plot + geom(**ask, **style), "svg")
        return re.sub(rb"<dc:date>.*</dc:date>", b"", svg)

    plain = page()
    assert page() == plain
    assert [name for name in names if page(**{name: OTHER_VALUES[name]}) == plain] == []


@pytest.mark.parametrize("geom", [gi.geom_pdp_bar, gi.geom_ice_violin])
@pytest.mark.parametrize("outline", ["#0072B2", "#5B86A6"])
def test_an_outline_may_have_a_default_colour(geom, outline):
    plot = ggplot(DATA, aes(fill="side")) + geom(model=model, feature="g", color=outline)
    edges = Drawn(plot).collections(PolyCollection)[0].get_edgecolors()
    close(edges, np.tile(matplotlib.colors.to_rgba(outline), (6, 1)))


@pytest.mark.parametrize("center", [False, True])
def test_a_dot_is_the_rows_own_prediction(center):
    data = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 200), 0.501]})
    layer = gi.geom_ice_point(model=lambda d: 5 + (d.x > 0.5), feature="x", center=center)
    dots = Drawn(ggplot(data) + layer).layers[0].set_index("row")
    close(dots.y, (0 if center else 5) + (data.x[dots.index] > 0.5))
    assert 200 in dots.index


def test_the_curves_of_a_few_rows_pass_through_their_dots():
    data = pd.DataFrame({"x": np.linspace(0, 1, 500)})
    plot = ggplot(data) + gi.stat_ice(model=lambda d: d.x**2, feature="x", center=True)
    few = data.loc[[0, 123, 499]]
    everyone, curves, dots = Drawn(
        plot + gi.stat_ice(data=few) + gi.geom_ice_point(data=few)
    ).layers
    close(dots.y, few.x**2 - everyone.x.min() ** 2)
    assert set(zip(dots.x, dots.y, strict=True)) <= set(zip(curves.x, curves.y, strict=True))
