"""Position scales: the kind that each panel's feature needs, and values as positions on one."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import plotnine
from mizani.breaks import breaks_date, breaks_extended
from mizani.transforms import datetime_trans, pd_timedelta_trans, timedelta_trans
from plotnine import ggplot

from geom_ice._utils.columns import Array, Kind, floats
from geom_ice._utils.groups import first_rows, split_rows
from geom_ice.features.feature import Feature
from geom_ice.grammar import plotnine_compat as compat
from geom_ice.grammar.plotnine_compat import Axis, DiscreteScale, Scale
from geom_ice.grammar.render.text import MISSING

SCALE_NAMES = {
    "number": "continuous",
    "level": "discrete",
    "date": "datetime",
    "duration": "timedelta",
}


def kind_of_scale(scale: Scale) -> Kind:
    if isinstance(scale, DiscreteScale):
        return "level"
    if isinstance(compat.transform_of(scale), datetime_trans):
        return "date"
    is_duration = isinstance(compat.transform_of(scale), timedelta_trans | pd_timedelta_trans)
    return "duration" if is_duration else "number"


def default_scale(axis: Axis, features: Sequence[Feature], kind: Kind, *, crowded: bool) -> Scale:
    """Make a scale for features of one kind. A `crowded` one gets fewer breaks."""
    make_scale = getattr(plotnine, f"scale_{axis}_{SCALE_NAMES[kind]}")
    if kind == "date":
        return make_scale(breaks=DefaultBreaks(3 if crowded else 5), labels=_date_labels)
    if kind != "number":
        return make_scale()
    are_whole = all(feature.dtype_kind == "number" and feature.resolution for feature in features)
    has_few_values = len(features) == 1 and features[0].has_few_values
    values = tuple(features[0].distribution[0]) if has_few_values else ()
    breaks = DefaultBreaks(4 if crowded else 5, are_whole=are_whole, values=values)
    return make_scale(breaks=breaks, minor_breaks=not has_few_values)


@dataclass(frozen=True)
class DefaultBreaks:
    """Round dates or numbers; whole numbers for a count; or the few values of a feature."""

    count: int
    are_whole: bool = False
    values: tuple[float, ...] = ()

    def __call__(self, limits: tuple[Any, Any]) -> Sequence[datetime] | Array:
        if isinstance(limits[0], datetime):
            return breaks_date(self.count)(limits)
        values = np.array([value for value in self.values if limits[0] <= value <= limits[1]])
        are_short = all(float(f"{value:.4g}") == value for value in values)
        if len(values) > 1 and are_short and np.diff(values).min() > np.ptp(limits) / 14:
            return values
        breaks = np.asarray(breaks_extended(self.count)(limits))
        if not self.are_whole or not (breaks % 1).any():
            return breaks
        return np.arange(np.ceil(limits[0]), limits[1], max(1, np.round(breaks[1] - breaks[0])))


def ratio_scale() -> Scale:
    """Make a logarithmic y scale, on which a ratio and its inverse lie equally far from 1."""
    return plotnine.scale_y_log10(breaks=_ratio_breaks, labels=_ratio_labels, minor_breaks=False)


def _ratio_breaks(limits: tuple[float, float]) -> list[float]:
    decades = np.log10(limits[1] / limits[0])
    if decades < 0.6:  # so short an axis is nearly linear
        return list(breaks_extended(5)(limits))
    steps = [1, 1.5, 2, 3, 5, 7] if decades < 1.2 else [1, 2, 5] if decades < 3 else [1]
    powers = np.arange(np.floor(np.log10(limits[0])), np.log10(limits[1]) + 1)
    return np.outer(10**powers, steps).ravel().tolist()


def _ratio_labels(breaks: Sequence[Any]) -> list[str]:
    return [f"{ratio:.6g}" for ratio in breaks]


def _date_labels(dates: Sequence[datetime]) -> list[str]:
    """Format dates as briefly as the breaks allow."""
    if any(date.hour or date.minute or date.second for date in dates):
        pattern = "%H:%M:%S" if any(date.second for date in dates) else "%H:%M\n%Y-%m-%d"
    elif any(date.day > 1 for date in dates):
        pattern = "%d %b\n%Y"
    else:
        pattern = "%b\n%Y" if any(date.month > 1 for date in dates) else "%Y"
    return [date.strftime(pattern) for date in dates]


def rows_by_scale(plot: ggplot, axis: Axis, frame: pd.DataFrame) -> Iterator[tuple[Scale, Array]]:
    """Yield each scale that a frame's panels use, with the positions of its rows."""
    scale_of_panel = compat.scale_positions(plot, axis)
    if len(frame) and not any(scale_of_panel.values()):  # all panels share the first
        yield compat.panel_scales(plot, axis)[0], np.arange(len(frame))
        return
    lookup = np.array([scale_of_panel.get(panel, 0) for panel in range(max(scale_of_panel) + 1)])
    for i, rows in enumerate(split_rows(lookup[frame["PANEL"].to_numpy(int)])):
        if len(rows):
            yield compat.panel_scales(plot, axis)[i], rows


@dataclass(frozen=True)
class LevelLimits:
    """The limits of a discrete scale: our levels in our order, then those of other layers."""

    user_limits: Callable[[list[Hashable]], Iterable[Hashable]] | None
    levels: tuple[Hashable, ...] = ()

    def __call__(self, trained: Iterable[Hashable]) -> list[Hashable]:
        levels = list(dict.fromkeys([*self.levels, *filter(pd.notna, trained)]))
        return list(self.user_limits(levels)) if self.user_limits else levels


def add_levels(scale: Scale, values: pd.Series) -> None:
    """Put distinct values on a discrete scale, in their order unless the user has listed limits."""
    labels = pd.Index(_labels(values), dtype=object, tupleize_cols=False)
    scale.train(pd.Series(pd.Categorical.from_codes(range(len(labels)), labels)))
    if isinstance(scale.limits, LevelLimits):
        scale.limits = replace(scale.limits, levels=(*scale.limits.levels, *labels))
    elif scale.limits is None or callable(scale.limits):
        scale.limits = LevelLimits(scale.limits, tuple(labels))


def _labels(values: pd.Series) -> list[Hashable]:
    """Levels as a scale has them. 1.0 is 1, and "missing" differs from a level of that name."""
    labels = [int(v) if isinstance(v, float) and v % 1 == 0 else v for v in values.tolist()]
    missing = f"({MISSING})" if MISSING in values.dropna().tolist() else MISSING
    return [missing if is_na else label for label, is_na in zip(labels, values.isna(), strict=True)]


def positions(scale: Scale, values: pd.Series) -> Array:
    """Return values as numbers on a scale; NaN where it has no place for them."""
    kind = kind_of_scale(scale)
    if kind == "number":
        return _transformed(scale, floats(values))
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    distinct = values.iloc[first_rows(codes)]
    if kind == "level":
        limits = [] if scale.is_empty() else scale.final_limits
        place_of = {level: place for place, level in enumerate(limits, start=1)}
        return np.array([place_of.get(label, np.nan) for label in _labels(distinct)], float)[codes]
    places, is_present = np.full(len(distinct), np.nan), distinct.notna().to_numpy()
    if is_present.any():
        convert = pd.to_datetime if kind == "date" else pd.to_timedelta
        places[is_present] = _transformed(scale, list(convert(distinct[is_present].astype(object))))
    return places[codes]


def _transformed(scale: Scale, values: Array | list[object]) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        places = np.asarray(scale.transform(values), dtype=float)
    return np.where(np.isfinite(places), places, np.nan)
