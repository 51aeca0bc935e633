"""What the ready-made figures share: their layout, and which levels they show in what order."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from plotnine import theme, theme_get

from geom_ice.features.feature import Feature
from geom_ice.grammar.render.text import fit_side_by_side
from geom_ice.settings.rules import whole_number

MAX_PANELS = 48
MAX_LEVELS_A_PANEL = 12
PANEL_WIDTH, PANEL_HEIGHT = 2.5, 2.3  # in inches
PLOTNINE_DEFAULTS = {"figure_size": (6.4, 4.8), "legend_position": "right"}


def default_theme(**elements: Any) -> theme:
    """Make a theme of the elements that the user has not set with `theme_set`."""
    current = theme_get()
    changed = [name for name, value in PLOTNINE_DEFAULTS.items() if current.getp(name) != value]
    return theme(**{name: value for name, value in elements.items() if name not in changed})


def level_limits(features: Iterable[Feature], max_levels: int | None) -> dict[Hashable, Any]:
    """Return `max_levels` for each feature. Ordered levels are never cut."""
    if max_levels is not None:
        whole_number(2).check("max_levels", max_levels)
    return {feature.name: max_levels for feature in features if not feature.is_shown_whole}


def panel_layout(
    features: Sequence[Feature], limits: Mapping[Hashable, int | None], n_repeats: int = 1
) -> tuple[int, tuple[float, float]]:
    """Return the number of columns, and the figure's size, for a panel a feature.

    Names that must be turned get height of their own, so that they take none from the data.
    """
    count = len(features)
    n_columns = 2 if count == 4 and n_repeats == 1 else min(count, 3 if count <= 9 else 4)
    width = max(5.6, PANEL_WIDTH * n_columns + 0.6)
    height = PANEL_HEIGHT
    for feature in (feature for feature in features if feature.kind == "level"):
        names = [str(level) for level in feature.most_common(limits.get(feature.name))]
        if not fit_side_by_side(names, ems=8 * (width - 1) / n_columns):
            needed = 0.17 * len(names) if count == 1 else 2 + 0.05 * max(map(len, names))
            height = max(height, needed)
    return n_columns, (width, height * math.ceil(count * n_repeats / n_columns) + 1.1)


def order_by_effect(features: Iterable[Feature]) -> dict[Hashable, str]:
    """Return the `order` for features whose levels are in no order but that of the alphabet."""
    unordered = {f.name: list(map(str, f.all_levels)) for f in features if not f.is_ordered}
    return {name: "effect" for name, levels in unordered.items() if levels == sorted(levels)}
