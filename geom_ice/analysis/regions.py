"""Rules on the other inputs that explain why ICE curves differ: a shallow tree, read out."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, comparable
from geom_ice.analysis.clusters import curve_shapes, label_rows
from geom_ice.effects.result import Dependence
from geom_ice.features.feature import Feature
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import number_from, whole_number

MAX_RULE_LEVELS = 100  # a column with more, such as an identifier, makes no readable rule


@dataclass(frozen=True, eq=False)
class Column:
    """An input as codes into its sorted `values`; the code after the last is "missing"."""

    feature: Feature
    codes: Array
    values: Array

    @classmethod
    def of(cls, name: Hashable, column: pd.Series) -> "Column":
        """Encode a column of any dtype."""
        column = comparable(column)
        feature = Feature(name, column, column)
        source = column if feature.kind == "level" else feature.numbers(column)
        codes, values = pd.factorize(source, sort=True)
        return cls(feature, np.where(codes < 0, len(values), codes), np.asarray(values))


@dataclass(frozen=True, eq=False)
class Region:
    """Some rows, and for each column split on so far, the codes allowed."""

    rows: Array
    allowed: dict[Column, Array]


class Cut(NamedTuple):
    """A split of a region on one column."""

    gain: float  # the heterogeneity that it explains
    column: Column
    goes_left: Array  # for each of the column's codes


@documented(usage="find_regions(ice(model, data, feature))")
def find_regions(
    ice_result: Dependence, *, max_depth: int = 2, min_gain: float = 0.05, min_share: float = 0.05
) -> pd.Series:
    """Split rows into regions, within which centred ICE curves are alike.

    Returns a categorical Series on the data's index, to map or facet by. Its labels are rules
    such as `sex = male & pclass <= 2`, and `.attrs["explained"]` is the share of the curves'
    heterogeneity that they explain. An additive model gives the one region "all rows". Rows
    without a curve are missing.

    Parameters
    ----------
    ice_result
        The result of `ice` for one model and one feature.
    max_depth
        The most conditions in a rule.
    min_gain
        The least share of the total heterogeneity that a split must explain.
    min_share
        The least share of the rows that a region must hold.

    Examples
    --------
    {titanic}
    >>> region = find_regions(ice(forest, titanic, "age"))
    >>> (
    ...     ggplot(titanic.assign(region=region), aes(y="survived"))
    ...     + stat_ice(model=forest, feature="age", center=True)
    ...     + stat_pdp()
    ...     + facet_wrap("region")
    ... ).show()
    """
    rows, shapes, weights, noise = curve_shapes(ice_result, "find_regions")
    whole_number(1).check("max_depth", max_depth)
    number_from(0, 1).check("min_gain", min_gain)
    number_from(0, 0.5).check("min_share", min_share)
    weights = weights / weights.sum()
    shapes = shapes - weights @ shapes
    total = float(weights @ np.einsum("ij,ij->i", shapes, shapes))
    others = ice_result.units[ice_result.other_inputs]
    columns = [Column.of(name, column.iloc[rows]) for name, column in others.items()]
    columns = [c for c in columns if c.feature.kind != "level" or len(c.values) <= MAX_RULE_LEVELS]
    is_additive = total <= shapes.shape[1] * noise**2
    needed_gain = np.inf if is_additive else max(min_gain, 1e-9) * total

    def grow(region: Region, depth: int) -> Iterator[Region]:
        best = None
        if depth:
            region_shapes, region_weights = shapes[region.rows], weights[region.rows]
            for column in columns:
                codes = column.codes[region.rows]
                cut = _best_cut(column, codes, region_shapes, region_weights, min_share)
                if best is None or cut.gain > best.gain * (1 + 1e-9):  # the first wins a tie
                    best = cut
        if best is None or best.gain < needed_gain:
            yield region
            return
        for side in (best.goes_left, ~best.goes_left):
            allowed = region.allowed | {best.column: region.allowed.get(best.column, True) & side}
            inside = region.rows[side[best.column.codes[region.rows]]]
            yield from grow(Region(inside, allowed), depth - 1)

    regions = list(grow(Region(np.arange(len(rows)), {}), max_depth))
    codes, explained = np.empty(len(rows), dtype=int), 0.0
    for code, region in enumerate(regions):
        codes[region.rows] = code
        region_weights = weights[region.rows]
        explained += ((region_weights @ shapes[region.rows]) ** 2).sum() / region_weights.sum()
    labels = label_rows(ice_result, rows, codes, list(map(_rule, regions))).rename("region")
    labels.attrs["explained"] = float(explained / total) if len(regions) > 1 else 0.0
    return labels


def _best_cut(column: Column, codes: Array, shapes: Array, weights: Array, min_share: float) -> Cut:
    from scipy.sparse import csc_array

    missing = len(column.values)
    members = csc_array((weights, codes, np.arange(len(codes) + 1)), (missing + 1, len(codes)))
    code_weights = members.sum(axis=1)
    sums = members @ shapes
    sums -= np.outer(code_weights, sums.sum(axis=0) / code_weights.sum())
    present = np.flatnonzero(code_weights)
    best = Cut(0.0, column, np.zeros(missing + 1, dtype=bool))
    if len(present) < 2:
        return best
    if column.feature.kind == "level":  # order the levels along their first principal component
        means = sums[present] / code_weights[present, None]
        weighted = means * np.sqrt(code_weights[present, None])
        component = np.linalg.svd(weighted, full_matrices=False).Vh[0]
        orders = [present[np.argsort(means @ component)]]
    elif code_weights[missing]:  # try missing values on either side
        orders = [present, np.roll(present, 1)]
    else:
        orders = [present]
    for order in orders:
        left_weight = np.cumsum(code_weights[order])[:-1]
        right_weight = (code_weights.sum() - left_weight).clip(1e-300)
        left_sums = np.cumsum(sums[order], axis=0)[:-1]
        gains = np.einsum("ij,ij->i", left_sums, left_sums) * (1 / left_weight + 1 / right_weight)
        gains[np.minimum(left_weight, right_weight) < min_share - 1e-12] = 0
        if gains.max() <= best.gain:
            continue
        left_codes = order[: gains.argmax() + 1]
        goes_left = np.isin(np.arange(missing + 1), left_codes)
        if column.feature.kind != "level":  # so do smaller values that this region lacks
            goes_left[: left_codes[left_codes < missing].max(initial=0)] = True
        elif not goes_left[present[0]]:  # the first level's region is listed first
            goes_left = ~goes_left
        best = Cut(gains.max(), column, goes_left)
    return best


def _rule(region: Region) -> str:
    parts = [_condition(c, allowed, c.codes[region.rows]) for c, allowed in region.allowed.items()]
    return " & ".join(parts) or "all rows"


def _condition(column: Column, allowed: Array, codes: Array) -> str:
    name, missing = column.feature.name, len(column.values)
    present = np.unique(codes)
    if present[0] == missing:
        return f"{name} is missing"
    if column.feature.kind == "level":
        levels = [str(column.values[c]) if c < missing else "missing" for c in present]
        return f"{name} = {levels[0]}" if len(levels) == 1 else f"{name} in {{{', '.join(levels)}}}"
    first, last = np.flatnonzero(allowed[:missing])[[0, -1]]
    if first == 0 and last == missing - 1:
        return f"{name} is not missing"
    if first == last:
        text = f"{name} = {_text(column.feature, column.values[first])}"
    elif first == 0:
        text = f"{name} <= {_threshold(column, last)}"
    elif last == missing - 1:
        text = f"{name} > {_threshold(column, first - 1)}"
    else:
        text = f"{_threshold(column, first - 1)} < {name} <= {_threshold(column, last)}"
    return f"({text} or missing)" if present[-1] == missing else text


def _threshold(column: Column, code: int) -> str:
    """The shortest number that is at least this value and below the next."""
    low, high = column.values[code : code + 2]
    if column.feature.resolution or not np.isfinite(high - low):
        return _text(column.feature, low)
    middle = 0.0 if low <= 0 < high else (low + high) / 2
    short = (float(f"{x:.{digits}g}") for digits in range(1, 18) for x in (middle, low))
    return f"{next(x for x in short if low <= x < high):.15g}"


def _text(feature: Feature, number: float) -> str:
    if feature.kind == "number":
        return f"{number:.15g}"
    return str(feature.values(np.array([number])).iloc[0]).removesuffix(" 00:00:00")
