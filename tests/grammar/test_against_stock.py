"""Each stat, through each part of the grammar, draws what a stock geom draws from its result."""

from functools import cache

import numpy as np
import plotnine as p9
import pytest
from drawing import DATA, Drawn, model
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from oracles import close
from plotnine import aes, ggplot
from scipy.spatial import KDTree

import geom_ice as gi

ROWS = DATA[:24].assign(b=DATA.b + 0.2, k=DATA.k + 1)
GRID = {"grid": [0.5, 1, 2, 4]}
PAIR = {"grid": {"b": [1, 2, 3], "k": [2, 4, 6]}}
# Our layer, its function and settings, the stock geom, and what that maps.
CASES = {
    "ice": (
        gi.stat_ice,
        gi.ice,
        "b",
        GRID,
        p9.geom_line,
        {"group": "row + 99 * (side == 'right')"},
    ),
    "pdp": (gi.stat_pdp, gi.pdp, "b", GRID, p9.geom_line, {}),
    "ale": (gi.stat_ale, gi.ale, "b", {"add_mean": True, "grid": [0.2, 2, 4.2]}, p9.geom_line, {}),
    "mplot": (gi.stat_mplot, gi.mplot, "b", {"n_bins": 3}, p9.geom_line, {}),
    "pdp bars": (gi.geom_pdp_bar, gi.pdp, "g", {}, p9.geom_col, {}),
    "pdp points": (gi.stat_pdp, gi.pdp, "g", {}, p9.geom_point, {}),
    "mplot points": (gi.stat_mplot, gi.mplot, "g", {}, p9.geom_point, {}),
}
ANY = {
    "plain": [],
    "flip": [p9.coord_flip()],
    "fixed": [p9.coord_fixed(0.2)],
    "zoom": [p9.coord_cartesian(ylim=(2, 12))],
    "bent y": [p9.coord_trans(y="sqrt"), p9.scale_y_continuous(expand=(0, 0))],
    "log y": [p9.scale_y_log10()],
    "reversed y": [p9.scale_y_reverse()],
    "no expansion": [p9.scale_y_continuous(expand=(0, 0))],
    "hline": [p9.geom_hline(yintercept=60)],
    "vline": [p9.geom_vline(xintercept=1.5)],
    "rect": [p9.annotate("rect", xmin=1.2, xmax=2.4, ymin=1, ymax=70, alpha=0.1)],
    "panels": [p9.facet_wrap("side", scales="free_y")],
}
OF_NUMBERS = {
    "bent x": [p9.coord_trans(x="log10")],
    "log x": [p9.scale_x_log10()],
    "reversed x": [p9.scale_x_reverse()],
    "wide limits": [p9.xlim(0, 9)],
    "text": [p9.annotate("text", x=7, y=3, label="far")],
}
OF_LEVELS = {
    "limits": [p9.scale_x_discrete(limits=list("pqr"))],
    "reversed": [p9.scale_x_discrete(limits=reversed)],
}
POSITIONS = {
    "identity": p9.position_identity(),
    "dodge": p9.position_dodge(0.3),
    "dodge2": p9.position_dodge2(0.3),
    "stack": p9.position_stack(),
    "fill": p9.position_fill(),
    "nudge": p9.position_nudge(0.1, 2),
    "no jitter": p9.position_jitter(0, 0),
}
if hasattr(p9, "coord_radial"):
    OF_NUMBERS["radial"] = [p9.coord_radial()]


def marks(drawn, panel):
    """The vertices of everything that the first layer drew."""
    ax, vertices = drawn.axes_before_layout[panel], []
    for artist in (*ax.lines, *ax.collections):
        if artist.get_zorder() // 1 != 1:
            continue
        if isinstance(artist, PathCollection):
            vertices.append(artist.get_offsets())
        elif isinstance(artist, LineCollection | PolyCollection):
            vertices += [path.vertices for path in artist.get_paths()]
        else:
            vertices.append(artist.get_xydata())
    return np.concatenate(vertices)


def assert_alike(ours, theirs):
    is_bent = not ours.coordinates.is_linear
    ours, theirs = Drawn(ours), Drawn(theirs)
    # Only our plot is laid out, since that step can fail or move marks in our code alone.
    pairs = zip(ours.axes, theirs.axes_before_layout, strict=True)
    for panel, (our_ax, stock_ax) in enumerate(pairs):
        close(our_ax.axis(), stock_ax.axis(), 1e-6)
        size = np.abs(np.diff(np.reshape(stock_ax.axis(), (2, 2))).T)
        actual, expected = marks(ours, panel) / size, marks(theirs, panel) / size
        for first, second in ((actual, expected), (expected, actual)):
            # Bent lines are cut into other pieces, and so agree only to the length of one.
            room = np.median(np.hypot(*np.diff(second, axis=0).T)) * 8 if is_bent else 1e-9
            assert KDTree(second).query(first)[0].max() <= room


