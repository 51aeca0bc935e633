"""Rules that the value of a setting must follow, whatever the data."""

import math
from collections.abc import Callable, Mapping
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.messages import as_list, hint, listing

MAX_TIMES = 1_000

Test = Callable[[Any], object]


class Rule(NamedTuple):
    """A test of a value, and the words that complete "x= must be ..." when it fails."""

    holds: Test
    expected: str
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: object) -> None:
        """Raise unless the value follows the rule."""
        if self.holds(value):
            return
        if self.choices and isinstance(value, str):
            raise ValueError(f"{name}={value!r} is not known. {hint(value, self.choices)}")
        if isinstance(value, Mapping) and self.holds({}):  # a dict is right, but not what it holds
            key = next(key for key in value if not self.holds({key: value[key]}))
            raise ValueError(
                f"{name}= must be {self.expected}, but {key!r} has {_show(value[key])}."
            )
        raise ValueError(f"{name}= must be {self.expected}, not {_show(value)}.")


def _show(value: object) -> str:
    return repr(value) if len(repr(value)) < 40 else f"a {type(value).__name__}"


def is_number(value: object) -> bool:
    """Whether a value is one finite number. True and False are not."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def as_duration(step: object) -> pd.Timedelta:
    """Convert a step between dates to a duration."""
    return pd.Timedelta(step.nanos if isinstance(step, pd.offsets.Day) else step)


def whole_number(low: int, high: float = math.inf) -> Rule:
    """Require a whole number in a closed range."""

    def test(value: Any) -> bool:
        return is_number(value) and isinstance(value, Integral) and low <= int(value) <= high

    bounds = f"at least {low}" if math.isinf(high) else f"from {low} to {high:,}"
    return Rule(test, f"a whole number, {bounds}")


def number_from(low: float, high: float) -> Rule:
    """Require a number in a closed range."""
    return Rule(lambda x: is_number(x) and low <= x <= high, f"a number from {low} to {high}")


def one_of(*choices: str) -> Rule:
    """Require one of some words."""
    return Rule(
        lambda x: isinstance(x, str) and x in choices, f"one of {listing(choices)}", choices
    )


def _one_or_more(holds: Test) -> Test:
    def test(value: object) -> bool:
        if isinstance(value, Mapping | pd.DataFrame) or getattr(value, "ndim", 1) > 1:
            return False
        if pd.api.types.is_iterator(value):  # checking it would use it up
            return False
        items = as_list(value)
        return bool(items) and all(map(holds, items))

    return test


def _pair_of(holds: Test) -> Test:
    def test(value: Any) -> bool:
        is_ordered = isinstance(value, list | tuple | pd.Series | pd.Index) or np.ndim(value) == 1
        return is_ordered and len(as_list(value)) == 2 and all(map(holds, as_list(value)))

    return test


def _dict_of(holds: Test) -> Test:
    return lambda value: isinstance(value, Mapping) and all(map(holds, value.values()))


def is_vector(value: object) -> bool:
    """Whether a value is a list, an array or a Series, of any library."""
    return isinstance(value, list) or (hasattr(value, "__array__") and not np.isscalar(value))


def _is_column(value: object) -> bool:
    return is_vector(value) or _is_name(value) or isinstance(value, tuple)


def _are_columns(value: object) -> bool:
    if isinstance(value, list | tuple):
        return _is_names([item if _is_name(item) else "values" for item in value])
    return is_vector(value) or _is_names(value)


def _is_name(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return not callable(value)


def _is_names(value: object) -> bool:
    # A column of values, or a mask, is not a list of names, though each item could be one.
    is_mask = any(isinstance(item, bool | np.bool_) for item in as_list(value)[:1])
    if is_mask or isinstance(value, pd.Series):
        return False
    return bool(_one_or_more(_is_name)(value))


def _is_value(value: object) -> bool:
    return _is_name(value) and not isinstance(value, tuple)


def _is_positive(value: Any) -> bool:
    return is_number(value) and value > 0


def _is_step(value: object) -> bool:
    if not isinstance(value, str | timedelta | np.timedelta64 | pd.offsets.Tick | pd.offsets.Day):
        return _is_positive(value)
    try:
        return as_duration(value) > pd.Timedelta(0)
    except ValueError:  # months and years have no fixed length
        return False


def _is_quantile_range(value: Any) -> bool:
    if not _pair_of(number_from(0, 1).holds)(value):
        return False
    low, high = value
    return low < high


def _is_times(value: object) -> bool:
    are_times = _one_or_more(number_from(0, math.inf).holds)(value)
    return bool(are_times) and len(as_list(value)) <= MAX_TIMES


FLAG = Rule(lambda x: isinstance(x, bool | np.bool_ | int) and x in (0, 1), "True or False")
COLUMN = Rule(_is_column, "the name of a column, or a value for each row")
COLUMNS = Rule(_are_columns, "the name of a column, a Series or an array, or a list of those")
NAME = Rule(_is_name, "the name of a column")
NAMES = Rule(_is_names, "the name of a column, or a list of names")
ONE_OR_MORE = Rule(_one_or_more(_is_name), "a value, or a list of at least one")
POSITIVE = Rule(_is_positive, "a positive number")
CENTER = Rule(_is_value, "True, a rule or one value of the feature")
RANGE = Rule(_pair_of(_is_value), "a pair, (low, high)")
QUANTILE_RANGE = Rule(_is_quantile_range, "a rising pair from 0 to 1")
STEP = Rule(_is_step, 'a positive number, or a fixed duration such as "30D"')
OFFSET = Rule(lambda x: isinstance(x, str) or is_number(x), "a column name or one number")
EXPOSURE = Rule(
    lambda x: isinstance(x, str) or _is_positive(x), "a column name or a positive number"
)
TIMES = Rule(_is_times, f"a number from 0 up, or a list of at most {MAX_TIMES:,}")
FUNCTIONS = Rule(_dict_of(callable), "a dict of columns and functions from a frame to a column")
TEXTS = Rule(_dict_of(lambda text: isinstance(text, str)), "a dict of names and their text")
VALUES_BY_NAME = Rule(_dict_of(ONE_OR_MORE.holds), "a dict of columns, each with a value or a list")
CONFIDENCE = Rule(lambda x: is_number(x) and 0 < x < 1, "a number between 0 and 1")
WORKERS = Rule(lambda n: whole_number(-10_000).holds(n) and n != 0, "a count of workers, or -1")
SHARES = Rule(
    _one_or_more(lambda share: is_number(share) and 0 < share <= 1),
    "shares of the curves, above 0 and at most 1",
)
SIDES = Rule(lambda text: isinstance(text, str) and set(text) <= set("bltr"), 'letters of "bltr"')
_SUMMARY_NAME = one_of("mean", "median", "sd")
SUMMARY = _SUMMARY_NAME._replace(
    holds=lambda x: callable(x) or _SUMMARY_NAME.holds(x),
    expected=f"a function or {_SUMMARY_NAME.expected}",
)
