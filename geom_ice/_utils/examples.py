"""The lines that the examples in docstrings start with."""

import inspect
from typing import TypeVar

T = TypeVar("T")

SETUP = """>>> from plotnine import *
>>> from geom_ice import *
>>> from geom_ice.data import titanic, titanic_forest
>>> forest = titanic_forest()"""


def with_setup(target: T) -> T:
    """Put the imports and a fitted model in place of `{setup}` in a docstring."""
    target.__doc__ = inspect.cleandoc(target.__doc__ or "").replace("{setup}", SETUP)
    return target
