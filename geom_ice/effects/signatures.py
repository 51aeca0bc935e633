"""Spells out `**settings` in signatures and docstrings, for help() and completion."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from .rules import Setting
from .settings import SETTINGS

Function = TypeVar("Function", bound=Callable[..., object])

LEADING = {
    "model": "A fitted model; a function from a frame to predictions; a dict of named models; or a "
    "list of refits of one model.",
    "data": "The rows to explain: a pandas, polars or pyarrow frame, or a lazy one.",
    "feature": "A column name, or a list of them.",
    "features": "Two column names, `(x, y)`.",
}


def document(target: object, function: Any, settings: Mapping[str, Setting]) -> None:
    """Add the settings to a function's signature, and to the docstring of it or of its class."""
    own = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    named = {p.name: p for p in own if p.kind != p.VAR_KEYWORD}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        for name, setting in settings.items()
        if name not in named
    ]
    # A layer goes on taking aesthetics; a function takes nothing more.
    rest = [] if target is function else [p for p in own if p.kind == p.VAR_KEYWORD]
    function.__signature__ = inspect.Signature([*named.values(), *added, *rest])
    entries = "\n".join(
        f"{name}\n{textwrap.indent(textwrap.fill(setting.text, 92), '    ')}"
        for name, setting in settings.items()
    )
    target.__doc__ = inspect.cleandoc(target.__doc__ or "").replace("{settings}", entries)


def with_settings(taken: Collection[str]) -> Callable[[Function], Function]:
    """Decorate a function that takes these settings."""

    def decorate(function: Function) -> Function:
        own = inspect.signature(function).parameters
        required = [name for name, parameter in own.items() if parameter.default is parameter.empty]
        entries = {name: Setting(None, None, LEADING[name]) for name in required if name in LEADING}
        entries |= {
            name: entry for name, entry in SETTINGS.items() if name in taken and name not in own
        }
        document(function, function, entries)
        return function

    return decorate
