"""ninejs shows the right tooltip for each mark."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import saved
from plotnine import aes, after_stat, ggplot

import geom_ice as gi

ninejs = pytest.importorskip("ninejs")

HTML = "<b>Ann</b> & <i>Bo</i>"
RANDOM = np.random.default_rng(0)
# Each row's curve is a line at a height of its own, so a position tells whose it is.
ROWS = pd.DataFrame({"x": RANDOM.uniform(0, 1, 120), "height": RANDOM.permutation(120) * 1.0})
ROWS = ROWS.set_axis(1000 + 3 * ROWS.index).assign(
    name=[HTML, *(f"person {i}" for i in range(119))],
    team=list("abc") * 40,
    side=["left", "right"] * 60,
)
ROWS.loc[1000, "height"] = 130  # the highest, so that thinning keeps it
CURVES = {"model": lambda d: d.height + d.x, "feature": "x", "columns": ["x", "height"]}
CROWD = (
    ggplot(ROWS, aes(color="team", tooltip="name"))
    + p9.geom_line(aes("x", "height * 0 - 9"), inherit_aes=False)
    + gi.stat_ice(**CURVES, max_curves=15, fade=True)
    + gi.stat_pdp()
    + gi.geom_feature_rug(kind="histogram")
    + p9.facet_wrap("side")
    + p9.theme(figure_size=(8, 9))
)


def configuration(plot):
    page = ninejs.interactive(plot + p9.theme()) + ninejs.to_html()
    return json.loads(re.search(r'id="plot-data"[^>]*>(.*?)</script>', page, re.S)[1])["axes"], page


def test_there_is_a_shape_for_each_tooltip_and_no_other():
    panels, page = configuration(CROWD)
    groups = re.findall(r'<g [^>]*id="line2d_hover.*?</g>', page, re.S)
    assert [group.count("<path") for group in groups] == [15, 15]
    assert [len(panel["lines"]["tooltip_labels"]) for panel in panels.values()] == [15, 15]


def test_a_tooltip_does_not_split_a_summary():
    plot = CROWD + p9.theme()
    plot.draw()
    assert getattr(plot, "built", plot).layers[2].data.group.nunique() == 3


def test_a_curve_without_a_tooltip_shows_its_rows_label():
    panels, _ = configuration(ggplot(ROWS[:4]) + gi.stat_ice(**CURVES))
    assert panels["axes_1"]["lines"]["tooltip_labels"] == ["1000", "1003", "1006", "1009"]


def test_plain_svg_has_no_shapes_to_point_at():
    assert b"hover" not in saved(CROWD, "svg")


@pytest.fixture(scope="module")
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1000, "height": 1200})
        browser.close()


def pointer(page, plot, folder):
    """Open a plot, and return its layers and a function from a data point to its tooltip."""
    plot = plot + p9.theme()
    shown = ninejs.interactive(plot)
    shown + ninejs.save(folder / "plot.html")
    page.goto((folder / "plot.html").as_uri())
    page.wait_for_selector(".plot-element", state="attached")
    box = page.locator("svg").bounding_box()

    def tooltip_at(panel, x, y):
        pixels = shown.fig.axes[panel - 1].transData.transform([x, y])
        across, up = pixels / shown.fig.bbox.size
        page.mouse.move(0, 0)
        page.mouse.move(box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"])
        tooltip = page.locator("#tooltip")
        return tooltip.inner_text() if tooltip.is_visible() else None

    return [layer.data for layer in getattr(plot, "built", plot).layers], tooltip_at


@pytest.mark.browser
def test_each_curve_of_a_faceted_colored_thinned_and_faded_figure(page, tmp_path):
    layers, tooltip_at = pointer(page, CROWD, tmp_path)
    drawn = ROWS.loc[layers[1].row.unique()]
    assert len(drawn) == 30
    assert HTML in set(drawn.name)
    for row in drawn.itertuples():
        panel = 1 if row.side == "left" else 2
        for x in (0.2, 0.8):
            assert tooltip_at(panel, x, row.height + x) == row.name
    assert page.locator("#tooltip b").count() == 0
    assert tooltip_at(1, 0.5, -9) is None


@pytest.mark.browser
def test_points_beside_plotnines_own(page, tmp_path):
    rows = ROWS[1:9]
    plot = (
        ggplot(rows)
        + p9.geom_point(aes("x", "height + 200", tooltip="team"))
        + gi.geom_ice_point(aes(tooltip="name", shape="side"), **CURVES)
    )
    _, tooltip_at = pointer(page, plot, tmp_path)
    for row in rows.itertuples():
        assert tooltip_at(1, row.x, row.height + row.x) == row.name
        assert tooltip_at(1, row.x, row.height + 200) == row.team


@pytest.mark.browser
def test_tiles(page, tmp_path):
    grid = {"x": [0, 1], "height": [10, 20, 40]}
    mapping = aes(tooltip=after_stat("prediction"))
    layer = gi.stat_pdp2d(mapping, model=CURVES["model"], features=("x", "height"), grid=grid)
    _, tooltip_at = pointer(page, ggplot(ROWS) + layer, tmp_path)
    for x in grid["x"]:
        for height in grid["height"]:
            assert float(tooltip_at(1, x, height)) == x + height


def numbers(tooltip):
    return [float(text.replace(",", "")) for text in re.findall(r"-?\d[\d,]*\.?\d*", tooltip)]


PLANE = pd.DataFrame({"u": np.arange(200) % 20 * 1.0, "v": np.arange(200) // 20 * 1.0})
PLANE = PLANE.assign(kind=list("pq") * 100, y=lambda d: d.u * d.v + 3)


def plane(d):
    return d.u * d.v + 50 * (d.kind == "p")


FIGURES = {
    "overview": lambda: gi.plot_overview(plane, PLANE.drop(columns="y")),
    "marginal": lambda: gi.plot_marginal(plane, PLANE, observed="y"),
    "what if": lambda: gi.plot_what_if(plane, PLANE.iloc[[67], :3], PLANE.iloc[:, :3]),
    "autoplot": lambda: gi.autoplot(gi.pdp(plane, PLANE, "u")),
    "ale": lambda: gi.autoplot(gi.ale(plane, PLANE, "u")),
}


@pytest.mark.browser
@pytest.mark.parametrize("name", FIGURES)
def test_ready_made_figures_show_the_numbers_under_the_pointer(page, tmp_path, name):
    layers, tooltip_at = pointer(page, FIGURES[name](), tmp_path)
    summaries = [layer for layer in layers if "prediction" in layer and "coverage" not in layer]
    points = pd.concat(summaries).dropna(subset=["x", "y", "prediction"])
    assert points.PANEL.nunique() == (1 if name in ("autoplot", "ale") else 3)
    for panel, marks in points.groupby("PANEL", observed=True):
        heights = marks.y
        if marks.x.nunique() > 2:  # the very tip of a line is too small to point at
            marks = marks[marks.x.between(marks.x.min(), marks.x.max(), inclusive="neither")]
        for mark in marks.sample(3, replace=True, random_state=0).itertuples():
            tooltip = tooltip_at(panel, mark.x, mark.y)
            assert tooltip.startswith(f"{mark.feature} = ")
            # Marks can lie on one another, and then the one on top answers.
            shown = numbers(tooltip.splitlines()[1])[0]
            assert np.isclose(heights, shown, rtol=1e-3).any(), tooltip
            assert abs(shown - mark.y) < 0.1 * np.ptp(heights) + 1e-9, tooltip


@pytest.mark.browser
def test_the_interaction_matrix_shows_its_cells(page, tmp_path):
    plot = gi.plot_interactions(plane, PLANE.drop(columns="y"))
    layers, tooltip_at = pointer(page, plot, tmp_path)
    shown = [numbers(tooltip_at(1, cell.x, cell.y + 0.3))[-1] for cell in layers[0].itertuples()]
    assert sorted(shown) == pytest.approx(sorted(plot.data["size"]), rel=0.01, abs=1e-9)


@pytest.mark.browser
def test_a_lines_tooltip_is_that_of_the_point_under_the_pointer(page, tmp_path):
    layer = gi.stat_pdp(aes(tooltip=after_stat("prediction")), **CURVES, grid=[0, 10, 20])
    _, tooltip_at = pointer(page, ggplot(ROWS) + layer, tmp_path)
    for x in (1, 9, 11, 19):
        shown = float(tooltip_at(1, x, ROWS.height.mean() + x))
        assert shown == pytest.approx(ROWS.height.mean() + round(x, -1), rel=1e-3)


@pytest.mark.browser
def test_violins_and_ribbons_show_their_tooltips(page, tmp_path):
    mapping, model = aes(tooltip=after_stat("value")), CURVES["model"]
    violins = gi.geom_ice_violin(mapping, model=model, feature="team")
    _, tooltip_at = pointer(page, ggplot(ROWS) + violins, tmp_path)
    assert [tooltip_at(1, x, 60) for x in (1, 2, 3)] == list("abc")
    ribbon = gi.geom_ice_ribbon(mapping, **CURVES, grid=[0, 10, 20])
    _, tooltip_at = pointer(page, ggplot(ROWS) + ribbon, tmp_path)
    assert [tooltip_at(1, x, 45 + x) for x in (1, 9, 19)] == ["0.0", "10.0", "20.0"]


def test_a_tooltip_that_cannot_be_shown_is_refused():
    tooltip, model = aes(tooltip=after_stat("prediction")), CURVES["model"]
    with pytest.raises(ValueError, match="cannot show a tooltip"):
        gi.geom_pdp_contour(tooltip, model=model, features=("x", "height"))
    with pytest.raises(ValueError, match="rows differ in their tooltip"):
        (ggplot(ROWS) + gi.stat_pdp(aes(tooltip="name"), **CURVES)).draw()
