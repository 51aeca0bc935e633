"""What we rely on in plotnine beyond its documentation, shown on plotnine's own layers."""

import ast
from pathlib import Path

import pandas as pd
import plotnine as p9
import pytest
from drawing import DATA, Drawn

import geom_ice
from geom_ice.grammar import plotnine_compat

POINTS = p9.ggplot(DATA, p9.aes("a", "b"))


def spy(**steps):
    """A layer of points that calls a function after each of the named steps."""

    def wrapped(name):
        def step(self, *arguments):
            result = getattr(plotnine_compat.Layer, name)(self, *arguments)
            steps[name](self, *arguments)
            return result

        return step

    layer = object.__new__(
        type("Spy", (plotnine_compat.Layer,), {name: wrapped(name) for name in steps})
    )
    plotnine_compat.take_over(layer, p9.geom_point(size=4))
    return layer


def test_only_one_module_goes_beyond_the_public_names():
    public = {"plotnine", "plotnine.exceptions"}
    offenders = []
    for path in Path(geom_ice.__file__).parent.rglob("*.py"):
        draws = {"grammar", "stats.py", "geoms", "figures"} & set(path.parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            module = getattr(node, "module", None) or ""
            if module.startswith("plotnine") and module not in public:
                offenders.append(path.name)
            is_private = isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[-1]
            is_private = is_private and node.attr != "_replace"  # a named tuple's public method
            if draws and is_private and ast.unparse(node.value) != "self":
                offenders.append(path.name)
    assert set(offenders) == {"plotnine_compat.py"}


def test_the_steps_of_a_build_and_their_order():
    names = ["setup", "compute_aesthetics", "compute_statistic", "map_statistic", "setup_data"]
    names += ["compute_position", "use_defaults", "finish_statistics", "draw"]
    calls = []
    Drawn(POINTS + spy(**{name: lambda *_, name=name: calls.append(name) for name in names}))
    assert calls == names


def test_only_the_build_passes_scales_to_use_defaults():
    counts = []
    Drawn(POINTS + p9.aes(color="g") + spy(use_defaults=lambda *args: counts.append(len(args))))
    assert counts == [4, 3]


def test_evaluate_mapping():
    frame = plotnine_compat.evaluate_mapping({"x": "factor(k)", "y": "1"}, DATA, POINTS)
    assert (frame.x.dtype, frame.y.tolist()) == ("category", [1] * 90)


def test_resolve_variable():
    assert plotnine_compat.resolve_variable("DATA", POINTS) is DATA
    assert plotnine_compat.resolve_variable("DATA.a", POINTS) == "DATA.a"


def test_evaluate_facets():
    frame = plotnine_compat.evaluate_facets(["g", "k > 2", "absent"], DATA, POINTS)
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"g": DATA.g, "k > 2": DATA.k > 2}))


def test_registered():
    geoms = plotnine_compat.registered("geom")
    assert (geoms["line"], geoms["pdp"]) == (p9.geom_line, geom_ice.geom_pdp)


def test_parameters_of():
    assert {"width", "just", "position", "na_rm"} <= plotnine_compat.parameters_of(
        p9.geom_col
    ).keys()


def test_take_over():
    assert set(Drawn(POINTS + spy()).layers[0]["size"]) == {4}


def test_introduce_geom():
    layer = spy()
    layer.zorder = 7
    plotnine_compat.introduce_geom(layer, POINTS)
    assert (layer.geom.params["zorder"], layer.geom.params["raster"]) == (7, False)
    assert layer.geom.environment is POINTS.environment


def test_transform_of():
    assert plotnine_compat.transform_of(p9.scale_x_log10()).transform(100) == pytest.approx(2)


def test_panel_scales_and_scale_positions():
    def narrow_the_second(layer, plot):
        position = plotnine_compat.scale_positions(plot, "x")[2]
        plotnine_compat.panel_scales(plot, "x")[position] = p9.scale_x_continuous(
            limits=(-9, 9), expand=(0, 0)
        )

    plot = POINTS + spy(compute_aesthetics=narrow_the_second) + p9.facet_wrap("g", scales="free_x")
    assert [ax.get_xlim() == (-9, 9) for ax in Drawn(plot).axes] == [False, True, False]


def test_replace_facet():
    plot = POINTS + spy(
        setup=lambda _, plot: plotnine_compat.replace_facet(plot, p9.facet_wrap("g"))
    )
    assert len(Drawn(plot).axes) == 3


def test_plot_on_page_and_its_texts():
    pages = []

    def add_caption(layer, layout, coord):
        pages.append(plotnine_compat.plot_on_page(layout))
        pages[0].labels.caption = "late"

    drawn = Drawn(POINTS + spy(draw=add_caption) + p9.facet_wrap("side"))
    titles = {name: text.get_text() for name, text in plotnine_compat.titles_of(pages[0]).items()}
    assert titles == {"axis_title_x": "a", "axis_title_y": "b", "plot_caption": "late"}
    strips = [(text.get_text(), ax) for text, ax in plotnine_compat.strips_of(pages[0])]
    assert strips == list(zip(["left", "right"], drawn.axes, strict=True))


def test_themed():
    plot = POINTS + p9.theme_minimal(base_size=20)
    assert plotnine_compat.themed(plot, "axis_text_x", "size") == 16
    assert plotnine_compat.themed(plot, "panel_background", "facecolor") is None


def test_a_panels_view_can_change_until_its_axes_are_drawn():
    def widen(layer, layout, coord):
        side = layout.panel_params[0].x
        side.range, side.breaks, side.labels = (-9, 9), [5], ["five"]

    drawn = Drawn(POINTS + spy(draw=widen))
    assert (drawn.axes[0].get_xlim(), drawn.ticks()) == ((-9, 9), ["five"])


def test_replace_coordinates():
    class Flipped(plotnine_compat.DefaultCoordinates, p9.coord_flip):
        pass

    plot = POINTS + spy(setup=lambda _, plot: plotnine_compat.replace_coordinates(plot, Flipped))
    plot.coordinates = plotnine_compat.DefaultCoordinates()
    assert Drawn(plot).axes[0].get_xlim() == Drawn(POINTS).axes[0].get_ylim()


def test_join_legend():
    scale = p9.scale_color_identity(name="Notes", limits=["a note"], guide="legend")
    scale.aesthetics = ["note"]
    joining = spy(finish_statistics=lambda layer: plotnine_compat.join_legend(layer, "note"))
    assert "a note" in Drawn(POINTS + joining + scale).words
