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

from ..base.columns import Array, Kind, floats
from ..base.groups import first_rows, split_rows
from ..engine.feature import Feature
from .internals import Axis, DiscreteScale, Scale, panel_scales, scale_positions, transform_of

MISSING = "missing"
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
        return make(breaks=DefaultBreaks(4 if crowded else 5, whole))
    return make()


@dataclass(frozen=True)
class DefaultBreaks:
    """Round dates or numbers; and for a count or a rank, whole ones."""

    count: int
    whole: bool = False

    def __call__(self, limits: tuple[Any, Any]) -> Sequence[datetime] | Array:
        if isinstance(limits[0], datetime):
            return breaks_date(self.count)(limits)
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


def fit_scales(plot: ggplot, axis: Axis, shown: Iterable[tuple[int, Feature]]) -> None:
    """Give each panel a scale that can show its features, which come as (panel, feature)."""
    by_scale: dict[int, list[Feature]] = {}
    positions = scale_positions(plot, axis)
    for panel, feature in shown:
        by_scale.setdefault(positions[panel], []).append(feature)
    several = len({feature.name for own in by_scale.values() for feature in own}) > 1
    for position, features in by_scale.items():
        scales, kind = panel_scales(plot, axis), features[0].kind
        is_default = isinstance(scales[position].breaks, DefaultBreaks)
        if several and len(scales) > 1 and (is_default or kind != kind_of_scale(scales[position])):
            name = scales[position].name
            scales[position] = default_scale(axis, features, kind, crowded=True)
            scales[position].name = name
        for feature in features:
            _check_fit(scales[position], axis, feature, several)


def rows_by_scale(plot: ggplot, axis: Axis, frame: pd.DataFrame) -> Iterator[tuple[Scale, Array]]:
    """Each scale that a frame's panels use, with the positions of its rows."""
    of_panel = scale_positions(plot, axis)
    lookup = np.array([of_panel.get(panel, 0) for panel in range(max(of_panel) + 1)])
    for position, rows in enumerate(split_rows(lookup[frame["PANEL"].to_numpy(int)])):
        if len(rows):
            yield panel_scales(plot, axis)[position], rows


def _check_fit(scale: Scale, axis: Axis, feature: Feature, several: bool) -> None:
    kind = kind_of_scale(scale)
    if kind == feature.kind or (kind in ("level", feature.holds) and not several):
        return
    if several:
        raise ValueError(
            f"{feature.name!r} cannot share an axis with a feature of another type. Use "
            'facet_wrap("feature"), or put the features in the columns of a facet_grid.'
        )
    raise ValueError(
        f"{feature.name!r} holds {feature.kind}s, but the {axis} scale is for {kind}s."
    )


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
