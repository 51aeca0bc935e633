"""What the ready-made figures share: their layout and the order of levels."""

import math
from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from geom_ice.features.feature import Feature

MAX_PANELS = 48
MAX_LEVELS_A_PANEL = 12
MAX_FLAT_CHARACTERS = 36  # of a panel's level names; more are turned, and need a taller panel


def panel_layout(features: Sequence[Feature]) -> tuple[int, tuple[float, float]]:
    """Return the number of columns, and the figure's size, for a panel a feature."""
    count = len(features)
    n_columns = min(count, 3) if count <= 9 else 4
    if count == 4:  # a square, rather than three and one
        n_columns = 2
    panel_height = 2.9 if any(map(_has_long_names, features)) else 2.3
    width = max(5.0, 2.5 * n_columns + 0.6)
    return n_columns, (width, panel_height * math.ceil(count / n_columns) + 1.1)


def _has_long_names(feature: Feature) -> bool:
    if feature.kind != "level":
        return False
    names = map(str, feature.most_common(MAX_LEVELS_A_PANEL))
    return len("".join(names)) > MAX_FLAT_CHARACTERS


def order_text_by_effect(features: Iterable[Feature]) -> dict[Hashable, str]:
    """Return the `order` for features that are text, which unlike a category has none."""
    return {f.name: "effect" for f in features if pd.api.types.infer_dtype(f.template) == "string"}
