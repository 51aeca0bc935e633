"""A fitted model with settings of its own, which win over a layer's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from geom_ice.models.model import Fitted


@dataclass(frozen=True, eq=False)
class Configured:
    """What `as_model` returns."""

    fitted: Fitted
    settings: Mapping[str, Any]
