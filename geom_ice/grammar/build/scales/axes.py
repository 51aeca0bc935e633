"""Position scales: the kind that each panel's feature needs, and values as positions on one."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
from geom_ice.grammar.plotnine_compat import (
    Axis,
    DiscreteScale,
    Scale,
    panel_scales,
    scale_positions,
    transform_of,
)
from geom_ice.grammar.render.text import MISSING

SCALE_NAMES = {
    "number": "continuous",
    "level": "discrete",
    "date": "datetime",
    "duration": "timedelta",
}


def kind_of_scale(scale: Scale) -> Kind:
    """The kind of feature that a scale is for."""
    if isinstance(scale, DiscreteScale):
        return "level"
    if isinstance(transform_of(scale), datetime_trans):
        return "date"
    is_duration = isinstance(transform_of(scale), timedelta_trans | pd_timedelta_trans)
    return "duration" if is_duration else "number"


def default_scale(axis: Axis, features: Sequence[Feature], kind: Kind, crowded: bool) -> Scale:
    """A scale for features of one kind. A `crowded` one gets fewer breaks."""
    make = getattr(plotnine, f"scale_{axis}_{SCALE_NAMES[kind]}")
    if kind == "date":
        return make(breaks=DefaultBreaks(3 if crowded else 5), labels=_date_labels)
    if kind == "number":
        whole = all(feature.holds == "number" and feature.resolution for feature in features)
        few = len(features) == 1 and features[0].has_few_values
        values = tuple(features[0].distribution[0]) if few else ()
        return make(breaks=DefaultBreaks(4 if crowded else 5, whole, values), minor_breaks=not few)
    return make()


@dataclass(frozen=True)
class DefaultBreaks:
    """Round dates or numbers; and for a count or a rank, whole ones."""

    count: int
    whole: bool = False
    values: tuple[float, ...] = ()  # of a feature that has few

    def __call__(self, limits: tuple[Any, Any]) -> Sequence[datetime] | Array:
        if isinstance(limits[0], datetime):
            return breaks_date(self.count)(limits)
        inside = np.array([own for own in self.values if limits[0] <= own <= limits[1]])
        is_short = all(float(f"{own:.4g}") == own for own in inside)
        if len(inside) > 1 and is_short and np.diff(inside).min() > np.ptp(limits) / 14:
            return inside
        breaks = np.asarray(breaks_extended(self.count)(limits))
        if not self.whole or not (breaks % 1).any():
            return breaks
        return np.arange(np.ceil(limits[0]), limits[1], max(1, np.round(breaks[1] - breaks[0])))


def _date_labels(dates: Sequence[datetime]) -> list[str]:
    """As short as the breaks allow."""
    if any(date.hour or date.minute or date.second for date in dates):
        pattern = "%H:%M:%S" if any(date.second for date in dates) else "%H:%M\n%Y-%m-%d"
    elif any(date.day > 1 for date in dates):
        pattern = "%d %b\n%Y"
    else:
        pattern = "%b\n%Y" if any(date.month > 1 for date in dates) else "%Y"
    return [date.strftime(pattern) for date in dates]


def rows_by_scale(plot: ggplot, axis: Axis, frame: pd.DataFrame) -> Iterator[tuple[Scale, Array]]:
    """Each scale that a frame's panels use, with the positions of its rows."""
    of_panel = scale_positions(plot, axis)
    if len(frame) and not any(of_panel.values()):
        yield panel_scales(plot, axis)[0], np.arange(len(frame))
        return
    lookup = np.array([of_panel.get(panel, 0) for panel in range(max(of_panel) + 1)])
    for position, rows in enumerate(split_rows(lookup[frame["PANEL"].to_numpy(int)])):
        if len(rows):
            yield panel_scales(plot, axis)[position], rows


@dataclass
class LevelOrder:
    """The limits of a discrete scale: our levels in our order, then those of other layers."""

    rearrange: Callable[[list[Hashable]], Iterable[Hashable]] | None  # the user's own limits
    levels: list[Hashable] = field(default_factory=list)

    def __call__(self, trained: Iterable[Hashable]) -> list[Hashable]:
        levels = list(dict.fromkeys([*self.levels, *filter(pd.notna, trained)]))
        return list(self.rearrange(levels)) if self.rearrange else levels


def add_levels(scale: Scale, values: pd.Series) -> None:
    """Put distinct values on a discrete scale, in their order."""
    if scale.limits is None or (
        callable(scale.limits) and not isinstance(scale.limits, LevelOrder)
    ):
        scale.limits = LevelOrder(scale.limits)
    labels = pd.Index(_labels(values), dtype=object, tupleize_cols=False)
    scale.train(pd.Series(pd.Categorical.from_codes(range(len(labels)), labels)))
    if isinstance(scale.limits, LevelOrder):
        scale.limits.levels += list(labels)


def _labels(values: pd.Series) -> list[Hashable]:
    present = [int(v) if isinstance(v, float) and v % 1 == 0 else v for v in values.tolist()]
    label = f"({MISSING})" if MISSING in values.dropna().tolist() else MISSING
    return [label if gap else value for value, gap in zip(present, values.isna(), strict=True)]


def positions(scale: Scale, values: pd.Series) -> Array:
    """Values as numbers on the scale; NaN where it has no place for them."""
    kind = kind_of_scale(scale)
    if kind == "number":
        return _transformed(scale, floats(values))
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    distinct = values.iloc[first_rows(codes)]
    if kind == "level":
        limits = [] if scale.is_empty() else scale.final_limits
        places = {level: place for place, level in enumerate(limits, start=1)}
        return np.array([places.get(label, np.nan) for label in _labels(distinct)], float)[codes]
    found, present = np.full(len(distinct), np.nan), distinct.notna().to_numpy()
    if present.any():
        convert = pd.to_datetime if kind == "date" else pd.to_timedelta
        found[present] = _transformed(scale, list(convert(distinct[present].astype(object))))
    return found[codes]


def _transformed(scale: Scale, values: Array | list[object]) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        found = np.asarray(scale.transform(values), dtype=float)
    return np.where(np.isfinite(found), found, np.nan)
