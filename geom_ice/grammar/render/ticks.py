"""Keeps the labels of an axis from running into each other, or off the page."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import AXES, Axis
from geom_ice.grammar.render.text import MISSING
from geom_ice.grammar.render.theme import SMALLEST_TEXT

MOST_LINES = 3
LONGEST = 0.3  # the share of the page that labels may take across their axis


def points_to_pixels(text: Text, points: float) -> float:
    """At the resolution that a text's figure has now."""
    return points * text.figure.dpi / 72


def fit_ticks(ax: Axes, axis: Axis, are_levels: bool) -> bool:
    """Thin out numbers; wrap, turn, shorten or shrink levels. True if the layout must change."""
    labels = [own for own in getattr(ax, f"get_{axis}ticklabels")() if own.get_text()]
    along = AXES.index(axis)
    labels.sort(key=lambda label: label.get_position()[along])
    if not labels or labels[0].get_rotation():  # the user has turned them, or we have
        return False
    em = points_to_pixels(labels[0], labels[0].get_fontproperties().get_size())
    spans = np.array([own.get_window_extent().get_points()[:, along] for own in labels])
    spans = spans[:: -1 if spans[0, 0] > spans[-1, 0] else 1]
    gap = em / 3 if axis == "x" else 0
    collide = bool((spans[1:, 0] < spans[:-1, 1] + gap).any())
    if not are_levels:
        _thin_out(ax, axis, labels, spans, gap)
        return False
    if axis == "y":
        return _fit_rows(ax, labels, em, collide)
    spills = spans[0, 0] < ax.bbox.x0 - em / 2 or spans[-1, 1] > ax.bbox.x1 + em / 2
    return (collide or spills) and _fit_columns(ax, labels, em)


def _thin_out(ax: Axes, axis: Axis, labels: list[Text], spans: Array, gap: float) -> None:
    """Label every second number, or every third, until they are apart. "missing" always stays."""
    has_slot = labels[-1].get_text() == MISSING
    if axis == "x":  # a label that hangs over the end of its panel could meet the next panel's
        for label, (left, right) in zip(labels, spans, strict=True):
            shift = max(0, ax.bbox.x0 - left) - max(0, right - ax.bbox.x1)
            if shift:
                moved = ScaledTranslation(shift / ax.figure.dpi, 0, ax.figure.dpi_scale_trans)
                label.set_transform(label.get_transform() + moved)
        spans = np.array([own.get_window_extent().intervalx for own in labels])
    count = len(labels) - has_slot
    clear_of_slot = [i for i in range(count) if not has_slot or spans[i, 1] + gap <= spans[-1, 0]]
    for step in range(1, count + 1):
        kept = clear_of_slot[::step]
        if (spans[kept[1:], 0] >= spans[kept[:-1], 1] + gap).all():
            break
    for position in set(range(count)) - set(kept if count else []):
        labels[position].set_visible(False)


def _room(ax: Axes, axis: Axis, labels: Sequence[Text]) -> float:
    """The least distance between labels' places, in pixels."""
    low, high = getattr(ax, f"get_{axis}lim")()
    places = [label.get_position()[AXES.index(axis)] for label in labels]
    length = ax.bbox.width if axis == "x" else ax.bbox.height
    return length * np.diff(places).min(initial=1) / abs(high - low)


def _letter_width(labels: Sequence[Text]) -> float:
    widths = (
        own.get_window_extent().width / max(map(len, own.get_text().splitlines())) for own in labels
    )
    return float(np.mean(list(widths)))


def _fit_columns(ax: Axes, labels: list[Text], em: float) -> bool:
    texts = [label.get_text().replace("\n", " ") for label in labels]
    breaks = [label.get_position()[0] for label in labels]
    room, letter = _room(ax, "x", labels), _letter_width(labels)
    size = labels[0].get_fontproperties().get_size()
    for shrink in (1, 0.85, 0.75):  # a little smaller reads better than turned
        if shrink < 1 and size * shrink < SMALLEST_TEXT + 1:
            break
        fitting = max(1, int((room - em / 2) / (1.12 * letter * shrink)))
        lines = [textwrap.wrap(text, fitting, break_long_words=False) for text in texts]
        broken = ["\n".join(own) for own in lines]
        fits = max(map(len, lines)) <= MOST_LINES and all(
            len(one) <= fitting for own in lines for one in own
        )
        if fits and broken != [label.get_text() for label in labels]:
            ax.set_xticks(breaks, broken, size=size * shrink)
            return True
    shrink = float(np.clip(room / (1.08 * em), 0.3, 1))
    rows = ax.get_gridspec().nrows  # type: ignore[union-attr]
    most = max(8, int(LONGEST * ax.figure.bbox.height / rows / (letter * shrink)))
    # A slanted label is easier to read, but needs more room, and room on its left.
    reach = 0.71 * letter * min(most, len(texts[0]))
    slants = room > 1.7 * em and reach < room / 2 + 2 * em
    ax.set_xticks(
        breaks,
        _shortened_apart(texts, most),
        rotation=45 if slants else 90,
        ha="right" if slants else "center",
        size=size * shrink,
    )
    return True


def _fit_rows(ax: Axes, labels: list[Text], em: float, collide: bool) -> bool:
    shrink = float(np.clip(_room(ax, "y", labels) / (1.08 * em), 0.3, 1)) if collide else 1
    columns = ax.get_gridspec().ncols  # type: ignore[union-attr]
    most = max(8, int(LONGEST * ax.figure.bbox.width / columns / (_letter_width(labels) * shrink)))
    texts = [label.get_text() for label in labels]
    short = _shortened_apart(texts, most)
    if short == texts and shrink == 1:
        return False
    size = labels[0].get_fontproperties().get_size() * shrink
    ax.set_yticks([label.get_position()[1] for label in labels], short, size=size)
    return True


def _shortened_apart(texts: list[str], most: int) -> list[str]:
    """As short as is asked, or as leaves them all different."""
    for length in range(most, max(map(len, texts))):
        if len({shortened(text, length) for text in texts}) == len(set(texts)):
            return [shortened(text, length) for text in texts]
    return texts


def shortened(text: str, most: int) -> str:
    """Without its middle, since names often differ only at one end.

    >>> shortened("Department of Health", 12)
    'Depart…ealth'
    """
    if len(text) <= most + 2:  # cutting would cost more than it saves
        return text
    return f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
