"""What `as_model`, `bootstrap` and `pool` return, which stand wherever a fitted model does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from geom_ice.models.model import Fitted


@dataclass(frozen=True, eq=False)
class Configured:
    """What `as_model` returns. The keys of `settings` are fields of `ModelSettings`."""

    fitted: Fitted
    settings: Mapping[str, Any]


class Refits(list[Fitted]):
    """Fits to resampled rows, whose spread shows how sure the `original` fit to all rows is."""

    def __init__(self, refits: Iterable[Fitted], original: Fitted) -> None:
        super().__init__(refits)
        self.original = original


class Imputations(list[Fitted]):
    """What `pool` returns: a fit to each of several imputed data sets."""
