"""Draws the number of rows at each level or in each bin: as numbers, bars or both."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.geoms.base import is_on_levels
from geom_ice.geoms.rug.side import (
    HISTOGRAM_HEIGHT,
    MAX_TRACKS,
    TEXT_LINE_HEIGHT,
    WIDTH_OF_NUMBER,
    PanelSide,
)
from geom_ice.grammar.render.text import abbreviated
from geom_ice.grammar.render.theme import MIN_TEXT_SIZE, rgba

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.text import Text

MAX_WRITTEN_COUNTS = 20
COUNT_TEXT_SCALE = 0.85  # relative to the tick labels
LABELED_BINS_HEIGHT = HISTOGRAM_HEIGHT + TEXT_LINE_HEIGHT


def counts_height(data: pd.DataFrame) -> float:
    """Return the height of the strip that `draw_counts` needs, in ems."""
    _, n_tracks = _assign_tracks(data)
    return TEXT_LINE_HEIGHT * (n_tracks if _can_write_counts(data) else 1.5)


def draw_counts(panels: Mapping[PanelSide, pd.DataFrame], *, as_text: bool) -> None:
    """Show the count at each value and in each group: as numbers if all fit, or else as bars."""
    panels = {side: data.sort_values(["position", "group"]) for side, data in panels.items()}
    bars = [_draw_count_bars(side, data) for side, data in panels.items()]
    if as_text and panels and all(map(_can_write_counts, panels.values())):
        texts = {side: _blank_texts(side, data) for side, data in panels.items()}
        next(iter(panels)).canvas.after_layout(partial(_write_counts, panels, texts, bars))


def _blank_texts(side: PanelSide, data: pd.DataFrame) -> list[Text]:
    tracks, n_tracks = _assign_tracks(data)
    heights = side.strip_height * (n_tracks - tracks - 0.5) / n_tracks
    return [
        side.text(position, height, "", color=color, va="center_baseline")
        for position, height, color in zip(
            data["position"], heights, rgba(data["color"]), strict=True
        )
    ]


def draw_labeled_bins(side: PanelSide, data: pd.DataFrame) -> None:
    """Draw a bar over each bin or value, with groups stacked, and label the totals that fit."""
    # A bin has two rows, one for each edge. A level or a single value has one.
    has_bins = "bin" in data and data["bin"].notna().all()
    bars = data.groupby([data["bin" if has_bins else "position"].to_numpy(), "group"]).agg(
        left=("position", "min"),
        right=("position", "max"),
        n=("weight", "first"),
        color=("color", "first"),
        n_edges=("position", "size"),
    )
    bars = bars[(bars["right"] > bars["left"]) | (bars["n_edges"] == 1)]
    if bars.empty:
        return
    max_spacing = side.length / (2 if is_on_levels(data) else 12)
    spacing = np.diff(np.unique(bars["left"])).min(initial=max_spacing)
    padding = np.where(bars["n_edges"] == 1, 0.4 * spacing, 0)
    left, right = bars["left"] - padding, bars["right"] + padding
    tops = bars.groupby(level=0)["n"].cumsum()
    bottoms = tops - bars["n"]
    share_per_row = HISTOGRAM_HEIGHT / LABELED_BINS_HEIGHT / tops.max()
    side.bars(
        np.c_[left, left, right, right],
        side.bar_heights(share_per_row * np.c_[bottoms, tops, tops, bottoms]),
        facecolors=rgba(bars["color"], 0.3),
        edgecolors=side.theme.paper,
        linewidths=0.25,
    )

    totals = pd.DataFrame({"center": (left + right) / 2, "n": tops}).groupby(level=0).max()
    totals = totals.sort_values("n", ascending=False)  # in a collision, the larger is kept
    style = {"size": 0.75 * side.theme.text_size, "color": side.theme.ink}
    if side.is_horizontal:
        style["va"] = "top" if side.is_top_or_right else "bottom"
    else:
        style |= {"va": "center_baseline", "ha": "right" if side.is_top_or_right else "left"}
    format_count = _in_full if totals["n"].sum() < 100_000 else partial(abbreviated, digits=2)
    texts = [
        side.text(center, float(side.bar_heights(share_per_row * n)), format_count(n), **style)
        for center, n in zip(totals["center"], totals["n"], strict=True)
    ]
    side.canvas.hide_collisions(texts)


def _draw_count_bars(side: PanelSide, data: pd.DataFrame) -> Artist:
    """Draw a bar for each count, with groups side by side."""
    tracks, n_tracks = _assign_tracks(data)
    width = 0.8 * np.diff(np.unique(data["position"])).min(initial=side.length / 2)
    if not is_on_levels(data):
        width = min(width, side.length / 16)
    left = data["position"].to_numpy() + width * (tracks / n_tracks - 0.5)
    side.bars(
        left[:, None] + np.array([0, 0, 1, 1]) * width / n_tracks,
        np.outer(side.bar_heights(data["weight"] / data["weight"].max()), [0, 1, 1, 0]),
        facecolors=rgba(data["color"], data["alpha"].astype(float).fillna(0.3)),
        linewidths=0,
    )
    return side.ax.collections[-1]


def _write_counts(
    panels: Mapping[PanelSide, pd.DataFrame],
    texts: Mapping[PanelSide, list[Text]],
    bars: list[Artist],
) -> None:
    """Replace the bars by numbers, in the longest format that fits in every panel."""
    size = min(_text_size(side, data) for side, data in panels.items())
    are_rows = all((data["n"] == data["weight"]).all() for data in panels.values())
    formats: list[Callable[[float], str]] = [_with_prefix, _in_full, partial(abbreviated, digits=2)]
    for format_count in formats if are_rows else formats[1:]:  # a sum of weights is not n
        for side, data in panels.items():
            for text, count in zip(texts[side], data["weight"], strict=True):
                text.set(text=format_count(count), size=size)
        if size >= MIN_TEXT_SIZE and all(_texts_fit(side, texts[side]) for side in panels):
            for bar in bars:
                bar.set_visible(False)
            return
    for text in chain(*texts.values()):
        text.remove()


def _text_size(side: PanelSide, data: pd.DataFrame) -> float:
    _, n_tracks = _assign_tracks(data)
    pixels = side.ax.bbox.height if side.is_horizontal else side.ax.bbox.width / WIDTH_OF_NUMBER
    track_points = side.strip_height / n_tracks * pixels * 72 / side.ax.figure.dpi
    return min(max(MIN_TEXT_SIZE, COUNT_TEXT_SCALE * side.theme.text_size), track_points / 1.1)


def _texts_fit(side: PanelSide, texts: Sequence[Text]) -> bool:
    """Whether texts are apart from each other, and within the panel's width."""
    from matplotlib.transforms import Bbox

    # In pixels: neighbors need a gap, while adjacent tracks may touch.
    padding = np.array([[-2, 1], [2, -1]])
    boxes = [Bbox(text.get_window_extent().get_points() + padding) for text in texts]
    panel_start, panel_end = side.ax.bbox.intervalx
    start, end = Bbox.union(boxes).intervalx
    is_inside = panel_start - 2 <= start and end <= panel_end + 2
    return is_inside and all(box.count_overlaps(boxes) == 1 for box in boxes)


def _assign_tracks(data: pd.DataFrame) -> tuple[Array, int]:
    """Return each count's line and the number of lines. Groups that never meet share one."""
    if not data["position"].duplicated().any():
        return np.zeros(len(data), dtype=int), 1
    tracks, groups = pd.factorize(data["group"], sort=True)
    return tracks, len(groups)


def _can_write_counts(data: pd.DataFrame) -> bool:
    _, n_tracks = _assign_tracks(data)
    return n_tracks <= MAX_TRACKS and data["position"].nunique() <= MAX_WRITTEN_COUNTS


def _in_full(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 or count % 1 == 0 else f"{count:.3g}"


def _with_prefix(count: float) -> str:
    return f"n = {_in_full(count)}"
