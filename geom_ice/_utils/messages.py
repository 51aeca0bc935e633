"""Format names for messages, and suggest what the user probably meant."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message.

    >>> listing("abc", most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(str(name)) if isinstance(name, str) else str(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def hint(name: object, known: Iterable[object]) -> str:
    """Suggest the known name nearest to `name`, or list the known ones.

    >>> hint("Agee", ["age", "fare"])
    "Did you mean 'age'?"
    """
    choices = list(known)
    by_text = {str(choice).lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), by_text, n=1)
    if nearest:
        return f"Did you mean {listing([by_text[nearest[0]]])}?"
    return f"Choose from {listing(choices)}."


def require(
    name: object, known: Iterable[object], role: str, place: str = "a column of the data"
) -> None:
    """Raise unless `name`, given as `role`, is among `known`."""
    choices = known.tolist() if hasattr(known, "tolist") else list(known)  # far quicker
    if name not in choices:
        raise ValueError(f"{role} {listing([name])} is not {place}. {hint(name, choices)}")


def as_list(value: Any) -> list[Any]:
    """Read a setting that takes one value or several."""
    is_single = isinstance(value, str) or not isinstance(value, Iterable)
    return [value] if is_single else list(value)


def join_distinct(names: Iterable[str]) -> str:
    """Join the distinct names with slashes.

    >>> join_distinct(["a", "b", "a"])
    'a / b'
    """
    return " / ".join(dict.fromkeys(names))


def short_texts(values: Sequence[object]) -> list[str]:
    """Write values, with long fractions cut to as few digits as tell them apart, at least three.

    >>> short_texts([10 / 3, 3.3341234, 1234.56789, 0.1234, "a"])
    ['3.333', '3.334', '1235', '0.1234', 'a']
    """
    for digits in range(3, 18):
        texts = [_rounded(value, digits) for value in values]
        if len(set(texts)) == len(set(map(str, values))):
            break
    return texts


def _rounded(value: object, digits: int) -> str:
    if not isinstance(value, float) or not math.isfinite(value) or float(f"{value:.6g}") == value:
        return str(value)
    return f"{value:.{max(digits, len(str(int(abs(value)))))}g}"


def capitalized(text: str) -> str:
    """Capitalize the first letter, and leave the rest as it is."""
    return text[:1].upper() + text[1:]
