"""Position scales: the kind that each panel's feature needs, and values as positions on one."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotnine
from mizani.breaks import breaks_date
from mizani.transforms import datetime_trans, pd_timedelta_trans, pseudo_log_trans, timedelta_trans
from plotnine import ggplot

from geom_ice._utils.columns import Array, Kind, floats
from geom_ice._utils.groups import first_rows, split_rows
from geom_ice._utils.quantiles import order_statistics
from geom_ice.features.feature import Feature
from geom_ice.grammar import plotnine_compat as compat
from geom_ice.grammar.plotnine_compat import Axis, DiscreteScale, Scale
from geom_ice.grammar.render.text import MISSING, abbreviated

SCALE_NAMES = {
    "number": "continuous",
    "level": "discrete",
    "date": "datetime",
    "duration": "timedelta",
}
LOG_STEPS = ([1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3])  # the breaks within a power of ten


def kind_of_scale(scale: Scale) -> Kind:
    if isinstance(scale, DiscreteScale):
        return "level"
    if isinstance(compat.transform_of(scale), datetime_trans):
        return "date"
    is_duration = isinstance(compat.transform_of(scale), timedelta_trans | pd_timedelta_trans)
    return "duration" if is_duration else "number"


def default_scale(
    axis: Axis, features: Sequence[Feature], kind: Kind, *, crowded: bool, may_log: bool = False
) -> Scale:
    """Make a scale for features of one kind. A `crowded` one gets fewer breaks."""
    make_scale = getattr(plotnine, f"scale_{axis}_{SCALE_NAMES[kind]}")
    if kind == "date":
        return make_scale(breaks=DefaultBreaks(3 if crowded else 5), labels=_date_labels)
    if kind != "number":
        return make_scale()
    if len(features) == 1 and features[0].is_skewed and may_log:
        return _log_scale(make_scale, features[0], crowded=crowded)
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
        breaks = round_breaks(limits, self.count)
        if not self.are_whole or not (breaks % 1).any():
            return breaks
        return np.arange(np.ceil(limits[0]), limits[1], max(1, np.round(breaks[1] - breaks[0])))


def round_breaks(limits: tuple[float, float], count: int = 5) -> Array:
    """Return about `count` round numbers, of which at least three are within the limits."""
    from matplotlib.ticker import MaxNLocator

    if not np.ptp(limits):
        return np.array(limits[:1])
    locator = MaxNLocator(count + 1, steps=[1, 2, 5, 10], min_n_ticks=3)
    return np.asarray(locator.tick_values(*limits))


def ratio_scale() -> Scale:
    """Make a logarithmic y scale, on which a ratio and its inverse lie equally far from 1."""
    options: dict[str, Any] = {"breaks": partial(_log_breaks, 0, 9), "labels": log_labels}
    return plotnine.scale_y_log10(**options, minor_breaks=False)


def _log_scale(make_scale: Callable[..., Scale], feature: Feature, *, crowded: bool) -> Scale:
    """Make a scale that is logarithmic over nearly all of a feature's values, and can show 0."""
    distinct, counts = feature.distribution
    least = float(order_statistics(distinct[distinct > 0], counts[distinct > 0], 0.05))
    breaks = partial(_log_breaks, least / 2, 5 if crowded else 9)
    trans = pseudo_log_trans(sigma=least / (2 if distinct[0] == 0 else 50))
    return make_scale(trans=trans, breaks=breaks, labels=log_labels, minor_breaks=False)


def _log_breaks(least: float, most: int, limits: tuple[float, float]) -> Array:
    """Return up to `most` round numbers from `least` up, and 0 if the limits have it."""
    low, high = np.log10([limits[0] if limits[0] > 0 else least, max(least, limits[1])])
    if high - low < 0.6:  # so short an axis is nearly linear
        return round_breaks(limits)
    steps = next((each for each in LOG_STEPS if len(each) * (high - low) <= most), [1])
    breaks = np.outer(10 ** np.arange(np.floor(low), high + 1), steps).ravel()
    return np.r_[[0] * bool(limits[0] <= 0), breaks[breaks >= 10**low]]


def log_labels(breaks: Sequence[float]) -> list[str]:
    return [abbreviated(float(f"{value:.6g}")) for value in breaks]  # less the log's rounding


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
