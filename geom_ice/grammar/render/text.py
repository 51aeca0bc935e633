"""Formats the words and numbers of a figure."""

import textwrap
from bisect import bisect_left
from functools import partial

MISSING = "missing"
UNITS = {"T": 1e12, "B": 1e9, "M": 1e6, "k": 1e3}


def literal(text: object) -> str:
    r"""Matplotlib reads what lies between two dollar signs as mathematics.

    >>> print(literal("$5 to $10"))
    \$5 to \$10
    """
    text = str(text)
    return text.replace("$", r"\$") if text.count("$") > 1 else text


def abbreviated(number: float, digits: int = 6) -> str:
    """In thousands, millions and so on.

    >>> abbreviated(12_500), abbreviated(-3e6), abbreviated(1_234, digits=2), abbreviated(466, 2)
    ('12.5k', '-3M', '1.2k', '466')
    """
    for unit, size in UNITS.items():
        if abs(number) >= size:
            return f"{float(f'{number / size:.{digits}g}'):g}{unit}"
    return f"{number:.{max(digits, 3)}g}"


def wrapped(text: str, width: int) -> str:
    """In even lines, broken between words but not around a sign of equality.

    >>> wrapped("Change in P(survived = 1)", 12).splitlines()
    ['Change in', 'P(survived = 1)']
    """
    glued = text.replace(" = ", "\0=\0")
    wrap = partial(textwrap.wrap, glued, break_long_words=False, break_on_hyphens=False)
    count = len(wrap(width))
    narrowest = bisect_left(range(width), True, lo=1, key=lambda own: len(wrap(own)) <= count)
    return "\n".join(wrap(narrowest)).replace("\0", " ")
