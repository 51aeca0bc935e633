"""A fitted model paired with settings that override those of a layer or a function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from geom_ice.models.model import Fitted


@dataclass(frozen=True, eq=False)
class Configured:
    """What `as_model` returns. The keys of `settings` are fields of `ModelSettings`."""

    fitted: Fitted
    settings: Mapping[str, Any]
