"""Type hints in the few words that documentation has room for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

PLAIN = {Mapping: "dict", dict: "dict", Callable: "function", NoneType: "None", None: "None"}


def spelt(hint: Any) -> str:
    """`Annotated[hint, "words"]` gives words of its own.

    >>> spelt(Sequence[float] | Mapping[str, int] | Literal["all"] | None)
    'list[float] | dict | "all" | None'
    """
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return parts[1] if isinstance(parts[1], str) else spelt(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(spelt, parts)))
    if origin is Literal:
        return " | ".join(f'"{choice}"' for choice in parts)
    if origin in (Sequence, Iterable):
        return "list" if parts[0] is object else f"list[{spelt(parts[0])}]"
    return PLAIN.get(origin) or getattr(origin, "__name__", str(origin))
