"""Keeps the tick labels of an axis from overlapping each other or leaving the figure."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import AXES, Axis
from geom_ice.grammar.render.text import MISSING
from geom_ice.grammar.render.theme import MIN_TEXT_SIZE

MAX_LINES = 3
MAX_LABEL_FRACTION = 0.3  # of the figure, measured across the axis


def font_size_in_pixels(text: Text) -> float:
    return _font_size(text) * text.figure.dpi / 72


def fit_ticks(ax: Axes, axis: Axis, *, is_discrete: bool) -> bool:
    """Thin out numbers, or wrap, rotate, shorten or shrink levels.

    Return whether the layout must be redone.
    """
    dimension = AXES.index(axis)
    labels = [label for label in getattr(ax, f"get_{axis}ticklabels")() if label.get_text()]
    labels.sort(key=lambda label: label.get_position()[dimension])
    if not labels or labels[0].get_rotation():  # rotated by the user, or by an earlier pass
        return False
    em = font_size_in_pixels(labels[0])
    spans = np.array([label.get_window_extent().get_points()[:, dimension] for label in labels])
    if spans[0, 0] > spans[-1, 0]:  # a reversed axis
        spans = spans[::-1]
    gap = em / 3 if axis == "x" else 0
    if not is_discrete:
        if axis == "x":
            spans = _shift_into_panel(ax, labels, spans)
        _thin_out(labels, spans, gap)
        return False
    overlap = bool((spans[1:, 0] < spans[:-1, 1] + gap).any())
    if axis == "y":
        return _fit_y_levels(ax, labels, overlap=overlap)
    overhang = spans[0, 0] < ax.bbox.x0 - em / 2 or spans[-1, 1] > ax.bbox.x1 + em / 2
    if not (overlap or overhang):
        return False
    if not _wrap_x_levels(ax, labels):
        _rotate_x_levels(ax, labels)
    return True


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


def _wrap_x_levels(ax: Axes, labels: list[Text]) -> bool:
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


def _rotate_x_levels(ax: Axes, labels: list[Text]) -> None:
    texts = [label.get_text().replace("\n", " ") for label in labels]
    em = font_size_in_pixels(labels[0])
    spacing = _tick_spacing(ax, "x", labels)
    char_width = _char_width(labels)
    shrink = _shrink_factor(spacing, em)
    n_rows = ax.get_gridspec().nrows  # type: ignore[union-attr]
    max_chars = _max_chars(ax.figure.bbox.height / n_rows, char_width * shrink)
    # A slanted label is easier to read than a vertical one, but reaches out to its left.
    reach = 0.71 * char_width * min(max_chars, len(texts[0]))
    can_slant = spacing > 1.7 * em and reach < spacing / 2 + 2 * em
    ax.set_xticks(
        _positions(labels, "x"),
        _shorten_distinctly(texts, max_chars),
        rotation=45 if can_slant else 90,
        ha="right" if can_slant else "center",
        size=_font_size(labels[0]) * shrink,
    )


def _fit_y_levels(ax: Axes, labels: list[Text], *, overlap: bool) -> bool:
    """Shrink labels that overlap and shorten long ones, and return whether any changed."""
    shrink = 1.0
    if overlap:
        shrink = _shrink_factor(_tick_spacing(ax, "y", labels), font_size_in_pixels(labels[0]))
    n_columns = ax.get_gridspec().ncols  # type: ignore[union-attr]
    max_chars = _max_chars(ax.figure.bbox.width / n_columns, _char_width(labels) * shrink)
    texts = [label.get_text() for label in labels]
    short_texts = _shorten_distinctly(texts, max_chars)
    if short_texts == texts and shrink == 1:
        return False
    ax.set_yticks(_positions(labels, "y"), short_texts, size=_font_size(labels[0]) * shrink)
    return True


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


def _shrink_factor(spacing: float, em: float) -> float:
    """Return the scale at which one line of text fits between two ticks."""
    return float(np.clip(spacing / (1.08 * em), 0.3, 1))


def _max_chars(available: float, char_width: float) -> int:
    return max(8, int(MAX_LABEL_FRACTION * available / char_width))


def _shorten_distinctly(texts: list[str], max_chars: int) -> list[str]:
    """Shorten texts to `max_chars`, or to the least length at which they all still differ."""
    for length in range(max_chars, max(map(len, texts))):
        short_texts = [shortened(text, length) for text in texts]
        if len(set(short_texts)) == len(set(texts)):
            return short_texts
    return texts


def shortened(text: str, max_chars: int) -> str:
    """Cut out the middle of a text, since names often differ only at one end.

    >>> shortened("Department of Health", 12)
    'Depart…ealth'
    """
    if len(text) <= max_chars + 2:  # too little would be saved
        return text
    return f"{text[: max_chars // 2]}…{text[1 - (max_chars + 1) // 2 :]}"
