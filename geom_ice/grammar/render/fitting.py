"""Fits a plot's words to its page: after the layout, when their real sizes are known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from plotnine import ggplot

from geom_ice.grammar.plotnine_compat import AXES, DiscreteScale, Layout, strips_of, titles_of
from geom_ice.grammar.render.text import wrapped
from geom_ice.grammar.render.ticks import fit_ticks, points_to_pixels


class Fitter(Artist):
    """Draws nothing. It comes first, so that it can change the others before they are drawn."""

    zorder = -np.inf

    def __init__(self, plot: ggplot, layout: Layout) -> None:
        super().__init__()
        self.plot, self.layout, self.is_done = plot, layout, False
        self.last_steps: list[Callable[[], None]] = []  # for words inside the panels

    @classmethod
    def of(cls, plot: ggplot, layout: Layout) -> "Fitter":
        """The one fitter of a plot, which is added to its figure when first asked for."""
        figure = layout.axs[0].figure
        for artist in figure.artists:
            if isinstance(artist, cls) and artist.layout is layout:
                return artist
        figure.add_artist(fitter := cls(plot, layout))
        return fitter

    def draw(self, renderer: RendererBase) -> None:
        if self.is_done:
            return
        self.is_done = True
        figure: Any = self.layout.axs[0].figure
        # Turned labels shorten the panels, which can make titles too long, and so on.
        for step in (self._fit_ticks, self._fit_titles, self._fit_ticks):
            if step() and figure.get_layout_engine():
                figure.get_layout_engine().execute(figure)
        for last_step in self.last_steps:
            last_step()

    def _fit_ticks(self) -> bool:
        changed = False
        for ax, view in zip(self.layout.axs, self.layout.panel_params, strict=False):
            for axis in AXES:
                are_levels = isinstance(getattr(view, axis).scale, DiscreteScale)
                changed |= fit_ticks(ax, axis, are_levels)
        return changed

    def _fit_titles(self) -> bool:
        panels = Bbox.union([ax.bbox for ax in self.layout.axs])
        page, texts = self.layout.axs[0].figure.bbox, titles_of(self.plot)
        changed = False
        for name, text in texts.items():
            em = points_to_pixels(text, text.get_fontproperties().get_size())
            if name == "axis_title_y":
                middle = (panels.y0 + panels.y1) / 2
                room = min(panels.height + 3 * em, 2 * min(middle, page.y1 - middle) - em / 2)
            elif name == "axis_title_x":
                middle = (panels.x0 + panels.x1) / 2
                room = min(panels.width + 3 * em, 2 * min(middle, page.x1 - middle) - em / 2)
            else:
                room = panels.width + 2 * em
            changed |= wrap_to(text, room)
        for text, ax in strips_of(self.plot):
            upright = text.get_rotation() % 180 == 0
            changed |= wrap_to(text, 0.98 * (ax.bbox.width if upright else ax.bbox.height))
        return changed


def length_of(text: Text) -> float:
    """Along its lines, in pixels."""
    box = text.get_window_extent()
    return box.height if text.get_rotation() % 180 == 90 else box.width


def wrap_to(text: Text, room: float) -> bool:
    """Break a text's lines between words until it fits, and shrink it if that is not enough."""
    if length_of(text) <= room:
        return False
    lines = text.get_text().replace(" & ", " &\n").splitlines()
    is_mathematics = text.get_text().replace(r"\$", "").count("$") > 1
    for width in range(max(map(len, lines)), 7, -1) if not is_mathematics else []:
        text.set_text("\n".join(wrapped(line, width) for line in lines))
        if length_of(text) <= room:
            return True
    text.set_fontsize(text.get_fontproperties().get_size() * max(0.5, room / length_of(text)))
    return True


def hide_collisions(ax: Axes, texts: Sequence[Text]) -> None:
    """Hide each text that leaves the panel, or that touches one before it."""
    kept: list[Bbox] = []
    for text in texts:
        box = text.get_window_extent()
        is_inside = ax.bbox.contains(box.x0, box.y0) and ax.bbox.contains(box.x1, box.y1)
        text.set_visible(is_inside and not box.count_overlaps(kept))
        kept += [box] if text.get_visible() else []
