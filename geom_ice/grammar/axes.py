"""Position scales: the kind that a feature needs, and its values as positions on one.

Features of different kinds can share a figure only because `fit_panel` replaces the scales of
single panels, which plotnine does not offer. That is the most fragile hook in the package.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotnine
from mizani.breaks import breaks_date, breaks_extended
from plotnine.scales.scale_discrete import scale_discrete

from ..engine.feature import Feature, as_numbers
from ..models.frames import Array

MISSING = "missing"


def kind_of_scale(scale: Any) -> str:
    """The kind of feature that a scale is for."""
    if isinstance(scale, scale_discrete):
        return "level"
    trans = type(scale._trans).__name__
    return "date" if "datetime" in trans else "duration" if "timedelta" in trans else "number"


def default_scale(axis: str, features: Sequence[Feature], kind: str, crowded: bool) -> Any:
    """A scale for features of one kind. A `crowded` one gets fewer breaks."""
    options: dict[str, Any] = {}
    if kind == "date":
        options = {"breaks": breaks_date(3 if crowded else 5), "labels": _date_labels}
    elif kind == "number":
        whole = all(f.holds == "number" and f.resolution for f in features)
        options = {"breaks": _Breaks(4 if crowded else 5, whole)}
    name = {"level": "discrete", "date": "datetime", "duration": "timedelta"}.get(
        kind, "continuous"
    )
    scale = getattr(plotnine, f"scale_{axis}_{name}")(**options)
    scale.made_by_geom_ice = True
    return scale


class _Breaks:
    """Round numbers, and for a count or a rank, whole ones."""

    def __init__(self, count: int, whole: bool) -> None:
        self.count, self.whole = count, whole

    def __call__(self, limits: tuple[float, float]) -> Array:
        breaks = np.asarray(breaks_extended(self.count)(limits))
        if not self.whole or not (breaks % 1).any():
            return breaks
        return np.arange(np.ceil(limits[0]), limits[1], max(1, np.round(breaks[1] - breaks[0])))


def _date_labels(dates: Sequence[Any]) -> list[str]:
    """As short as the breaks allow."""
    if any(date.hour or date.minute or date.second for date in dates):
        pattern = "%H:%M:%S" if any(date.second for date in dates) else "%H:%M\n%Y-%m-%d"
    elif any(date.day > 1 for date in dates):
        pattern = "%d %b\n%Y"
    else:
        pattern = "%b\n%Y" if any(date.month > 1 for date in dates) else "%Y"
    return [date.strftime(pattern) for date in dates]


def fit_panel(layout: Any, panel: Any, axis: str, feature: Feature, several: bool) -> Any:
    """The panel's scale, replaced first if the plot has `several` features and it does not fit."""
    scales = getattr(layout, f"panel_scales_{axis}")
    place = layout.layout.loc[layout.layout["PANEL"] == panel, f"SCALE_{axis.upper()}"].iloc[0] - 1
    scale, kind = scales[place], kind_of_scale(scales[place])
    if several and len(scales) > 1 and not hasattr(scale, "fitted_to"):
        if kind != feature.kind or hasattr(scale, "made_by_geom_ice"):
            scale, kind = default_scale(axis, [feature], feature.kind, True), feature.kind
            scale.name = scales[place].name
            scales[place] = scale
        scale.fitted_to = feature.name
    if kind == feature.kind or (kind in ("level", feature.holds) and not several):
        return scale
    if several:
        raise ValueError(
            f"{feature.name!r} cannot share an axis with a feature of another type. Use "
            'facet_wrap("feature"), or put the features in the columns of a facet_grid.'
        )
    raise ValueError(
        f"{feature.name!r} holds {feature.kind}s, but the {axis} scale is for {kind}s."
    )


def _levels(values: pd.Series) -> list[Any]:
    present = [int(v) if isinstance(v, float) and v % 1 == 0 else v for v in values.tolist()]
    label = f"({MISSING})" if MISSING in values.dropna().tolist() else MISSING
    return [label if gap else value for value, gap in zip(present, values.isna(), strict=True)]


def train_levels(scale: Any, values: pd.Series) -> None:
    """Add levels to a discrete scale, after those that other layers are already placed by."""
    if isinstance(scale, scale_discrete):
        known = [level for level in getattr(scale._range, "range", []) if pd.notna(level)]
        scale._range.range = list(dict.fromkeys(known + _levels(values)))


def positions(scale: Any, values: pd.Series) -> Array:
    """Values as numbers on the scale; NaN where it has no place for them."""
    kind = kind_of_scale(scale)
    if kind == "level":
        limits = [] if scale._range.is_empty() and scale.limits is None else scale.final_limits
        places = {level: i for i, level in enumerate(limits, start=1)}
        return np.array([places.get(level, np.nan) for level in _levels(values)], dtype=float)
    found, present = np.full(len(values), np.nan), values.notna().to_numpy()
    if kind == "number":
        plain: Any = as_numbers(values[present], "number")
    else:
        convert = pd.to_datetime if kind == "date" else pd.to_timedelta
        plain = list(convert(values[present].astype(object)))
    if present.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            found[present] = scale.transform(plain)
    return np.where(np.isfinite(found), found, np.nan)
