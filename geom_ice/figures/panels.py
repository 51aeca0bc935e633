"""What the ready-made figures share: their layout, and which levels they show in what order."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from plotnine import theme, theme_get

from geom_ice.calls.call import Call
from geom_ice.calls.features import feature_names
from geom_ice.features.feature import Feature
from geom_ice.features.grids import too_few_values_error
from geom_ice.grammar.render.text import fit_side_by_side
from geom_ice.settings.keywords import Names
from geom_ice.settings.rules import whole_number

MAX_PANELS = 48
PANEL_COUNTS = range(1, MAX_PANELS + 1)
MAX_LEVELS_A_PANEL = 12
PANEL_WIDTH, PANEL_HEIGHT = 2.5, 2.3  # in inches
PLOTNINE_DEFAULTS = {"figure_size": (6.4, 4.8), "legend_position": "right"}


def default_theme(**elements: Any) -> theme:
    """Make a theme of the elements that the user has not set with `theme_set`."""
    current = theme_get()
    changed = [name for name, value in PLOTNINE_DEFAULTS.items() if current.getp(name) != value]
    return theme(**{name: value for name, value in elements.items() if name not in changed})


def count_to_show(top: int | None, features: Names, default: int, allowed: range) -> int:
    """Check `top`, which by default covers all the features that are named."""
    if isinstance(top, str | list | tuple):
        raise TypeError(f"top= is a number of features. To name them, use features={top!r}.")
    if top is None and features is not None:
        count = len(feature_names(features))
        if count not in allowed:
            raise ValueError(f"features= must name {allowed[0]} to {allowed[-1]}, not {count}.")
        return count
    top = default if top is None else top
    whole_number(allowed[0], allowed[-1]).check("top", top)
    return top


def check_named_vary(call: Call, features: Names) -> None:
    """Refuse a named feature that has one value. Of all inputs, such a one is just left out."""
    for feature in call.features if features is not None else ():
        if not feature.varies:
            raise too_few_values_error(feature)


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
