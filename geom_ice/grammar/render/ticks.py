"""Keeps the tick labels of an axis from overlapping each other or leaving the figure."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from geom_ice._utils.columns import Array, are_numerals
from geom_ice.grammar.plotnine_compat import AXES, Axis
from geom_ice.grammar.render.text import MAX_LINES, MISSING
from geom_ice.grammar.render.theme import MIN_TEXT_SIZE

SLANT = 0.71  # the sine of 45 degrees
MAX_NAME_SHARE = 0.35  # of a panel's part of the figure, that turned names may take


def font_size_in_pixels(text: Text) -> float:
    return _font_size(text) * text.figure.dpi / 72


def fit_ticks(ax: Axes, axis: Axis, *, is_discrete: bool) -> bool:
    """Thin out numbers, or wrap, turn or shrink names. Return whether to redo the layout."""
    dimension = AXES.index(axis)
    labels = [label for label in getattr(ax, f"get_{axis}ticklabels")() if label.get_text()]
    labels.sort(key=lambda label: label.get_position()[dimension])
    if not labels or labels[0].get_rotation():  # turned by the user, or by an earlier pass
        return False
    em = font_size_in_pixels(labels[0])
    spans = np.array([label.get_window_extent().get_points()[:, dimension] for label in labels])
    if spans[0, 0] > spans[-1, 0]:  # a reversed axis
        spans = spans[::-1]
    gap = em / 3 if axis == "x" else 0
    if not is_discrete or are_numerals({label.get_text() for label in labels} - {MISSING}):
        _thin_out(labels, _shift_into_panel(ax, labels, spans) if axis == "x" else spans, gap)
        return False
    overlap = (spans[1:, 0] < spans[:-1, 1] + gap).any()
    if axis == "y":
        return _fit_y_names(ax, labels)
    overhang = spans[0, 0] < ax.bbox.x0 - em / 2 or spans[-1, 1] > ax.bbox.x1 + em / 2
    if (overlap or overhang) and not _wrap_x_names(ax, labels):
        _turn_x_names(ax, labels)
    return bool(overlap or overhang)


def _shift_into_panel(ax: Axes, labels: list[Text], spans: Array) -> Array:
    """Move x labels that overhang the panel, and could meet the next one's. Return their spans."""
    for label, (left, right) in zip(labels, spans, strict=True):
        shift = max(0, ax.bbox.x0 - left) - max(0, right - ax.bbox.x1)
        if shift:
            offset = ScaledTranslation(shift / ax.figure.dpi, 0, ax.figure.dpi_scale_trans)
            label.set_transform(label.get_transform() + offset)
    return np.array([label.get_window_extent().intervalx for label in labels])


def _thin_out(labels: list[Text], spans: Array, gap: float) -> None:
    """Keep every second number, or every third, until they are apart. "missing" always stays."""
    numbers = list(range(len(labels)))
    candidates = numbers
    if labels[-1].get_text() == MISSING:
        numbers = numbers[:-1]
        candidates = [index for index in numbers if spans[index, 1] + gap <= spans[-1, 0]]
    kept: list[int] = []
    for step in range(1, len(numbers) + 1):
        kept = candidates[::step]
        if (spans[kept[1:], 0] >= spans[kept[:-1], 1] + gap).all():
            break
    for index in set(numbers) - set(kept):
        labels[index].set_visible(False)


def _wrap_x_names(ax: Axes, labels: list[Text]) -> bool:
    """Wrap the labels, a little smaller if need be, and return whether that made them fit."""
    current = [label.get_text() for label in labels]
    width = _tick_spacing(ax, "x", labels) - font_size_in_pixels(labels[0]) / 2
    char_width = _char_width(labels)
    size = _font_size(labels[0])
    for shrink in (1, 0.85, 0.75):
        if shrink < 1 and size * shrink < MIN_TEXT_SIZE + 1:
            break
        max_chars = max(1, int(width / (1.12 * char_width * shrink)))
        wrapped = [textwrap.wrap(text, max_chars, break_long_words=False) for text in current]
        texts = ["\n".join(lines) for lines in wrapped]
        is_narrow = all(len(line) <= max_chars for lines in wrapped for line in lines)
        if is_narrow and max(map(len, wrapped)) <= MAX_LINES and texts != current:
            ax.set_xticks(_positions(labels, "x"), texts, size=size * shrink)
            return True
    return False


def _turn_x_names(ax: Axes, labels: list[Text]) -> None:
    texts = [label.get_text().replace("\n", " ") for label in labels]
    em, spacing = font_size_in_pixels(labels[0]), _tick_spacing(ax, "x", labels)
    lengths = _char_width(labels) * np.array(list(map(len, texts)))
    # A slanted name is easier to read than an upright one, but reaches out to its left.
    reach = (SLANT * lengths - spacing * (np.arange(len(texts)) + 0.5)).max()
    can_slant = spacing > 1.2 * em and reach < 4 * em
    room = MAX_NAME_SHARE * ax.figure.bbox.height / ax.get_gridspec().nrows  # type: ignore[union-attr]
    depth, pitch = (
        (SLANT * lengths.max(), SLANT * spacing) if can_slant else (lengths.max(), spacing)
    )
    size = _shrunk_size(labels[0], min(pitch / (1.08 * em), room / depth))
    angle, side = (45, "right") if can_slant else (90, "center")
    ax.set_xticks(_positions(labels, "x"), texts, rotation=angle, ha=side, size=size)


def _fit_y_names(ax: Axes, labels: list[Text]) -> bool:
    """Shrink names that overlap or take too much room, and return whether they changed."""
    room = MAX_NAME_SHARE * ax.figure.bbox.width / ax.get_gridspec().ncols  # type: ignore[union-attr]
    widest = max(label.get_window_extent().width for label in labels)
    pitch = _tick_spacing(ax, "y", labels) / (1.08 * font_size_in_pixels(labels[0]))
    size = _shrunk_size(labels[0], min(pitch, room / widest))
    is_smaller = size < 0.99 * _font_size(labels[0])
    if is_smaller:
        ax.tick_params(axis="y", labelsize=size)
    return is_smaller


def _shrunk_size(label: Text, factor: float) -> float:
    return min(_font_size(label), max(MIN_TEXT_SIZE, factor * _font_size(label)))


def _font_size(text: Text) -> float:
    return text.get_fontproperties().get_size()


def _positions(labels: Sequence[Text], axis: Axis) -> list[float]:
    return [label.get_position()[AXES.index(axis)] for label in labels]


def _tick_spacing(ax: Axes, axis: Axis, labels: Sequence[Text]) -> float:
    """Return the smallest distance between two ticks, in pixels."""
    low, high = getattr(ax, f"get_{axis}lim")()
    length = ax.bbox.width if axis == "x" else ax.bbox.height
    return length * np.diff(_positions(labels, axis)).min(initial=1) / abs(high - low)


def _char_width(labels: Sequence[Text]) -> float:
    """Return the mean width of a character, in pixels."""
    widths = [
        label.get_window_extent().width / max(map(len, label.get_text().splitlines()))
        for label in labels
    ]
    return float(np.mean(widths))
