"""Vector files are small and exact."""

import re
from io import BytesIO

import numpy as np
from drawing import DATA, RUG, model, saved
from plotnine import aes, ggplot

import geom_ice as gi
from geom_ice.data import titanic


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


def test_a_faded_figure_is_small(forest):
    plot = ggplot(titanic, aes(color="sex")) + gi.stat_ice(model=forest, feature="age", fade=True)
    (plot + gi.stat_pdp() + RUG).save(file := BytesIO(), format="svg", verbose=False)
    assert len(file.getvalue()) < 500_000
