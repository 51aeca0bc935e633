"""Fits text to the figure. This waits for plotnine's layout, when real sizes are known."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from plotnine import ggplot

from geom_ice.grammar.plotnine_compat import AXES, DiscreteScale, Layout, strips_of, titles_of
from geom_ice.grammar.render.text import wrapped
from geom_ice.grammar.render.ticks import fit_ticks, font_size_in_pixels

MIN_LINE_LENGTH = 8  # characters


class BeforeRendering(Artist):
    """An invisible artist that is drawn before the panels, and calls a function once."""

    zorder: float = -1e9

    def __init__(self, callback: Callable[[], None]) -> None:
        super().__init__()
        self.callback = callback
        self.has_run = False

    def draw(self, renderer: RendererBase) -> None:
        if not self.has_run:
            self.has_run = True
            self.callback()


def fit_text_after_layout(plot: ggplot, layout: Layout) -> None:
    fitter = BeforeRendering(partial(_fit_text, plot, layout))
    fitter.zorder = -np.inf  # it can resize the panels, so it runs before any other
    layout.axs[0].figure.add_artist(fitter)


def _fit_text(plot: ggplot, layout: Layout) -> None:
    figure: Any = layout.axs[0].figure
    ticks = partial(_fit_all_ticks, layout)
    titles = partial(_fit_titles, plot, layout)
    # Rotated ticks shrink the panels, so titles may wrap, which shrinks the panels again. Each
    # function returns whether the layout must be redone.
    for fit in (ticks, titles, ticks):
        changed = fit()
        if changed and figure.get_layout_engine():
            figure.get_layout_engine().execute(figure)


def _fit_all_ticks(layout: Layout) -> bool:
    changed = False
    for ax, view in zip(layout.axs, layout.panel_params, strict=False):
        for axis in AXES:
            is_discrete = isinstance(getattr(view, axis).scale, DiscreteScale)
            changed |= fit_ticks(ax, axis, is_discrete=is_discrete)
    return changed


def _fit_titles(plot: ggplot, layout: Layout) -> bool:
    panels = Bbox.union([ax.bbox for ax in layout.axs])
    page = layout.axs[0].figure.bbox
    changed = False
    for name, text in titles_of(plot).items():
        em = font_size_in_pixels(text)
        if name == "axis_title_y":
            max_length = _max_title_length(panels.intervaly, page.y1, em)
        elif name == "axis_title_x":
            max_length = _max_title_length(panels.intervalx, page.x1, em)
        else:
            max_length = panels.width + 2 * em
        changed |= _wrap_to(text, max_length)
    for text, ax in strips_of(plot):
        is_horizontal = text.get_rotation() % 180 == 0
        changed |= _wrap_to(text, 0.98 * (ax.bbox.width if is_horizontal else ax.bbox.height))
    return changed


def _max_title_length(panels: Any, page_length: float, em: float) -> float:
    """A title is centered on the panels. It may overhang them a little, but not the page."""
    start, end = panels
    center = (start + end) / 2
    return min(end - start + 3 * em, 2 * min(center, page_length - center) - em / 2)


def _length(text: Text) -> float:
    """Return a text's extent in its reading direction, in pixels."""
    box = text.get_window_extent()
    return box.height if text.get_rotation() % 180 == 90 else box.width


def _wrap_to(text: Text, max_length: float) -> bool:
    """Wrap a text until it fits, shrink it if that is not enough, and return whether it changed."""
    if _length(text) <= max_length:
        return False
    is_math = text.get_text().replace(r"\$", "").count("$") > 1
    if not is_math:
        lines = text.get_text().replace(" & ", " &\n").splitlines()
        for width in range(max(map(len, lines)), MIN_LINE_LENGTH - 1, -1):
            text.set_text("\n".join(wrapped(line, width) for line in lines))
            if _length(text) <= max_length:
                return True
    shrink = max(0.5, max_length / _length(text))
    text.set_fontsize(text.get_fontproperties().get_size() * shrink)
    return True
