"""Many lines as one artist, which writes them compactly as SVG.

Matplotlib spends about 25 bytes on a point and repeats the style on every line. Steps in whole
tenths of a point take a fifth of that, and look the same.
"""

from itertools import groupby
from statistics import mode
from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex

from geom_ice._utils.columns import Array

STEPS_PER_POINT = 10


class CurveCollection(LineCollection):
    """Writes solid lines straight to SVG, and otherwise behaves as a `LineCollection`."""

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        styles: Any = self.get_linestyle()
        solid = all(dashes is None for _, dashes in styles)
        plain = solid and self.get_visible() and not self.get_path_effects()
        # While rasterizing, the renderer delegates to one that has no writer.
        if plain and hasattr(renderer, "writer"):
            self._write_svg(renderer.writer, renderer.height)
        else:
            super().draw(renderer)

    def _write_svg(self, writer: Any, height: float) -> None:
        paths, colors = self.get_paths(), np.asarray(self.get_edgecolor())
        attributes = {
            "stroke": [to_hex(color) for color in colors],
            "stroke-opacity": [f"{alpha:.3g}" for alpha in colors[:, 3]],
            "stroke-width": [f"{STEPS_PER_POINT * w:.3g}" for w in np.ravel(self.get_linewidth())],
        }
        cap = str(self.get_capstyle()).replace("projecting", "square")
        joints = {"stroke-linejoin": self.get_joinstyle(), "stroke-linecap": cap}
        start_group(writer, self, height, joints)
        columns = [np.resize(values, len(paths)).tolist() for values in attributes.values()]
        styles = [dict(zip(attributes, style, strict=True)) for style in zip(*columns, strict=True)]
        lines = zip(paths, styles, strict=True)
        # Lines come in order of opacity, so long runs of them can share their style.
        for _, members in groupby(lines, key=lambda line: line[1]["stroke-opacity"]):
            run = list(members)
            shared = {name: mode(style[name] for _, style in run) for name in attributes}
            writer.start("g", shared)
            for path, style in run:
                overrides = {name: value for name, value in style.items() if value != shared[name]}
                points = self.get_transform().transform(path.vertices)
                writer.element("path", attrib=overrides, d=path_data(points, height))
            writer.end("g")
        writer.end("g")


def start_group(writer: Any, artist: Any, height: float, attributes: dict[str, Any]) -> None:
    """Open a group for an artist's unfilled paths, which is clipped to its panel."""
    (left, bottom), (right, top) = to_svg_units(artist.axes.bbox.get_points(), height)
    panel = f"panel_{left}_{top}_{right}_{bottom}_{artist.get_zorder():g}"
    writer.start("clipPath", id=panel)
    writer.element("path", d=f"M{left} {top}H{right}V{bottom}H{left}z")
    writer.end("clipPath")
    group = {"clip-path": f"url(#{panel})", "fill": "none", **attributes}
    writer.start("g", group, transform=f"scale({1 / STEPS_PER_POINT})")


def to_svg_units(points: Array, height: float) -> Array:
    return np.rint(STEPS_PER_POINT * (points * [1, -1] + [0, height])).astype(int)


def path_data(points: Array, height: float) -> str:
    """Return the `d` attribute of a line through two or more points of the page."""
    return "m" + " ".join(map(str, _steps(to_svg_units(points, height)))).replace(" -", "-")


def _steps(points: Array) -> list[int]:
    """Return the moves from point to point, skipping points inside a horizontal run.

    A point at which the line turns back stays, as at the end of an error bar's cap.

    >>> _steps(np.array([[0, 5], [1, 5], [4, 5], [2, 5]]))
    [0, 5, 4, 0, -2, 0]
    """
    dx, dy = np.diff(points, axis=0).T
    is_redundant = (dy[1:] == 0) & (dy[:-1] == 0) & (dx[1:] * dx[:-1] > 0)
    needed = np.r_[True, ~is_redundant, True]
    return np.diff(points[needed], axis=0, prepend=0).ravel().tolist()
