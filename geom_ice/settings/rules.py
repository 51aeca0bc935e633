"""What declares a setting, and the rules that its values must follow whatever the data."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
import pandas as pd

from geom_ice._utils.messages import as_list, hint, listing
from geom_ice.settings.hints import spelt


class Rule(NamedTuple):
    """A test, and the words that complete "x= must be ..."."""

    holds: Callable[[Any], object]
    wanted: str
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: object) -> None:
        """Raise unless the value follows the rule."""
        if self.holds(value):
            return
        if self.choices and isinstance(value, str):
            raise ValueError(f"{name}={value!r} is not known. {hint(value, self.choices)}")
        shown = repr(value) if len(repr(value)) < 40 else f"a {type(value).__name__}"
        raise ValueError(f"{name}= must be {self.wanted}, not {shown}.")


@dataclass(frozen=True)
class Setting:
    """A setting's default, its rule and its documentation. None always stands for the default."""

    default: object
    rule: Rule | None
    text: str
    by_feature: bool = False  # whether it may be a dict with a value for each feature
    type: str = ""  # as documentation spells it

    def check(self, name: str, given: object) -> None:
        """Raise unless the value, or each feature's value, follows the rule."""
        values = given.values() if self.by_feature and isinstance(given, Mapping) else [given]
        for value in values:
            if self.rule is not None and value is not None:
                self.rule.check(name, value)


@cache
def declared(table: type) -> dict[str, Setting]:
    """The settings that a TypedDict's annotations declare."""
    hints = get_type_hints(table, include_extras=True)
    return {name: replace(get_args(own)[-1], type=spelt(own)) for name, own in hints.items()}


def check_names(
    given: Iterable[str], taken: Collection[str], known: Collection[str], caller: str
) -> None:
    """Refuse settings that `caller` does not take. Those that are not even `known` are misspelt."""
    for name in given:
        if name in taken:
            continue
        if name in known:
            raise TypeError(f"{name}= does not apply to {caller}. Leave it out.")
        raise TypeError(f"{caller} has no setting {name!r}. {hint(name, sorted(taken))}")


def is_name(value: object) -> bool:
    """Whether a value can label a column."""
    try:
        hash(value)
    except TypeError:
        return False
    return not callable(value)


def is_number(value: object) -> bool:
    """Whether a value is one finite number, and not a flag."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def one_or_more(holds: Callable[[Any], object]) -> Callable[[Any], bool]:
    """A test for a value, or for a list of them that is not empty."""

    def test(value: object) -> bool:
        if isinstance(value, Mapping | pd.DataFrame) or getattr(value, "ndim", 1) > 1:
            return False
        if pd.api.types.is_iterator(value):  # it could be read only once
            return False
        items = as_list(value)
        return bool(items) and all(map(holds, items))

    return test


def pair_of(holds: Callable[[Any], object]) -> Callable[[Any], bool]:
    """A test for two values in order."""

    def test(value: Any) -> bool:
        is_ordered = isinstance(value, list | tuple | pd.Series | pd.Index) or np.ndim(value) == 1
        return is_ordered and len(as_list(value)) == 2 and all(map(holds, as_list(value)))

    return test


def whole_number(least: int, most: float = math.inf) -> Rule:
    """A count."""
    bounds = f"at least {least}" if math.isinf(most) else f"from {least} to {most:,}"

    def test(value: Any) -> bool:
        return is_number(value) and isinstance(value, Integral) and least <= int(value) <= most

    return Rule(test, f"a whole number, {bounds}")


def number_from(least: float, most: float) -> Rule:
    """A number in a closed range."""
    return Rule(lambda x: is_number(x) and least <= x <= most, f"a number from {least} to {most}")


def one_of(*choices: str) -> Rule:
    """One of some words."""
    return Rule(
        lambda x: isinstance(x, str) and x in choices, f"one of {listing(choices)}", choices
    )


def _is_step(value: object) -> bool:
    if not isinstance(value, str | timedelta | np.timedelta64 | pd.offsets.Tick | pd.offsets.Day):
        return is_number(value) and value > 0  # type: ignore[operator]
    try:
        return as_duration(value) > pd.Timedelta(0)
    except ValueError:  # months and years have no fixed length
        return False


def as_duration(step: object) -> pd.Timedelta:
    """A step between dates."""
    return pd.Timedelta(step.nanos if isinstance(step, pd.offsets.Day) else step)


def _is_names(value: object) -> bool:
    # A column's values are no list of names, though each could be one.
    is_mask = any(isinstance(item, bool | np.bool_) for item in as_list(value)[:1])
    return not isinstance(value, pd.Series) and not is_mask and one_or_more(is_name)(value)


def _is_value(value: object) -> bool:
    return is_name(value) and not isinstance(value, tuple)


def _is_rising_shares(value: Any) -> bool:
    return pair_of(number_from(0, 1).holds)(value) and as_list(value)[0] < as_list(value)[1]


FLAG = Rule(lambda x: isinstance(x, bool | np.bool_ | int) and x in (0, 1), "True or False")
NAME = Rule(is_name, "the name of a column; add the values to the data and name them")
NAMES = Rule(_is_names, "the name of a column, or a list of names")
VALUE = Rule(_is_value, "True, a rule or one value of the feature")
ONE_OR_MORE = Rule(one_or_more(is_name), "a value, or a list of at least one")
RANGE = Rule(pair_of(_is_value), "a pair, (low, high)")
SHARES = Rule(_is_rising_shares, "a rising pair from 0 to 1")
STEP = Rule(_is_step, 'a positive number, or a fixed duration such as "30D"')
OFFSET = Rule(lambda x: isinstance(x, str) or is_number(x), "a column name or one number")
EXPOSURE = Rule(
    lambda x: isinstance(x, str) or (is_number(x) and x > 0), "a column name or a positive number"
)
MOST_TIMES = 1_000
TIMES = Rule(
    lambda x: one_or_more(lambda t: is_number(t) and t >= 0)(x) and len(as_list(x)) <= MOST_TIMES,
    f"a number from 0 up, or a list of at most {MOST_TIMES:,}",
)
FUNCTIONS = Rule(
    lambda x: isinstance(x, Mapping) and all(map(callable, x.values())),
    "a dict of columns and functions from a frame to a column",
)
TEXTS = Rule(
    lambda x: isinstance(x, Mapping) and all(isinstance(text, str) for text in x.values()),
    "a dict of names and their text",
)
VALUES_BY_NAME = Rule(
    lambda x: isinstance(x, Mapping) and all(map(ONE_OR_MORE.holds, x.values())),
    "a dict of columns, each with a value or a list",
)
LEVEL = Rule(lambda x: is_number(x) and 0 < x < 1, "a number between 0 and 1")
WORKERS = Rule(lambda n: whole_number(-10_000).holds(n) and n != 0, "a count of workers, or -1")
SUMMARIES = one_of("mean", "median", "sd")
SUMMARY = Rule(
    lambda x: callable(x) or SUMMARIES.holds(x),
    f"a function or {SUMMARIES.wanted}",
    SUMMARIES.choices,
)
