"""Spells out `**settings` in signatures and docstrings, for help(), notebooks and the site."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Mapping
from functools import cache, wraps
from inspect import Parameter
from typing import Any, TypeVar, cast

from geom_ice._utils.examples import with_examples
from geom_ice.settings.declaration import Setting, type_name
from geom_ice.settings.keywords import SETTINGS

Function = TypeVar("Function", bound=Callable[..., object])

COMMON_PARAMETERS = {
    "model": "A fitted model; a function from a frame to predictions; a dict of named models; or a "
    "list of refits of one model.",
    "data": "The rows to explain: a pandas, polars or pyarrow frame, or a lazy one.",
    "feature": "A column name, or a list of them.",
    "features": "Two column names, `(x, y)`.",
}
# A keyword that is often written for a required parameter: that parameter, and any advice.
MISNAMED = {
    "features": ("feature", "It takes a list too. For a pair, use pdp2d or ale2d."),
    "feature": ("features", ""),
    "X": ("data", ""),
    "estimator": ("model", ""),
}
# The settings that a layer's help() begins with, each in a few words.
COMMON_SETTINGS = {
    "model": "the fitted model, unless the layer before has it",
    "feature": "the column along x, or a list of columns for a panel each",
    "features": "the columns along x and y",
    "output": "the class or output to show",
    "center": "`True` starts each curve from zero",
    "se": "`True` adds confidence intervals",
}
SETTING_SECTIONS = list(dict.fromkeys(setting.section for setting in SETTINGS.values()))


def documented(
    accepted: Collection[str] = (), table: Mapping[str, Setting] = SETTINGS, usage: str = ""
) -> Callable[[Function], Function]:
    """Decorate a public function that accepts these settings besides its own parameters.

    `usage` is a call that works, for a function that is easily called like the others.
    """

    def decorate(function: Function) -> Function:
        written = sections_of(function).get("Parameters", "")
        texts = COMMON_PARAMETERS | dict(
            re.findall(r"^(\w+)\n((?: .*\n?)+)", written, re.MULTILINE)
        )
        parameters = {
            name: Setting(text=texts[name], type=type_name(p.annotation), default=p.default)
            for name, p in inspect.signature(function).parameters.items()
            if p.kind != Parameter.VAR_KEYWORD
        }
        settings = {name: table[name] for name in table if name in {*accepted} - {*parameters}}

        @wraps(function)
        def checked(*args: object, **keywords: object) -> object:
            # Python would only say that an argument is missing.
            for wrong, (right, advice) in MISNAMED.items():
                if wrong in keywords and right in parameters and wrong not in parameters:
                    raise TypeError(
                        f"{function.__name__}() takes {right}=, not {wrong}=. {advice}".strip()
                    )
            if usage:
                _check_arguments(function, args, keywords, usage)
            return function(*args, **keywords)

        checked.__doc__ = docstring_with(function, parameters | settings)
        checked.__signature__ = signature_with(function, parameters | settings)  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


def _check_arguments(function: Any, args: tuple, keywords: Mapping, usage: str) -> None:
    try:
        inspect.signature(function).bind(*args, **keywords)
    except TypeError as error:
        raise TypeError(f"{function.__name__}(): {error}. Call it as {usage}.") from None


class ShortSignature(inspect.Signature):
    """Has every parameter but prints only the common ones, so that help() opens with its text."""

    def __str__(self) -> str:
        every = self.parameters.values()
        shown = [p for p in every if p.kind == p.POSITIONAL_OR_KEYWORD or p.name in COMMON_SETTINGS]
        rest = Parameter("settings", Parameter.VAR_KEYWORD)
        return str(inspect.Signature([*(p.replace(annotation=p.empty) for p in shown), rest]))

    def format(self, **_: object) -> str:  # which help() calls from Python 3.13
        return str(self)


def signature_with(function: Any, settings: Mapping[str, Setting]) -> inspect.Signature:
    """Return a function's signature, with `**settings` replaced by keyword parameters."""
    signature = inspect.signature(function)
    parameters = {n: p for n, p in signature.parameters.items() if p.kind != Parameter.VAR_KEYWORD}
    for name, setting in settings.items():
        keyword = Parameter(name, Parameter.KEYWORD_ONLY, default=setting.default)
        parameters[name] = parameters.get(name, keyword).replace(annotation=setting.type)
    returned = type_name(signature.return_annotation)
    return inspect.Signature(list(parameters.values()), return_annotation=returned)


def docstring_with(
    target: object,
    settings: Mapping[str, Setting],
    extra: Mapping[str, str] | None = None,
    summary: str = "",
) -> str:
    """Return a docstring with its examples, the settings by section, and `extra` sections."""
    written = sections_of(target)
    opening = f"{written.pop('')}\n\n{summary}".strip()
    written.pop("Parameters", None)
    sections = {"Examples": written.pop("Examples", "")} | {
        title or "Parameters": listed({n: s for n, s in settings.items() if s.section == title})
        for title in ("", *SETTING_SECTIONS)
    }
    sections |= extra or {}
    sections |= {title: body for title, body in written.items() if not sections.get(title)}
    parts = [f"{title}\n{'-' * len(title)}\n{body}" for title, body in sections.items() if body]
    return with_examples("\n\n".join([opening, *parts]))


def sections_of(target: object) -> dict[str, str]:
    """Split a docstring into its sections, by title. The opening has the title ""."""
    opening, *rest = re.split(r"\n+(.+)\n-{3,}\n", inspect.cleandoc(target.__doc__ or ""))
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def listed(settings: Mapping[str, Setting]) -> str:
    """Format the body of a section: each name with its type, default and meaning."""
    lines = []
    for name, setting in settings.items():
        default = "" if setting.default is Parameter.empty else f", default {setting.default!r}"
        note = " It may be a dict by feature." if setting.by_feature else ""
        lines.append(f"{name} : {setting.type}{default}" if setting.type else name)
        lines.append(_indented(setting.text + note))
    return "\n".join(lines)


@cache  # every layer repeats the same texts, and wrapping them would slow the import
def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(" ".join(text.split()), 76), "    ")