@cache
def result_of(case):
    _, function, feature, settings, *_ = CASES[case]
    return function(model, ROWS, feature, by="side", **settings)


def both(case, position=None):
    layer, _, feature, settings, geom, mapping = CASES[case]
    frame = result_of(case).to_frame()
    placing = {} if position is None else {"position": position}
    stock = placing or ({"position": p9.position_dodge(0.8)} if feature == "g" else {})
    if geom is p9.geom_col:
        stock = stock | {"width": 0.8}
    return (
        ggplot(ROWS, aes(color="side"))
        + layer(model=model, feature=feature, **settings, **placing),
        ggplot(frame, aes(color="side")) + geom(aes("value", "prediction", **mapping), **stock),
    )


@pytest.mark.sweep(quick=10)
@pytest.mark.parametrize(
    ("case", "addition"),
    [
        pytest.param(case, addition, id=f"{case}-{name}")
        for case, (_, _, feature, *_) in CASES.items()
        for name, addition in (ANY | (OF_LEVELS if feature == "g" else OF_NUMBERS)).items()
        if (case, name) != ("pdp bars", "bent y")  # plotnine 0.15 joins a group's bars into one
    ],
)
def test_coordinates_scales_and_annotations(case, addition):
    ours, theirs = both(case)
    assert_alike(ours + addition, theirs + addition)


@pytest.mark.sweep(quick=6)
@pytest.mark.filterwarnings("ignore::plotnine.exceptions.PlotnineWarning")
@pytest.mark.parametrize("position", POSITIONS)
@pytest.mark.parametrize("case", ["ice", "pdp", "ale", "mplot", "pdp bars"])
def test_positions(case, position):
    assert_alike(*both(case, POSITIONS[position]))


@pytest.mark.parametrize("position", ["identity", "stack", "fill", "nudge", "no jitter"])
def test_positions_of_points(position):
    ours, theirs = (Drawn(plot) for plot in both("pdp points", POSITIONS[position]))
    close(*(sorted(map(tuple, marks(drawn, 0).data)) for drawn in (ours, theirs)))


@pytest.mark.sweep(quick=5)
@pytest.mark.parametrize(
    "name",
    ["plain", "flip", "fixed", "zoom", "reversed y", "hline", "rect", "panels", "reversed x"],
)
@pytest.mark.parametrize("stat", ["pdp2d", "ale2d"])
def test_surfaces(stat, name):
    settings = PAIR if stat == "pdp2d" else {"grid": {"b": [0, 2.5, 5], "k": [0, 3, 6]}}
    by = {"by": "side"} if name == "panels" else {}
    frame = getattr(gi, stat)(model, ROWS, ("b", "k"), **settings, **by).to_frame()
    if stat == "ale2d":  # a tile for each bin with rows, which a result has at its upper edges
        frame = frame[frame.n > 0].assign(value=frame.value - 1.25, value2=frame.value2 - 1.5)
    size = {"width": 1, "height": 2} if stat == "pdp2d" else {"width": 2.5, "height": 3}
    addition = (ANY | OF_NUMBERS)[name]
    ours = ggplot(ROWS) + getattr(gi, f"stat_{stat}")(model=model, features=("b", "k"), **settings)
    theirs = ggplot(frame) + p9.geom_tile(aes("value", "value2", fill="prediction"), **size)
    assert_alike(ours + addition, theirs + addition)


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize(
    "layer", [gi.geom_ice, gi.geom_ice_violin, gi.geom_ice_ribbon, gi.geom_pdp_bar, gi.geom_pdp]
)
def test_bent_coordinates_draw_the_same_marks(layer):
    ordered = ROWS.assign(g=ROWS.g.cat.as_ordered())
    plot = ggplot(ordered, aes(color="side")) + layer(model=model, feature="g")
    straight, bent = Drawn(plot), Drawn(plot + p9.coord_trans(y="sqrt"))
    for before, after in zip(straight.axes[0].collections, bent.axes[0].collections, strict=True):
        for path, bent_path in zip(before.get_paths(), after.get_paths(), strict=True):
            (left, low), (right, high) = path.get_extents().get_points()
            close(bent_path.get_extents().extents, [left, np.sqrt(low), right, np.sqrt(high)])


def test_the_rug_under_bent_coordinates():
    plot = (
        ggplot(ROWS)
        + gi.stat_ice(model=model, feature="b", quantiles=(0, 1))
        + gi.geom_feature_rug()
    )
    drawn = Drawn(plot + p9.coord_trans(x="sqrt", y="sqrt"))
    close(drawn.lines()[:, :, 0].T, [np.sqrt(np.sort(ROWS.b))] * 2)
    close(drawn.lines()[:, 0, 1], drawn.axes[0].get_ylim()[0])
