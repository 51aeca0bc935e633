"""Centring, slopes and ratios. All but ratios give the same before a mean as after it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geom_ice._utils.columns import DAY, Array
from geom_ice.features.feature import Feature
from geom_ice.settings.values import Settings

MAX_SLOPE_POINTS = 2_000
CENTRES = ("first", "last", "mean")  # ways to centre that name no value


@dataclass(frozen=True, eq=False)
class Shaping:
    """Turns curves over `asked` into curves over its first `shown` points."""

    asked: pd.Series
    shown: int
    baseline: Array | None = None  # the weight of each asked point in what is subtracted
    slopes: Array | None = None
    is_ratio: bool = False  # whether the baseline divides instead

    @property
    def is_plain(self) -> bool:
        """Whether it leaves curves as they are."""
        return self.baseline is None and self.slopes is None

    def __call__(self, curves: Array) -> Array:
        """Shape (units, points, outputs) curves."""
        if self.slopes is not None:
            # Starting from zero keeps the precision of small slopes on a large level.
            return np.einsum("gp,upk->ugk", self.slopes, curves - curves[:, :1], optimize=True)
        if self.baseline is None:
            return curves
        base = self.base(curves)
        if not self.is_ratio:
            return curves[:, : self.shown] - base
        if (base <= 0).any() or (curves < 0).any():
            raise ValueError(
                "ratio=True needs predictions that are never negative, and above 0 at center=. "
                "Choose another center=, or leave out ratio= for differences."
            )
        return curves[:, : self.shown] / base

    def base(self, curves: Array) -> Array:
        """Each curve's value at the anchor, as (units, 1, outputs)."""
        assert self.baseline is not None
        used = np.flatnonzero(self.baseline)
        return (self.baseline[used] @ curves[:, used])[:, None]


def is_centred(center: object) -> bool:
    """Whether `center` is on. 0 is a feature value, not a no."""
    return center is not None and center is not False and center is not np.False_


def centring_rule(settings: Settings, feature: Feature) -> str | None:
    """The rule by which a feature's curves are centred, if any: first, last or mean."""
    center = settings.for_feature("center", feature.name)
    is_first = (
        center is True or center is np.True_ or (settings["ratio"] and not is_centred(center))
    )
    rule = "first" if is_first else center
    return (
        rule if isinstance(rule, str) and rule in CENTRES and not settings["derivative"] else None
    )


def anchor_of(settings: Settings, feature: Feature, grid: pd.Series) -> pd.Series | None:
    """The values at which centred curves are, on average, zero."""
    center = settings.for_feature("center", feature.name)
    if rule := centring_rule(settings, feature):
        return anchor_by_rule(rule, grid.dropna())
    if not is_centred(center) or settings["derivative"]:
        return None
    if isinstance(center, str) and feature.kind == "number":
        raise ValueError(f'center= takes True, "first", "last", "mean" or a value, not {center!r}.')
    return feature.exactly([center], "center=")


def anchor_by_rule(rule: str, values: pd.Series) -> pd.Series:
    """The first of some values, the last, or all."""
    return {"first": values.iloc[:1], "last": values.iloc[-1:], "mean": values}[rule]


def make_shaping(
    settings: Settings,
    feature: Feature,
    grid: pd.Series,
    anchors: Sequence[pd.Series | None],
    exact: bool,
) -> Shaping:
    """Differentiate, or centre on the first of the `anchors` that can be reached.

    Values off the grid are added to it if `exact`, and are otherwise interpolated.
    """
    size = len(grid)
    if settings["derivative"]:
        return Shaping(grid, size, slopes=_feature_slopes(feature, grid, settings["smooth"]))
    for anchor in anchors:
        if anchor is None:
            return Shaping(grid, size)
        off_grid = anchor[~anchor.isin(grid)]
        if exact or off_grid.empty:
            asked = pd.concat([grid, off_grid.astype(grid.dtype)], ignore_index=True)
            baseline = asked.isin(anchor).to_numpy(dtype=float) / len(anchor)
            return Shaping(asked, size, baseline, is_ratio=settings["ratio"])
        if feature.kind != "level" and anchor.between(grid.iloc[0], grid.iloc[-1]).all():
            places = np.interp(feature.numbers(anchor), feature.numbers(grid), np.arange(size))
            nearness = (1 - np.abs(np.arange(size) - places[:, None])).clip(0)
            return Shaping(grid, size, nearness.mean(axis=0))
    center = settings.for_feature("center", feature.name)
    raise ValueError(f"center={center!r} is outside the bins. Choose a value within them.")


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
    return slope_matrix(feature.numbers(grid) / (1 if feature.kind == "number" else DAY), smooth)


def slope_matrix(x: Array, smooth: float) -> Array:
    """The matrix that takes values at rising `x` to the slopes of local straight lines.

    A parabola would be less biased at the ends, but can give a falling curve a rising slope there.

    >>> x = np.array([0.0, 1.0, 3.0, 7.0])
    >>> (slope_matrix(x, 0.25) @ (2 * x)).round(9)
    array([2., 2., 2., 2.])
    """
    if smooth == 0:
        return np.asarray(np.gradient(np.eye(len(x)), x, axis=0))
    gaps = np.diff(x, prepend=x[0], append=x[-1])
    # A window always holds a point's neighbours, and each point counts by its stretch of the range.
    reach = np.maximum(smooth * np.ptp(x) / 2, 1.5 * np.maximum(gaps[1:], gaps[:-1]))
    apart = (x - x[:, None]) / reach[:, None]
    weights = (1 - np.abs(apart).clip(max=1) ** 3) ** 3 * (gaps[1:] + gaps[:-1])
    apart -= np.average(apart, axis=1, weights=weights, keepdims=True)
    return weights * apart / ((weights * apart**2).sum(axis=1) * reach)[:, None]


def is_shaped(settings: Settings) -> bool:
    """Whether curves are centred, divided or differentiated, so that they show changes."""
    return bool(settings["derivative"] or settings["ratio"]) or is_centred(settings["center"])
