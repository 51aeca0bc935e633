"""What the ready-made figures share: their layout, and which levels they show in what order."""

import math
from collections.abc import Sequence
from typing import Any

from plotnine import facet_grid, facet_wrap, labs, options, theme, theme_get

from geom_ice.calls.call import Call
from geom_ice.calls.features import feature_names
from geom_ice.features.feature import N_DRAWN_LEVELS, Feature
from geom_ice.features.grids import too_few_values_error
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.grammar.pipeline.drawing import key_column
from geom_ice.grammar.render.text import fit_side_by_side
from geom_ice.settings.keywords import Names
from geom_ice.settings.rules import whole_number

MAX_PANELS = 48
PANEL_COUNTS = range(1, MAX_PANELS + 1)
PANEL_WIDTH, PANEL_HEIGHT = 2.5, 2.3  # in inches


def default_theme(**elements: Any) -> theme:
    """Make a theme of the elements that the user has not set with `theme_set`."""
    current = theme_get()
    usual = {"figure_size": options.figure_size, "legend_position": "right"}  # Quarto sets the size
    changed = [name for name, value in usual.items() if current.getp(name) != value]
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


def level_cap(max_levels: int | None) -> dict[str, int | None]:
    """Return the setting for a layer, which has the same default."""
    return {} if max_levels == N_DRAWN_LEVELS else {"max_levels": max_levels}


def panel_layout(
    call: Call,
    features: Sequence[Feature],
    max_levels: int | None = N_DRAWN_LEVELS,
    *,
    by_output: bool = False,
    free_y: bool = False,
) -> list[Any]:
    """Return the rug, the facet and the theme of a figure with a panel a feature.

    If `by_output`, each output has a row of panels. Names that must be turned get height of their
    own, so that they take none from the data.
    """
    count = len(features)
    columns = {*call.rows.frame, *call.reference.frame}
    across, down = (key_column(key, columns) for key in ("feature", "output"))
    n_columns = count if by_output else 2 if count == 4 else min(count, 3 if count <= 9 else 4)
    n_rows = len(call.sources[0].outputs) if by_output else math.ceil(count / n_columns)
    width, extra = max(5.6, PANEL_WIDTH * n_columns + 0.9), 0.0
    for feature in (feature for feature in features if feature.kind == "level"):
        limit = feature.default_max_levels if max_levels == N_DRAWN_LEVELS else max_levels
        names = [str(level) for level in feature.most_common(limit)]
        if not fit_side_by_side(names, ems=8 * (width - 1) / n_columns):
            needed = 0.17 * len(names) - 2 if count == 1 else 0.05 * max(map(len, names))
            extra = max(extra, needed)
    if by_output:
        facet: Any = facet_grid(down, across, scales="free")
        height = 0.7 * PANEL_HEIGHT * n_rows + extra
    else:
        facet = facet_wrap(across, ncol=n_columns, scales="free" if free_y else "free_x")
        height = (PANEL_HEIGHT + extra) * n_rows
    looks = default_theme(figure_size=(width, height + 1.3), legend_position="bottom")
    return [geom_feature_rug(kind="histogram"), facet, labs(x=""), looks]
