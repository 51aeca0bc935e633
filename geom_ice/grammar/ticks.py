"""Keeps the labels of an x axis from running into each other, panel by panel."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from plotnine import ggplot

from .internals import Themeable, add_themeable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANEL_SHARE = 0.78  # of its cell that a panel is expected to keep once the figure is laid out
MOST_LINES = 3
OURS = "geom_ice"


def fit_ticks(plot: ggplot, axes: Sequence[Axes]) -> None:
    """Have the theme fit the labels of these axes, after it has styled them."""
    add_themeable(plot, geom_ice_fitted_ticks(True))
    for ax in axes:
        ax.set_label(OURS)  # the theme may go on to style other plots


class geom_ice_fitted_ticks(Themeable):
    """Wraps or turns labels that do not fit, unless the user has turned them."""

    def apply_ax(self, ax: Axes) -> None:
        if ax.get_label() != OURS:
            return
        labels = [label for label in ax.get_xticklabels() if label.get_text()]
        labels.sort(key=lambda label: label.get_position()[0])
        if len(labels) < 2 or labels[0].get_rotation():
            return
        texts, width = [label.get_text() for label in labels], PANEL_SHARE * ax.bbox.width
        low, high = sorted(ax.get_xlim())
        breaks = np.array([label.get_position()[0] for label in labels])
        places = width * (breaks - low) / (high - low)
        sizes = np.array([label.get_window_extent().width for label in labels])
        em = labels[0].get_fontproperties().get_size() * ax.figure.dpi / 72
        if ((sizes[1:] + sizes[:-1]) / 2 + em / 4 < np.diff(places)).all():
            if (grid := ax.get_gridspec()) and grid.ncols > 1:  # keep clear of the next panel
                for label, place, size in zip(labels, places, sizes, strict=True):
                    if size / 2 > min(place, width - place) + em / 2:
                        label.set_horizontalalignment("left" if place < width / 2 else "right")
            return
        room, letter = np.diff(places).min(), sizes.sum() / sum(map(len, texts))
        fitting = max(1, int(room / letter) - 1)
        lines = [textwrap.wrap(text, fitting, break_long_words=False) for text in texts]
        if all(
            len(own) <= MOST_LINES and max(map(len, own), default=0) <= fitting for own in lines
        ):
            ax.set_xticks(breaks, [*map("\n".join, lines)])
            return
        short = [shortened(text, max(12, int(0.33 * ax.bbox.height / letter))) for text in texts]
        ax.set_xticks(
            breaks,
            short if len(set(short)) == len(set(texts)) else texts,
            rotation=45 if room > 1.6 * em else 90,
            ha="right" if room > 1.6 * em else "center",
            size=labels[0].get_fontproperties().get_size() * float(np.clip(room / em, 0.5, 1)),
        )


def shortened(text: str, most: int) -> str:
    """Without its middle, since names often differ only at one end.

    >>> shortened("Department of Health", 12)
    'Depart…ealth'
    """
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
