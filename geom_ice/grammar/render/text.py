"""Formats the words and numbers of a figure."""

import textwrap
from bisect import bisect_left
from functools import partial

MISSING = "missing"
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
