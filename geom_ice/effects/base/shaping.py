"""Centring, slopes and ratios. All but ratios give the same before a mean as after it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.calls.sources import ModelSource, Source
from geom_ice.effects.base import slopes
from geom_ice.features.feature import MAX_LEVELS, Feature
from geom_ice.models.outputs import Output, log_scale_of
from geom_ice.settings.values import Settings

MAX_MEAN_POINTS = 100  # that stand for the data, when curves are centred on their mean
CENTER_RULES = ("first", "last", "mean")


@dataclass(frozen=True, eq=False)
class Shaping:
    """Turns curves over `values` into shaped curves over the first `n_shown` of them.

    The anchor is where a centred curve is zero, or a ratio one. `values` starts with the grid,
    and goes on to any other values that the anchor or the slopes need.
    """

    values: pd.Series
    n_shown: int
    anchor_weights: Array | None = None  # of each of `values`
    slopes: Array | None = None  # the matrix from a curve to its slopes
    is_ratio: bool = False
    log_base: float | None = None  # if the curves are logs, whose ratios are their powers

    @property
    def is_identity(self) -> bool:
        """Whether it leaves curves as they are."""
        return self.anchor_weights is None and self.slopes is None

    def __call__(self, curves: Array) -> Array:
        """Shape curves that are given as (units, points, outputs)."""
        if self.is_identity:
            return curves
        if self.slopes is not None:
            # Starting from zero keeps the precision of small slopes on a large level.
            return np.einsum("gp,upk->ugk", self.slopes, curves - curves[:, :1], optimize=True)
        return self.relative_to(curves[:, : self.n_shown], curves)

    def relative_to(self, values: Array, curves: Array) -> Array:
        """Centre or divide any values by the anchors of their units' curves."""
        if self.anchor_weights is None:
            return values
        baseline = self.at_anchor(curves)
        if not self.is_ratio:
            return values - baseline
        if self.log_base is not None:
            return self.log_base ** (values - baseline)
        if (baseline <= 0).any() or (curves < 0).any():
            raise ValueError(
                "ratio=True needs predictions that are never negative, and above 0 at center=. "
                "Choose another center=, or leave out ratio= for differences."
            )
        return values / baseline

    def log_ratio_gradients(self, curves: Array, gradients: Array) -> Array:
        """Turn gradients of curves, by some parameters, into those of the logs of their ratios."""
        if self.log_base is not None:
            return np.log(self.log_base) * (
                gradients[:, : self.n_shown] - self.at_anchor(gradients)
            )
        tiled = np.tile(curves, gradients.shape[2] // curves.shape[2])
        relative = (gradients / tiled)[:, : self.n_shown]
        return relative - self.at_anchor(gradients) / self.at_anchor(tiled)

    def at_anchor(self, curves: Array) -> Array:
        """Return each curve's value at the anchor, as (units, 1, outputs)."""
        assert self.anchor_weights is not None
        used = np.flatnonzero(self.anchor_weights)
        return (self.anchor_weights[used] @ curves[:, used])[:, None]


def is_centered(center: object) -> bool:
    """Whether `center` is on. 0 is a value of the feature, and does not turn it off."""
    return center is not None and center is not False and center is not np.False_


def is_shaped(settings: Settings) -> bool:
    """Whether curves are centred, divided or differentiated, so that they show changes."""
    return bool(settings["derivative"] or settings["ratio"]) or is_centered(settings["center"])


def is_own_ratio(output: Output, center: object) -> bool:
    """Whether a ratio needs no anchor, since a contrast has divided each row already."""
    is_log_ratio = output.quantity.scale == "difference" and output.quantity.ratio is not None
    return is_log_ratio and not is_centered(center)


def center_rule(settings: Settings, feature: Feature) -> str | None:
    """Return "first", "last" or "mean", if a feature's curves are centred by a rule."""
    center = settings.for_feature("center", feature.name)
    if settings["derivative"]:
        return None
    if center is True or center is np.True_:
        return "first"
    if not is_centered(center):
        return "first" if settings["ratio"] else None
    return center if isinstance(center, str) and center in CENTER_RULES else None


def rule_anchor(settings: Settings, feature: Feature, grid: pd.Series) -> pd.Series | None:
    """Return the end of a grid that curves are centred on, if the rule is "first" or "last"."""
    rule = center_rule(settings, feature)
    if rule == "first":
        return grid.dropna().iloc[:1]
    return grid.dropna().iloc[-1:] if rule == "last" else None


def through_anchor(grid: pd.Series, feature: Feature, settings: Settings) -> pd.Series:
    """Add the value of `center=` to a grid that spans it, so that curves are seen to reach zero."""
    center = settings.for_feature("center", feature.name)
    is_value = is_centered(center) and center_rule(settings, feature) is None
    if not is_value or feature.kind == "level" or settings["derivative"]:
        return grid
    if isinstance(center, str) and feature.kind == "number":  # a misspelt rule, which is reported
        return grid
    anchor = feature.validate_values([center], "center=")
    if anchor.isin(grid).all() or not _spans(feature, grid.dropna(), anchor):
        return grid
    return pd.concat([grid, anchor]).sort_values(ignore_index=True)


@dataclass(frozen=True)
class Shaper:
    """Works out the shaping that the settings ask for, for one source and feature."""

    settings: Settings
    source: Source
    feature: Feature
    shared_anchor: pd.Series | None

    def over(self, grid: pd.Series, *, grid_only: bool = False) -> Shaping:
        """Shape curves over a grid. With `grid_only`, they are not known at other values."""
        settings, feature = self.settings, self.feature
        if settings["derivative"]:
            return _slope_shaping(
                self.source, feature, grid, settings["smooth"], grid_only=grid_only
            )
        if not (settings["ratio"] or is_centered(settings.for_feature("center", feature.name))):
            return Shaping(grid, len(grid))
        if is_own_ratio(self.source.outputs[0], settings.for_feature("center", feature.name)):
            return Shaping(grid, len(grid), np.zeros(len(grid)), is_ratio=True, log_base=math.e)
        if center_rule(settings, feature) == "mean":
            anchor, weights = _data_anchor(feature)
            grid_only = grid_only or not self.source.has_values(feature, anchor)
        else:
            anchor, weights = self._single_anchor(grid, grid_only=grid_only), np.ones(1)
        if grid_only:
            shaping = _interpolated_shaping(feature, grid, anchor, weights)
        else:
            shaping = _anchor_shaping(grid, anchor, weights)
        if not settings["ratio"]:
            return shaping
        scale = log_scale_of(self.source.outputs[0])
        return replace(shaping, is_ratio=True, log_base=None if scale is None else scale.base)

    def _single_anchor(self, grid: pd.Series, *, grid_only: bool) -> pd.Series:
        feature, shared = self.feature, self.shared_anchor
        # Bins may not reach another layer's anchor, and then keep their own.
        if shared is not None and (not grid_only or _spans(feature, grid, shared)):
            return shared
        anchor = rule_anchor(self.settings, feature, grid)
        if anchor is not None:
            return anchor
        center = self.settings.for_feature("center", feature.name)
        if isinstance(center, str) and feature.kind == "number":
            raise ValueError(
                f'center= takes True, "first", "last", "mean" or a value, not {center!r}.'
            )
        anchor = feature.validate_values([center], "center=")
        if grid_only and not _spans(feature, grid, anchor):
            raise ValueError(f"center={center!r} is outside the bins. Choose a value within them.")
        return anchor


def _slope_shaping(
    source: Source, feature: Feature, grid: pd.Series, window: float | None, *, grid_only: bool
) -> Shaping:
    """Differentiate with a window, or by default with none if the model's curves are smooth."""
    slopes.check_differentiable(feature, grid)
    if window is None:
        values = slopes.with_neighbors(feature, grid)
        if isinstance(source, ModelSource):
            is_smooth = slopes.is_smooth(source, feature, grid)
        else:  # a stored result has these values if its model was smooth
            is_smooth = source.has_values(feature, values)
        if is_smooth and not grid_only:
            return Shaping(values, len(grid), slopes=slopes.difference_matrix(feature, values))
        window = 0 if is_smooth else slopes.DEFAULT_WINDOW
    return Shaping(grid, len(grid), slopes=slopes.smoothing_matrix(feature, grid, window))


def _data_anchor(feature: Feature) -> tuple[pd.Series, Array]:
    """Return values that stand for the reference data, and the weight of each.

    They are the levels or the distinct numbers, or else the means of bins with equal weight.
    """
    if feature.kind == "level":
        weights = feature.level_weights.to_numpy()
        kept = np.sort(np.argsort(-weights, kind="stable")[:MAX_LEVELS])
        return feature.all_levels.iloc[kept], weights[kept]
    numbers, weights = feature.distribution
    if len(numbers) > MAX_MEAN_POINTS:
        shares = (np.cumsum(weights) - weights / 2) / weights.sum()
        bins = np.unique((MAX_MEAN_POINTS * shares).astype(int), return_inverse=True)[1]
        sums, weights = np.bincount(bins, weights * numbers), np.bincount(bins, weights)
        numbers = sums / weights
    return feature.values(numbers), weights


def _anchor_shaping(grid: pd.Series, anchor: pd.Series, weights: Array) -> Shaping:
    """Centre on a weighted mean over some values, which are added to the grid if it lacks them."""
    extra = anchor[~anchor.isin(grid)].drop_duplicates()
    values = pd.concat([grid, extra], ignore_index=True) if len(extra) else grid
    positions = pd.Index(values.astype(object)).get_indexer(anchor.astype(object))
    return Shaping(values, len(grid), np.bincount(positions, weights / weights.sum(), len(values)))


def _interpolated_shaping(
    feature: Feature, grid: pd.Series, anchor: pd.Series, weights: Array
) -> Shaping:
    """The same from the grid alone. Numbers beyond it count at its ends, and levels not at all."""
    if feature.kind == "level":
        is_on_grid = anchor.isin(grid).to_numpy()
        return _anchor_shaping(grid, anchor[is_on_grid], weights[is_on_grid])
    present = feature.numbers(grid.dropna())
    places = np.interp(feature.numbers(anchor), present, np.arange(len(present)))
    nearness = (1 - np.abs(np.arange(len(grid)) - places[:, None])).clip(0)
    return Shaping(grid, len(grid), np.average(nearness, axis=0, weights=weights))


def _spans(feature: Feature, grid: pd.Series, anchor: pd.Series) -> bool:
    """Whether a curve over a grid has a value at an anchor."""
    if feature.kind == "level":
        return anchor.isin(grid).all()
    return anchor.between(grid.iloc[0], grid.iloc[-1]).all()
