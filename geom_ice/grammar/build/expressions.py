"""Reads a mapping without evaluating it."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, Literal

from plotnine import stage


def at_stage(
    mapping: Mapping[str, Any], when: Literal["start", "after_stat", "after_scale"]
) -> dict[str, Any]:
    """The expressions that are evaluated at one stage of the build."""
    staged = {name: own if isinstance(own, stage) else stage(own) for name, own in mapping.items()}
    found = {name: getattr(own, when) for name, own in staged.items()}
    return {name: expression for name, expression in found.items() if expression is not None}


def mentions(expression: object, name: str) -> bool:
    """Whether an expression reads a column.

    >>> mentions("100 * prediction", "prediction"), mentions("'prediction'", "prediction")
    (True, False)
    """
    if not isinstance(expression, str):
        return False
    pattern = rf"""(?<![\w.'"]){re.escape(name)}(?![\w'"])"""
    return expression == name or re.search(pattern, expression) is not None


def named_by(expression: object) -> tuple[Hashable, bool] | None:
    """The column that a position is mapped to, and whether it is wrapped in factor()."""
    if expression is None or isinstance(expression, stage):
        return None
    name = getattr(expression, "name", expression)
    if isinstance(name, str) and (wrapped := re.fullmatch(r"factor\((\w+)\)", name)):
        return wrapped[1], True
    return (name if isinstance(name, Hashable) else "?"), False
