"""Centring, slopes and ratios. All but ratios give the same before a mean as after it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from geom_ice._utils.columns import DAY, Array, widened
from geom_ice.features.feature import Feature
from geom_ice.settings.values import Settings

MAX_SLOPE_POINTS = 2_000
CENTER_RULES = ("first", "last", "mean")


@dataclass(frozen=True, eq=False)
class Shaping:
    """Turns curves over `values` into shaped curves over the first `n_shown` of them.

    The anchor is where a centred curve is zero, or a ratio one. If it is off the grid, `values`
    has it after the grid's points.
    """

    values: pd.Series
    n_shown: int
    anchor_weights: Array | None = None  # of each of `values`
    slopes: Array | None = None  # the matrix from a curve to its slopes
    is_ratio: bool = False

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
        if (baseline <= 0).any() or (curves < 0).any():
            raise ValueError(
                "ratio=True needs predictions that are never negative, and above 0 at center=. "
                "Choose another center=, or leave out ratio= for differences."
            )
        return values / baseline

    def log_ratio_gradients(self, curves: Array, gradients: Array) -> Array:
        """Turn gradients of curves, by some parameters, into those of the logs of their ratios."""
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
    """Return the values of a grid that the centring rule picks, if there is a rule."""
    rule = center_rule(settings, feature)
    if rule is None:
        return None
    present = grid.dropna()
    return {"first": present.iloc[:1], "last": present.iloc[-1:], "mean": present}[rule]


def make_shaping(
    settings: Settings,
    feature: Feature,
    grid: pd.Series,
    shared_anchor: pd.Series | None,
    interpolate: bool,
) -> Shaping:
    """Return the shaping that the settings ask for. See `Question.shaping`."""
    if settings["derivative"]:
        return Shaping(grid, len(grid), slopes=_feature_slopes(feature, grid, settings["smooth"]))
    anchor = _anchor(settings, feature, grid)
    if anchor is None:
        return Shaping(grid, len(grid))
    # Bins may not reach another layer's anchor, and then keep their own.
    if shared_anchor is not None and (not interpolate or _spans(feature, grid, shared_anchor)):
        anchor = shared_anchor
    off_grid = anchor[~anchor.isin(grid)]
    if off_grid.empty or not interpolate:
        values = widened(grid, off_grid)
        values = pd.concat([values, off_grid.astype(values.dtype)], ignore_index=True)
        weights = values.isin(anchor).to_numpy(dtype=float) / len(anchor)
        return Shaping(values, len(grid), weights, is_ratio=settings["ratio"])
    if not _spans(feature, grid, anchor):
        center = settings.for_feature("center", feature.name)
        raise ValueError(f"center={center!r} is outside the bins. Choose a value within them.")
    indices = np.arange(len(grid))
    places = np.interp(feature.numbers(anchor), feature.numbers(grid), indices)
    weights = (1 - np.abs(indices - places[:, None])).clip(0)
    return Shaping(grid, len(grid), weights.mean(axis=0))


def _anchor(settings: Settings, feature: Feature, grid: pd.Series) -> pd.Series | None:
    anchor = rule_anchor(settings, feature, grid)
    center = settings.for_feature("center", feature.name)
    if anchor is not None or not is_centered(center):
        return anchor
    if isinstance(center, str) and feature.kind == "number":
        raise ValueError(f'center= takes True, "first", "last", "mean" or a value, not {center!r}.')
    return feature.validate_values([center], "center=")


def _spans(feature: Feature, grid: pd.Series, anchor: pd.Series) -> bool:
    if feature.kind == "level":
        return anchor.isin(grid).all()
    return anchor.between(grid.iloc[0], grid.iloc[-1]).all()


def _feature_slopes(feature: Feature, grid: pd.Series, smooth: float) -> Array:
    if feature.kind == "level":
        raise ValueError(
            f"{feature.name!r} is categorical and has no derivative. Use center=True to compare "
            "its levels, or categorical=False if it is a number."
        )
    if grid.isna().any() or not 2 <= len(grid) <= MAX_SLOPE_POINTS:
        raise ValueError(
            f"A derivative needs 2 to {MAX_SLOPE_POINTS:,} grid points, none of them missing. "
            "Change the grid, or leave out missing=True."
        )
    unit = 1 if feature.kind == "number" else DAY
    return slope_matrix(feature.numbers(grid) / unit, smooth)


def slope_matrix(x: Array, smooth: float) -> Array:
    """Return the matrix that takes values at rising `x` to the slopes of local linear fits.

    A parabola would be less biased at the ends, but can give a falling curve a rising slope there.

    >>> x = np.array([0.0, 1.0, 3.0, 7.0])
    >>> (slope_matrix(x, 0.25) @ (2 * x)).round(9)
    array([2., 2., 2., 2.])
    """
    if smooth == 0:
        return np.asarray(np.gradient(np.eye(len(x)), x, axis=0))
    gaps = np.diff(x, prepend=x[0], append=x[-1])
    # A window always holds a point's neighbours.
    bandwidths = np.maximum(smooth * np.ptp(x) / 2, 1.5 * np.maximum(gaps[1:], gaps[:-1]))
    distances = (x - x[:, None]) / bandwidths[:, None]
    # Tricube weights, times the part of the range that each point stands for.
    weights = (1 - np.abs(distances).clip(max=1) ** 3) ** 3 * (gaps[1:] + gaps[:-1])
    distances -= np.average(distances, axis=1, weights=weights, keepdims=True)
    return weights * distances / ((weights * distances**2).sum(axis=1) * bandwidths)[:, None]
