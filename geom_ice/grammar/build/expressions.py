"""Reads the expressions of a mapping without evaluating them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from plotnine import stage

Stage = Literal["start", "after_stat", "after_scale"]


class MappedColumn(NamedTuple):
    """The column that an aesthetic is mapped to, and whether it is wrapped in `factor()`."""

    name: Hashable
    is_factor: bool = False


def at_stage(mapping: Mapping[str, Any], when: Stage) -> dict[str, Any]:
    """Return the expressions that are evaluated at one stage of the build."""
    expressions = {}
    for name, value in mapping.items():
        expression = getattr(value if isinstance(value, stage) else stage(value), when)
        if expression is not None:
            expressions[name] = expression
    return expressions


def mentions(expression: object, name: str) -> bool:
    """Whether an expression reads a column.

    >>> mentions("100 * prediction", "prediction"), mentions("'prediction'", "prediction")
    (True, False)
    """
    if not isinstance(expression, str):
        return False
    pattern = rf"""(?<![\w.'"]){re.escape(name)}(?![\w'"])"""
    return expression == name or re.search(pattern, expression) is not None


def any_mentions(expressions: Iterable[object], name: str) -> bool:
    """Whether any of some expressions reads a column."""
    return any(mentions(expression, name) for expression in expressions)


def mapped_column(expression: object) -> MappedColumn | None:
    """Return the column that an expression, or a Series, names. A later stage names none."""
    if expression is None or isinstance(expression, stage):
        return None
    name = getattr(expression, "name", expression)
    factor = re.fullmatch(r"factor\((\w+)\)", name) if isinstance(name, str) else None
    if factor:
        return MappedColumn(factor[1], is_factor=True)
    return MappedColumn(name if isinstance(name, Hashable) else "?")
