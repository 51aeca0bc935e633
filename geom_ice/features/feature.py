"""The column being moved. Grids are worked out in plain numbers and sent in the column's dtype."""

from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from datetime import tzinfo
from decimal import Context, Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils import columns
from geom_ice._utils.columns import DAY, Array, Kind
from geom_ice._utils.messages import hint, listing
from geom_ice._utils.quantiles import order_statistics

MAX_LEVELS = 1_000
N_DRAWN_LEVELS, MIN_SAVED_LEVELS = 20, 5
FEW_VALUES = 10
MAX_EXACT_INTEGER = 2**53  # past this, floats skip some whole numbers
TIME_UNITS = (DAY, DAY / 24, 60e6, 1e6, 1e3, 1.0)  # in microseconds


class Feature:
    """A column to move: its values in the rows explained (`column`) and in the reference data.

    `template` is whichever of the two gives the grid its dtype, and `dtype_kind` is what
    that holds. `kind` is how the feature is treated: the same, or as levels if it is categorical.
    """

    def __init__(
        self,
        name: Hashable,
        column: pd.Series,
        reference: pd.Series,
        weights: Array | None = None,
        categorical: bool = False,
    ) -> None:
        self.name = name
        self.column = column
        self.reference = reference
        self.weights = weights
        is_empty = pd.isna(column.array).all()
        self.dtype_kind = columns.kind_of(reference if is_empty else column)
        self.kind: Kind = "level" if categorical else self.dtype_kind
        self.template = reference if is_empty or not self._rows_can_hold_reference() else column

    def holding(self, values: Sequence[object]) -> "Feature":
        """Return it with grids of floats, if it holds integers and a value is a fraction."""
        template = (
            columns.widened(self.template, values) if self.kind == "number" else self.template
        )
        if template is self.template:
            return self
        feature = copy(self)
        feature.template = template
        return feature

    def _rows_can_hold_reference(self) -> bool:
        """Whether the dtype of the rows explained can hold the reference data's values."""
        if self.column is self.reference:
            return True
        dtype = self.column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            is_same = dtype == self.reference.dtype
            return is_same or bool(self.reference.dropna().isin(dtype.categories).all())
        if self.dtype_kind != columns.kind_of(self.reference) and self.kind != "level":
            raise ValueError(
                f"{self.name!r} is {dtype} in the data and {self.reference.dtype} in reference=. "
                "Give both the same dtype."
            )
        if dtype.kind in "iu" and self.reference.dtype.kind == "f":
            distinct, _ = _distribution(columns.floats(self.reference), self.weights)
            return not (distinct % 1).any()
        return True

    @cached_property
    def varies(self) -> bool:
        """Whether the reference data has two values to move between."""
        if self.kind == "level":
            return len(self.reference.array.unique()) > 1
        return len(self.distribution[0]) > 1

    @cached_property
    def level_weights(self) -> pd.Series:
        """The weight in the reference data of each of `all_levels`."""
        codes = columns.level_codes(self.reference, self.all_levels)
        return pd.Series(np.bincount(codes + 1, self.weights, len(self.all_levels) + 1)[1:])

    @cached_property
    def all_levels(self) -> pd.Series:
        """The levels in the reference data, however many."""
        levels = columns.ordered_levels(self.reference)
        if self.weights is not None:
            weighted = columns.ordered_levels(self.reference[self.weights > 0])
            if len(weighted) > 1:  # as in `_distribution`
                levels = weighted
        return levels if levels.dtype == self.template.dtype else levels.astype(self.template.dtype)

    @cached_property
    def is_ordered(self) -> bool:
        """Whether its values have an order. Text has none, unless it is all numerals."""
        dtype = self.template.dtype
        if self.dtype_kind != "level" or dtype.kind == "b" or getattr(dtype, "ordered", False):
            return True
        return columns.are_numerals(self.all_levels)

    @cached_property
    def is_in_arbitrary_order(self) -> bool:
        """Whether only the alphabet orders its levels. Codes such as B or Q3 may have an order."""
        names = [] if self.is_ordered else list(map(str, self.all_levels))
        n_numbered = sum(any(map(str.isdigit, name)) for name in names)
        are_grades = len(names) < 8 and all(len(name) == 1 for name in names)
        return len(names) > max(2, 2 * n_numbered) and names == sorted(names) and not are_grades

    @property
    def default_max_levels(self) -> int | None:
        """How many levels a figure draws by default, or None for all. Ordered ones are not cut."""
        if self.kind != "level":
            return None
        most = MAX_LEVELS if self.is_ordered else N_DRAWN_LEVELS + MIN_SAVED_LEVELS - 1
        return N_DRAWN_LEVELS if len(self.all_levels) > most else None

    @property
    def levels(self) -> pd.Series:
        """`all_levels`, or an error if they are too many for a grid."""
        if len(self.all_levels) > MAX_LEVELS:
            raise ValueError(
                f"{self.name!r} has {len(self.all_levels):,} levels; the limit is {MAX_LEVELS:,}. "
                f"Choose some with grid={{{self.name!r}: [...]}}."
            )
        return self.all_levels

    def most_common(self, count: int | None) -> pd.Series:
        """Return the `count` levels with the most weight, in level order."""
        kept = np.argsort(-self.level_weights.to_numpy(), kind="stable")[:count]
        return self.all_levels.iloc[np.sort(kept)].reset_index(drop=True)

    @cached_property
    def distribution(self) -> tuple[Array, Array]:
        """The distinct finite numbers in the reference data, and the weight of each."""
        distinct, counts = _distribution(self.numbers(self.reference), self.weights)
        is_weighted = counts.dtype.kind == "f"  # then rows without weight are not in `distinct`
        if self._is_too_large_for_floats(distinct) and not is_weighted:
            n_values = min(self.reference.nunique(), 1_000)
            if len(distinct) < n_values:
                raise self._too_fine()
        return distinct, counts

    def _is_too_large_for_floats(self, numbers: Array) -> bool:
        return (
            self.template.dtype.kind in "iu" and np.abs(numbers).max(initial=0) > MAX_EXACT_INTEGER
        )

    def _too_fine(self) -> ValueError:
        return ValueError(
            f"{self.name!r} has whole numbers that are too large and too close to tell apart on a "
            "grid. Subtract an origin from the column, and add it back in a function as the model."
        )

    @cached_property
    def has_few_values(self) -> bool:
        """Whether it is a number with so few values that a line between them could mislead."""
        if self.kind == "level" or not len(self.distribution[0]):
            return False
        distinct, _ = self.distribution
        low, high = self.trimmed_range
        return bool(((distinct >= low) & (distinct <= high)).sum() <= FEW_VALUES)

    @cached_property
    def trimmed_range(self) -> tuple[float, float]:
        """The range, less any far tail: an outer 1% of rows that would take over half an axis."""
        distinct, counts = self.distribution
        low, high = distinct[[0, -1]]
        inner_low, inner_high = order_statistics(distinct, counts, (0.01, 0.99))
        if inner_low == inner_high:  # nearly all rows have one value, so use the distinct values
            inner_low, inner_high = order_statistics(distinct, np.ones(len(distinct)), (0.01, 0.99))
        while high - low > 2 * (inner_high - inner_low):
            if high - inner_high > inner_low - low:
                high = inner_high
            else:
                low = inner_low
        return low, high

    @cached_property
    def is_skewed(self) -> bool:
        """Whether it is an amount, three quarters of whose rows would get a quarter of its axis."""
        if self.kind != "number" or not self.varies or self.has_few_values:
            return False
        low, quartile, high = order_statistics(*self.distribution, (0, 0.75, 0.99))
        return bool(low >= 0 and quartile < high / 4)

    @cached_property
    def resolution(self) -> float:
        """The unit that all observed values are whole multiples of, or 0."""
        distinct, _ = self.distribution
        units = (1.0,) if self.dtype_kind == "number" else TIME_UNITS
        for unit in units:
            # The first hundred values rule out most units cheaply.
            if not (distinct[:100] % unit).any() and not (distinct % unit).any():
                return unit
        return 0.0

    def numbers(self, raw: Iterable[object]) -> Array:
        """Convert values of this feature to floats."""
        values = raw if isinstance(raw, pd.Series) else pd.Series(list(raw))
        zone = self._zone()
        try:
            if zone and values.dtype != self.template.dtype:  # a plain date means local time
                stamps = pd.DatetimeIndex(pd.to_datetime(values))
                values = pd.Series(stamps if stamps.tz else stamps.tz_localize(zone))
            if self.dtype_kind != "number" and columns.kind_of(values) == "number":
                raise TypeError
            return columns.as_numbers(values, self.dtype_kind)
        except (TypeError, ValueError):
            raise ValueError(
                f"{self.name!r} holds {self.dtype_kind}s, but {listing(values, 3)} cannot be "
                f"read as {self.dtype_kind}s."
            ) from None

    def _zone(self) -> tzinfo | None:
        return getattr(self._example(), "tzinfo", None) if self.dtype_kind == "date" else None

    def _example(self) -> Any:
        """Return the first value that is not missing, whose type says more than `object` does."""
        return self.template.iloc[self.template.notna().argmax()]

    def values(self, numbers: Array) -> pd.Series:
        """Convert floats to the nearest values that the column's dtype can hold."""
        dtype = self.template.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":  # the usual case, and the quickest
            self._check_range(numbers)
            return pd.Series((numbers if dtype.kind == "f" else numbers.round()).astype(dtype))
        example = self._example()
        if isinstance(example, Decimal) and self.dtype_kind == "number":
            decimals = [Decimal(f"{number:.15g}") for number in numbers]
            if isinstance(dtype, pd.ArrowDtype):  # Arrow's decimals have a fixed number of places
                decimals = [value.quantize(example, context=Context(76)) for value in decimals]
            return pd.Series(decimals, dtype=dtype)
        if self.dtype_kind == "number":
            self._check_range(numbers)
            return pd.Series(numbers.round() if dtype.kind in "iu" else numbers).astype(dtype)
        durations = numbers.round().astype("int64").astype("timedelta64[us]")
        if self.dtype_kind != "date":
            return pd.Series(durations).astype(dtype)
        in_utc = pd.Series(durations + np.datetime64(0, "us")).dt.tz_localize("UTC")
        local = in_utc.dt.tz_convert(self._zone())
        return (local if hasattr(example, "hour") else local.dt.date).astype(dtype)

    def _check_range(self, numbers: Array) -> None:
        """Raise if a number would overflow the column's dtype."""
        dtype: Any = getattr(self.template.dtype, "numpy_dtype", self.template.dtype)
        if dtype.kind not in "iuf" or not len(numbers):
            return
        bounds = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        if numbers.min() < float(bounds.min) or numbers.max() > float(bounds.max):
            raise self._cannot_hold("The grid")

    def _cannot_hold(self, role: str) -> ValueError:
        return ValueError(
            f"{role} has values that the {self.template.dtype} column {self.name!r} cannot hold. "
            "Use ones that it can, or convert the column, as with astype(float)."
        )

    def rounded(self, numbers: Array) -> Array:
        """Round to the resolution of the observed values."""
        unit = self.resolution
        return np.round(numbers / unit) * unit if unit else numbers

    def validate_values(self, requested: Sequence[Any], role: str) -> pd.Series:
        """Convert the values of the setting `role` to the column's dtype, without changing any.

        Fractions for a column of integers are returned as floats.
        """
        if self.kind == "level":
            return self._exact_levels(requested, role)
        numbers = self.numbers(requested)
        if not np.isfinite(numbers).all():
            raise ValueError(f"{role} must be finite. For missing values, use missing=True.")
        dtype = columns.widened(self.template.iloc[:0], numbers).dtype
        if dtype != self.template.dtype:
            return pd.Series(numbers).astype(dtype)
        values = self.values(numbers)
        if self._is_too_large_for_floats(numbers):
            if len(np.unique(numbers)) < len(set(requested)):
                raise self._too_fine()
            return pd.Series([int(value) for value in requested], dtype=self.template.dtype)
        is_float = self.template.dtype.kind == "f"
        if not is_float and not np.allclose(self.numbers(values), numbers, rtol=1e-15, atol=1e-9):
            raise self._cannot_hold(role)
        return values

    def _exact_levels(self, requested: Sequence[Any], role: str) -> pd.Series:
        levels = columns.sorted_levels(
            pd.concat([columns.sorted_levels(self.reference), columns.sorted_levels(self.column)])
        )
        codes = columns.with_levels(pd.Series(requested, dtype=object), levels.tolist()).codes
        if (codes < 0).any():
            unknown = requested[int(np.argmin(codes))]
            raise ValueError(
                f"{role} has {listing([unknown])}, which is not a level of {self.name!r} in the "
                f"data. {hint(unknown, levels)} For missing values, use missing=True."
            )
        return levels.iloc[codes].astype(self.template.dtype).reset_index(drop=True)

    def with_missing(self, values: pd.Series) -> pd.Series:
        """Append a missing value. In a column of objects it is the data's: None, NaN or NA."""
        if values.dtype == object:
            markers = [
                *self.column[self.column.isna()][:1],
                *self.reference[self.reference.isna()][:1],
            ]
            return pd.Series([*values, markers[0] if markers else None], dtype=object)
        return values.reindex(range(len(values) + 1))

    def quantile(self, values: pd.Series) -> Array:
        """Return the share of the reference data at or below each value."""
        if self.kind == "level":
            return np.full(len(values), np.nan)
        distinct, counts = self.distribution
        shares = np.r_[0, np.cumsum(counts)] / counts.sum()
        numbers = self.numbers(values)
        quantiles = shares[np.searchsorted(distinct, numbers, "right")]
        return np.where(np.isnan(numbers), np.nan, quantiles)

    @property
    def columns(self) -> list[Hashable]:
        """The model's inputs that this feature stands for."""
        return [self.name]

    def points(self, values: pd.Series) -> pd.DataFrame:
        """Return a frame of `columns` with a row for each value."""
        points = values.to_frame(self.name)
        points.index = pd.RangeIndex(len(points))
        return points


def _distribution(numbers: Array, weights: Array | None) -> tuple[Array, Array]:
    """Return the distinct finite numbers, and the weight or the count of each."""
    is_finite = np.isfinite(numbers)
    if weights is not None:
        has_weight = is_finite & (weights > 0)
        distinct, codes = np.unique(numbers[has_weight], return_inverse=True)
        # Weights that leave a single value only select rows, so the grid comes from all rows.
        if len(distinct) > 1:
            return distinct, np.bincount(codes, weights[has_weight])
    return np.unique(numbers if is_finite.all() else numbers[is_finite], return_counts=True)
