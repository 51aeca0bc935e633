"""Many lines as one artist, which writes them compactly as SVG.

Matplotlib spends about 25 bytes on a point and repeats the style on every line. Steps in whole
tenths of a point take a fifth of that, and look the same.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import allow_rasterization
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex

from geom_ice._utils.columns import Array

STEPS_A_POINT = 10


class CurveCollection(LineCollection):
    """A `LineCollection` in every other format, and for lines with dashes or effects."""

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        styles: Any = self.get_linestyle()
        solid = all(dashes is None for _, dashes in styles)
        plain = solid and self.get_visible() and not self.get_path_effects()
        # While rasterizing, the renderer stands for one that has no writer.
        if plain and hasattr(renderer, "writer"):
            self._write_svg(renderer.writer, renderer.height)
        else:
            super().draw(renderer)

    def _write_svg(self, writer: Any, height: float) -> None:
        def on_page(points: Array) -> Array:
            return np.rint(STEPS_A_POINT * (points * [1, -1] + [0, height])).astype(int)

        paths, colours = self.get_paths(), np.asarray(self.get_edgecolor())
        looks = {
            "stroke": [to_hex(colour) for colour in colours],
            "stroke-opacity": [f"{alpha:.3g}" for alpha in colours[:, 3]],
            "stroke-width": [f"{STEPS_A_POINT * w:.3g}" for w in np.ravel(self.get_linewidth())],
        }
        (left, bottom), (right, top) = on_page(self.axes.bbox.get_points())  # type: ignore[union-attr]
        panel = f"panel_{left}_{top}_{right}_{bottom}_{self.get_zorder():g}"
        writer.start("clipPath", id=panel)
        writer.element("path", d=f"M{left} {top}H{right}V{bottom}H{left}z")
        writer.end("clipPath")
        group = {
            "clip-path": f"url(#{panel})",
            "fill": "none",
            "stroke-linejoin": self.get_joinstyle(),
            "stroke-linecap": str(self.get_capstyle()).replace("projecting", "square"),
        }
        writer.start("g", group, transform=f"scale({1 / STEPS_A_POINT})")
        styles = pd.DataFrame({name: np.resize(own, len(paths)) for name, own in looks.items()})
        # Lines come in order of opacity, so long runs of them can share their style.
        for _, run in styles.groupby(
            (styles["stroke-opacity"] != styles["stroke-opacity"].shift()).cumsum()
        ):
            shared = {name: str(own.mode()[0]) for name, own in run.items()}
            writer.start("g", shared)
            for i, style in zip(run.index, run.to_dict("records"), strict=True):
                steps = _steps(on_page(self.get_transform().transform(paths[i].vertices)))
                own = {name: value for name, value in style.items() if value != shared[name]}
                writer.element(
                    "path", attrib=own, d="m" + " ".join(map(str, steps)).replace(" -", "-")
                )
            writer.end("g")
        writer.end("g")


def _steps(points: Array) -> list[int]:
    """From each point to the next, passing over those in the middle of a level stretch.

    A point at which the line turns back stays, as at the end of an error bar's cap.

    >>> _steps(np.array([[0, 5], [1, 5], [4, 5], [2, 5]]))
    [0, 5, 4, 0, -2, 0]
    """
    across, up = np.diff(points, axis=0).T
    goes_on = (up[1:] == 0) & (up[:-1] == 0) & (across[1:] * across[:-1] > 0)
    needed = np.r_[True, ~goes_on, True]
    return np.diff(points[needed], axis=0, prepend=0).ravel().tolist()
