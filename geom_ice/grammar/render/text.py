"""Formats the words and numbers of a figure."""

import textwrap
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial

from geom_ice._utils.columns import are_numerals

MISSING = "missing"
CHARACTER_EMS = 0.55  # the mean width of a letter
MAX_LINES = 3  # of a level's name
UNITS = {"T": 1e12, "B": 1e9, "M": 1e6, "k": 1e3}


def literal(text: object) -> str:
    r"""Escape dollar signs, since matplotlib reads the text between two as mathematics.

    >>> print(literal("$5 to $10"))
    \$5 to \$10
    """
    text = str(text)
    return text.replace("$", r"\$") if text.count("$") > 1 else text


def abbreviated(number: float, digits: int = 6) -> str:
    """Format a number in thousands, millions and so on.

    >>> abbreviated(12_500), abbreviated(-3e6), abbreviated(1_234, digits=2), abbreviated(466, 2)
    ('12.5k', '-3M', '1.2k', '466')
    """
    for unit, size in UNITS.items():
        if abs(number) >= size:
            rounded = float(f"{number / size:.{digits}g}")
            return f"{rounded:g}{unit}"
    return f"{number:.{max(digits, 3)}g}"


def fit_side_by_side(names: Sequence[object], ems: float) -> bool:
    """Estimate whether names fit along an axis of some length, once they are wrapped.

    Numerals always do, since some can go unwritten.
    """
    width = max(1, int(ems / len(names) / CHARACTER_EMS))
    by_name = [textwrap.wrap(str(name), width, break_long_words=False) for name in names]
    are_narrow = all(len(line) <= width for lines in by_name for line in lines)
    return (are_narrow and max(map(len, by_name)) <= MAX_LINES) or are_numerals(names)


def wrapped(text: str, width: int) -> str:
    """Wrap text into lines of similar length, never breaking around an equals sign.

    >>> wrapped("Change in P(survived = 1)", 12).splitlines()
    ['Change in', 'P(survived = 1)']
    """
    protected = text.replace(" = ", "\0=\0")
    wrap = partial(textwrap.wrap, protected, break_long_words=False, break_on_hyphens=False)
    n_lines = len(wrap(width))
    # The lines are most even at the narrowest width that needs no more of them.
    narrowest = bisect_left(range(width), True, lo=1, key=lambda trial: len(wrap(trial)) <= n_lines)
    return "\n".join(wrap(narrowest)).replace("\0", " ")
