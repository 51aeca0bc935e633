"""Reads the declarations of settings.

A setting is declared once, as a field of a TypedDict, so that editors can complete it:

    level: Annotated[float, number_from(0, 1), Default(0.95)]
    '''What it means.'''

A `bool` or a `Literal` needs no rule. The default is False for a plain `bool`, and otherwise None.
"""

import ast
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeAlias,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from geom_ice.settings.rules import FLAG, Rule, one_of

T = TypeVar("T")

_BY_FEATURE = object()
# One value for every feature, or a dict with a value for each.
PerFeature: TypeAlias = Annotated[T | Mapping[Any, T] | None, _BY_FEATURE]

TYPE_NAMES = {Mapping: "dict", dict: "dict", Callable: "function", NoneType: "None", None: "None"}


class Default(NamedTuple):
    """The default of a setting."""

    value: object


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What a declaration says. Passing None for any setting gives its default."""

    text: str
    type: str = ""  # as documentation shows it
    default: object = None
    rule: Rule | None = None
    by_feature: bool = False
    section: str = ""  # of a docstring

    def check(self, name: str, value: object) -> None:
        """Raise unless the value, or each feature's value, follows the rule."""
        values = value.values() if self.by_feature and isinstance(value, Mapping) else [value]
        for item in values:
            if self.rule is not None and item is not None:
                self.rule.check(name, item)


def read_declarations(section: str, *tables: type) -> dict[str, Setting]:
    """Return the settings that some TypedDicts declare, for one section of a docstring."""
    settings = {}
    for table in tables:
        texts = _field_docstrings(table.__module__)
        for name, hint in get_type_hints(table, include_extras=True).items():
            if name in texts:  # otherwise it is inherited from another module's table
                settings[name] = _read_hint(hint, texts[name], section)
    return settings


def _read_hint(hint: Any, text: str, section: str) -> Setting:
    notes = getattr(hint, "__metadata__", ())
    rule = next((note for note in notes if isinstance(note, Rule)), None)
    default = next((note.value for note in notes if isinstance(note, Default)), None)
    return Setting(
        text=text,
        type=type_name(hint),
        default=False if hint is bool else default,
        rule=rule or _implied_rule(hint),
        by_feature=any(note is _BY_FEATURE for note in notes),
        section=section,
    )


def _implied_rule(hint: Any) -> Rule | None:
    first, *others = (choice for choice in _alternatives(hint) if choice is not NoneType)
    if get_origin(first) is Literal:
        return one_of(*get_args(first))
    is_flag = first is bool and all(get_origin(other) is Mapping for other in others)
    return FLAG if is_flag else None


def _alternatives(hint: Any) -> Iterator[Any]:
    if get_origin(hint) is Annotated:
        yield from _alternatives(get_args(hint)[0])
    elif get_origin(hint) in (Union, UnionType):
        for member in get_args(hint):
            yield from _alternatives(member)
    else:
        yield hint


@cache
def _field_docstrings(module: str) -> dict[str, str]:
    """Python does not keep the docstrings of fields, so they are read from the source."""
    texts = {}
    for statement in ast.parse(inspect.getsource(sys.modules[module])).body:
        for pair in pairwise(getattr(statement, "body", ())):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    texts[name] = " ".join(text.split())
    return texts


def type_name(hint: Any) -> str:
    """Shorten a type hint for documentation. `Annotated[hint, "words"]` gives its own words.

    >>> type_name(Sequence[float] | Mapping[str, int] | Literal["all"] | None)
    'list[float] | dict | "all" | None'
    """
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return arguments[1] if isinstance(arguments[1], str) else type_name(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(type_name, arguments)))
    if origin is Literal:
        return " | ".join(f'"{choice}"' for choice in arguments)
    if origin in (Sequence, Iterable):
        return "list" if arguments[0] is object else f"list[{type_name(arguments[0])}]"
    return TYPE_NAMES.get(origin) or getattr(origin, "__name__", str(origin))
