"""The column being moved. Grids are worked out in plain numbers and sent in the column's dtype."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import tzinfo
from decimal import Context, Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import (
    DAY,
    Array,
    Kind,
    as_numbers,
    kind_of,
    level_codes,
    sorted_levels,
    with_levels,
)
from geom_ice._utils.messages import hint, listing
from geom_ice._utils.quantiles import order_statistics

MAX_LEVELS = 1_000
FEW_VALUES = 10
WHOLE_FLOATS = 2**53  # past this, floats skip some whole numbers


class Feature:
    """A feature's values in the rows explained (`own`) and in the data that grids come from."""

    def __init__(
        self,
        name: Hashable,
        own: pd.Series,
        reference: pd.Series,
        weights: Array | None = None,
        categorical: bool = False,
    ) -> None:
        self.name, self.own, self.reference, self.weights = name, own, reference, weights
        # The rows' dtype is kept unless it cannot hold the reference's values.
        self.like = reference if own.isna().all() else own
        self.holds = kind_of(self.like)
        self.kind: Kind = "level" if categorical else self.holds
        if self.like is not reference and not self._holds_reference():
            self.like = reference

    def _holds_reference(self) -> bool:
        dtype = self.like.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return bool(self.reference.dropna().isin(dtype.categories).all())
        if self.holds != kind_of(self.reference) and self.kind != "level":
            raise ValueError(
                f"{self.name!r} is {dtype} in the data and {self.reference.dtype} in reference=. "
                "Give both the same dtype."
            )
        return dtype.kind not in "iu" or self.reference.dtype.kind != "f" or self.resolution > 0

    @property
    def varies(self) -> bool:
        """Whether the reference data has two values to move between."""
        if self.kind == "level":
            return self.reference.nunique(dropna=False) > 1
        return len(self.distribution[0]) > 1

    @cached_property
    def level_weights(self) -> pd.Series:
        """The weight in the reference data of each of `all_levels`."""
        codes = level_codes(self.reference, self.all_levels)
        return pd.Series(np.bincount(codes + 1, self.weights, len(self.all_levels) + 1)[1:])

    @cached_property
    def all_levels(self) -> pd.Series:
        """The levels in the reference data, however many."""
        found = sorted_levels(self.reference)
        if self.weights is not None:  # a row without weight is as good as none
            weighted = sorted_levels(self.reference[self.weights > 0])
            found = weighted if len(weighted) > 1 else found
        return found if found.dtype == self.like.dtype else found.astype(self.like.dtype)

    @property
    def levels(self) -> pd.Series:
        """The levels, refused if they are more than a grid may have."""
        if len(self.all_levels) > MAX_LEVELS:
            raise ValueError(
                f"{self.name!r} has {len(self.all_levels):,} levels; the limit is {MAX_LEVELS:,}. "
                f"Choose some with grid={{{self.name!r}: [...]}}."
            )
        return self.all_levels

    def commonest(self, count: int | None) -> pd.Series:
        """That many of the levels, in their own order."""
        kept = np.argsort(-self.level_weights.to_numpy(), kind="stable")[:count]
        return self.all_levels.iloc[np.sort(kept)].reset_index(drop=True)

    @cached_property
    def distribution(self) -> tuple[Array, Array]:
        """The distinct finite numbers in the reference data, and the weight of each."""
        numbers = self.numbers(self.reference)
        if self.weights is not None:
            weighted = np.isfinite(numbers) & (self.weights > 0)
            distinct, codes = np.unique(numbers[weighted], return_inverse=True)
            if len(distinct) > 1:  # or else the weights pick out rows, and the grid is everyone's
                return distinct, np.bincount(codes, self.weights[weighted])
        distinct, counts = _counted(np.sort(numbers))
        if self.like.dtype.kind in "iu" and np.abs(distinct).max(initial=0) > WHOLE_FLOATS:
            self._check_kept_apart(distinct)
        return distinct, counts

    def _check_kept_apart(self, distinct: Array) -> None:
        if len(distinct) < min(self.reference.nunique(), 1_000):
            raise self._too_fine()

    def _too_fine(self) -> ValueError:
        return ValueError(
            f"{self.name!r} has whole numbers that are too large and too close to tell apart on a "
            "grid. Subtract an origin from the column, and add it back in a function as the model."
        )

    @cached_property
    def has_few_values(self) -> bool:
        """Whether it is a number with so few values that a line between them could mislead."""
        if self.kind == "level" or not len(distinct := self.distribution[0]):
            return False
        return bool(((distinct >= self.bulk[0]) & (distinct <= self.bulk[1])).sum() <= FEW_VALUES)

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """The range, less any far tail: an outer 1% of rows that would take over half an axis."""
        distinct, counts = self.distribution
        low, high = distinct[[0, -1]]
        inner_low, inner_high = order_statistics(distinct, counts, (0.01, 0.99))
        if inner_low == inner_high:  # nearly all rows have one value, so the others are the story
            inner_low, inner_high = order_statistics(distinct, np.ones(len(distinct)), (0.01, 0.99))
        while high - low > 2 * (inner_high - inner_low):
            if high - inner_high > inner_low - low:
                high = inner_high
            else:
                low = inner_low
        return low, high

    @cached_property
    def resolution(self) -> float:
        """The unit that all observed values are whole multiples of, or 0."""
        times = [DAY, DAY / 24, 60e6, 1e6, 1e3, 1.0]
        distinct = self.distribution[0]
        units = [1.0] if self.holds == "number" else times
        units = [unit for unit in units if not (distinct[:100] % unit).any()]  # a quick first look
        return next((unit for unit in units if not (distinct % unit).any()), 0.0)

    def numbers(self, given: Iterable[object]) -> Array:
        """Values of this feature as floats."""
        values = given if isinstance(given, pd.Series) else pd.Series(list(given))
        zone = self._zone()
        try:
            if zone and values.dtype != self.like.dtype:  # a plain date means local time
                stamps = pd.DatetimeIndex(pd.to_datetime(values))
                values = pd.Series(stamps if stamps.tz else stamps.tz_localize(zone))
            if self.holds != "number" and kind_of(values) == "number":
                raise TypeError
            return as_numbers(values, self.holds)
        except (TypeError, ValueError):
            raise ValueError(
                f"{self.name!r} holds {self.holds}s, which {listing(values, 3)} cannot be read as."
            ) from None

    def _zone(self) -> tzinfo | None:
        if self.holds != "date":
            return None
        return getattr(self.like.iloc[self.like.notna().argmax()], "tzinfo", None)

    def values(self, numbers: Array) -> pd.Series:
        """The nearest values that the column's dtype can hold."""
        dtype = self.like.dtype
        example = self.like.iloc[self.like.notna().argmax()]
        if self.holds == "number":
            if isinstance(example, Decimal):
                decimals = [Decimal(f"{x:.15g}") for x in numbers]
                if isinstance(dtype, pd.ArrowDtype):  # Arrow's have a fixed number of places
                    decimals = [own.quantize(example, context=Context(76)) for own in decimals]
                return pd.Series(decimals, dtype=dtype)
            self._check_range(numbers)
            return pd.Series(numbers.round() if dtype.kind in "iu" else numbers).astype(dtype)
        times = pd.Series(numbers.round().astype("int64").astype("timedelta64[us]"))
        if self.holds == "date":
            moments = pd.Series(times.to_numpy() + np.datetime64(0, "us"))
            times = moments.dt.tz_localize("UTC").dt.tz_convert(self._zone())
            times = times if hasattr(example, "hour") else times.dt.date
        return times.astype(dtype)

    def _check_range(self, numbers: Array) -> None:
        dtype = np.dtype(
            getattr(
                self.like.dtype,
                "numpy_dtype",
                self.like.dtype if self.like.dtype.kind in "iuf" else float,
            )
        )
        if dtype.kind not in "iuf" or not len(numbers):
            return
        bounds = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        if numbers.min() < float(bounds.min) or numbers.max() > float(bounds.max):
            raise self._cannot_hold("The grid")

    def _cannot_hold(self, role: str) -> ValueError:
        return ValueError(
            f"{role} has values that the {self.like.dtype} column {self.name!r} cannot hold. Use "
            "ones that it can, or convert the column, as with astype(float)."
        )

    def rounded(self, numbers: Array) -> Array:
        """Round to the resolution of the observed values."""
        unit = self.resolution
        return np.round(numbers / unit) * unit if unit else numbers

    def exactly(self, given: Sequence[Any], role: str) -> pd.Series:
        """Values that the user named, refused if the model should not be sent them."""
        if self.kind == "level":
            known = sorted_levels(
                pd.concat([sorted_levels(self.reference), sorted_levels(self.own)])
            )
            codes = with_levels(pd.Series(given, dtype=object), known.tolist()).codes
            if (codes < 0).any():
                stray = given[int(np.argmin(codes))]
                raise ValueError(
                    f"{role} has {listing([stray])}, which is not a level of {self.name!r} in the "
                    f"data. {hint(stray, known)} For missing values, use missing=True."
                )
            return known.iloc[codes].astype(self.like.dtype).reset_index(drop=True)
        numbers = self.numbers(given)
        if not np.isfinite(numbers).all():
            raise ValueError(f"{role} must be finite. For missing values, use missing=True.")
        values = self.values(numbers)
        if self.like.dtype.kind in "iu" and np.abs(numbers).max() > WHOLE_FLOATS:
            if len(np.unique(numbers)) < len(set(given)):
                raise self._too_fine()
            return pd.Series([int(own) for own in given], dtype=self.like.dtype)
        is_float = self.like.dtype.kind == "f"
        if not is_float and not np.allclose(self.numbers(values), numbers, rtol=1e-15, atol=1e-9):
            raise self._cannot_hold(role)
        return values

    def with_missing(self, values: pd.Series) -> pd.Series:
        """Add a last point for "missing", spelt as the data spells it."""
        if values.dtype == object:
            gaps = [*self.own[self.own.isna()][:1], *self.reference[self.reference.isna()][:1]]
            return pd.Series([*values, (*gaps, None)[0]], dtype=object)
        return values.reindex(range(len(values) + 1))

    def quantile(self, values: pd.Series) -> Array:
        """The share of the reference data at or below each value."""
        if self.kind == "level":
            return np.full(len(values), np.nan)
        distinct, counts = self.distribution
        shares = np.r_[0, np.cumsum(counts)] / counts.sum()
        numbers = self.numbers(values)
        found = shares[np.searchsorted(distinct, numbers, "right")]
        return np.where(np.isnan(numbers), np.nan, found)

    @property
    def columns(self) -> list[Hashable]:
        """The model's inputs that this feature stands for."""
        return [self.name]

    def points(self, values: pd.Series) -> pd.DataFrame:
        """What `columns` hold at each of the values."""
        return pd.DataFrame({self.name: values.reset_index(drop=True)})


def _counted(ordered: Array) -> tuple[Array, Array]:
    """The distinct finite numbers among sorted ones, and how often each occurs."""
    finite = ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]
    is_new = np.ones(len(finite), dtype=bool)
    np.not_equal(finite[1:], finite[:-1], out=is_new[1:])
    if is_new.all():
        return finite, np.broadcast_to(1, len(finite))
    starts = np.flatnonzero(is_new)
    return finite[starts], np.diff(starts, append=len(finite))
