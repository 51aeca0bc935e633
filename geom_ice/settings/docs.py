"""Spells out `**settings` in signatures and docstrings, for help(), completion and the site."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, TypeVar

from geom_ice._utils.examples import with_setup
from geom_ice.settings.declarations import BAND, BINS, GRID, OF_MODEL, SETTINGS, SHAPE
from geom_ice.settings.hints import spelt
from geom_ice.settings.rules import Setting

Function = TypeVar("Function", bound=Callable[..., object])

LEADING = {
    "model": "A fitted model; a function from a frame to predictions; a dict of named models; or a "
    "list of refits of one model.",
    "data": "The rows to explain: a pandas, polars or pyarrow frame, or a lazy one.",
    "feature": "A column name, or a list of them.",
    "features": "Two column names, `(x, y)`.",
}
ON_WHICH_ROWS = {"by", "weights", "per", "at", "sample", "random_state"}
# A setting that is in none of these is one of the looks.
GROUPS = {
    "Model settings": OF_MODEL | ON_WHICH_ROWS | {"fitted_with_offset"},
    "Grid settings": GRID | BINS | {"reference", "categorical", "dummies"},
    "Shape settings": SHAPE | BAND | {"ratio", "summary", "add_mean", "fade"},
}
REQUIRED = inspect.Parameter.empty


def sections_of(target: object) -> dict[str, str]:
    """A docstring's sections by title. The opening has the title ""."""
    opening, *rest = re.split(r"\n+(.+)\n-{3,}\n", inspect.cleandoc(target.__doc__ or ""))
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def entries(settings: Mapping[str, Setting]) -> str:
    """The body of a section that lists names, each with its type, default and meaning."""
    lines = []
    for name, setting in settings.items():
        default = "" if setting.default is REQUIRED else f", default {setting.default!r}"
        lines += [f"{name} : {setting.type}{default}" if setting.type else name]
        note = " It may be a dict by feature." if setting.by_feature else ""
        lines += [_indented(setting.text + note)]
    return "\n".join(lines)


@cache
def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(" ".join(text.split()), 76), "    ")


def document(
    target: object,
    function: Any,
    leading: Mapping[str, Setting],
    settings: Mapping[str, Setting],
    more: Mapping[str, str] | None = None,
) -> None:
    """Put parameters in a function's signature, and in the docstring of it or of its class.

    The `settings` are listed in their groups, and followed by `more` sections.
    """
    _sign(function, {**leading, **settings}, takes_more=target is not function)
    grouped: dict[str, dict[str, Setting]] = {title: {} for title in (*GROUPS, "Looks")}
    for name, setting in settings.items():
        grouped[next((t for t, own in GROUPS.items() if name in own), "Looks")][name] = setting
    written = sections_of(target)
    sections = {"Parameters": entries(leading)}
    sections |= {title: entries(own) for title, own in grouped.items()} | dict(more or {})
    sections |= {title: own for title, own in written.items() if title not in ("", "Parameters")}
    parts = [f"{title}\n{'-' * len(title)}\n{body}" for title, body in sections.items() if body]
    target.__doc__ = "\n\n".join([written[""], *parts])
    with_setup(target)


def _sign(function: Any, parameters: Mapping[str, Setting], takes_more: bool) -> None:
    signature = inspect.signature(function)
    named = {p.name: p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD}
    for name, setting in parameters.items():
        keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        named[name] = named.get(name, keyword).replace(annotation=setting.type)
    aesthetics = [inspect.Parameter("aesthetics", inspect.Parameter.VAR_KEYWORD)] * takes_more
    returned = spelt(signature.return_annotation)
    function.__signature__ = inspect.Signature(
        [*named.values(), *aesthetics], return_annotation=returned
    )


def documented(
    taken: Collection[str] = (), table: Mapping[str, Setting] = SETTINGS
) -> Callable[[Function], Function]:
    """Decorate a public function, which takes these settings besides its own parameters."""

    def decorate(function: Function) -> Function:
        listed = sections_of(function).get("Parameters", "")
        texts = LEADING | dict(re.findall(r"^(\w+)\n((?: .*\n?)+)", listed, re.MULTILINE))
        own = {
            name: Setting(p.default, None, texts.get(name, ""), type=spelt(p.annotation))
            for name, p in inspect.signature(function).parameters.items()
            if p.kind != p.VAR_KEYWORD
        }
        settings = {name: one for name, one in table.items() if name in taken and name not in own}
        document(function, function, own, settings)
        return function

    return decorate
