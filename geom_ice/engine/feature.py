"""The column being moved. Grids are worked out in plain numbers and sent in the column's dtype."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import tzinfo
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from ..base.columns import DAY, Array, Kind, as_numbers, floats, kind_of, sorted_levels, with_levels
from ..base.messages import hint, listing

MAX_LEVELS = 1_000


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
    def levels(self) -> pd.Series:
        """The levels in the reference data."""
        found = sorted_levels(self.reference)
        if len(found) > MAX_LEVELS:
            raise ValueError(
                f"{self.name!r} has {len(found):,} levels; the limit is {MAX_LEVELS:,}. Choose "
                "some with grid=[...], or leave an identifier out with columns=."
            )
        return found.astype(self.like.dtype)

    @cached_property
    def distribution(self) -> tuple[Array, Array]:
        """The distinct finite numbers in the reference data, and the weight of each."""
        numbers = self.numbers(self.reference)
        finite = np.isfinite(numbers)
        if self.weights is None:
            return np.unique(numbers[finite], return_counts=True)
        finite &= self.weights > 0
        distinct, codes = np.unique(numbers[finite], return_inverse=True)
        return distinct, np.bincount(codes, self.weights[finite])

    @cached_property
    def resolution(self) -> float:
        """The unit that all observed values are whole multiples of, or 0."""
        times = [DAY, DAY / 24, 60e6, 1e6, 1e3, 1.0]
        distinct = self.distribution[0]
        units = [1.0] if self.holds == "number" else times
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
                places = Decimal("1e-12") if self.like.dtype == object else example
                return pd.Series([Decimal(x).quantize(places) for x in numbers], dtype=dtype)
            return pd.Series(numbers.round() if dtype.kind in "iu" else numbers).astype(dtype)
        times = pd.Series(numbers.round().astype("int64").astype("timedelta64[us]"))
        if self.holds == "date":
            times = (times + pd.Timestamp(0, tz="UTC")).dt.tz_convert(self._zone())
            times = times if hasattr(example, "hour") else times.dt.date
        return times.astype(dtype)

    def rounded(self, numbers: Array) -> Array:
        """Round to the resolution of the observed values."""
        unit = self.resolution
        return np.round(numbers / unit) * unit if unit else numbers

    def exactly(self, given: Sequence[object], role: str) -> pd.Series:
        """Values that the user named, refused if the model should not be sent them."""
        if self.kind == "level":
            known = sorted_levels(pd.concat([sorted_levels(self.reference), self.own]))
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
        is_float = self.like.dtype.kind == "f"
        if not is_float and not np.allclose(self.numbers(values), numbers, rtol=1e-15, atol=1e-9):
            raise ValueError(
                f"{role} has values that the {self.like.dtype} column {self.name!r} cannot hold. "
                "Use ones that it can, or convert the column, as with astype(float)."
            )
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


class Dummies(Feature):
    """One-hot columns, moved together as one categorical feature."""

    def __init__(
        self, name: Hashable, columns: list[Hashable], data: pd.DataFrame, reference: pd.DataFrame
    ) -> None:
        self.dtypes = data[columns].dtypes
        self.names = [str(column).removeprefix(f"{name}_") for column in columns]
        own, known = (self._codes(frame[columns]) for frame in (data, reference))
        # The level that the encoding dropped has a name only if the original column is there.
        originals = reference[name][known == 0].unique() if name in reference else []
        dropped = str(originals[0]) if len(originals) == 1 else "other"
        levels = ["(none)" if dropped in self.names else dropped, *self.names]
        series = (pd.Series(pd.Categorical.from_codes(codes, levels)) for codes in (own, known))
        super().__init__(name, next(series), next(series))

    @staticmethod
    def _codes(frame: pd.DataFrame) -> Array:
        flags = np.column_stack([floats(column) for _, column in frame.items()])
        if not np.isin(flags, (0, 1)).all() or (flags.sum(axis=1) > 1).any():
            raise ValueError(
                f"dummies= must be 0/1 columns with at most one 1 a row; {listing(frame)} are not."
            )
        return (flags @ np.arange(1, flags.shape[1] + 1)).astype(int)

    @property
    def columns(self) -> list[Hashable]:
        return list(self.dtypes.index)

    def points(self, values: pd.Series) -> pd.DataFrame:
        pairs = zip(self.columns, self.names, strict=True)
        flags = {column: (values == level).to_numpy() for column, level in pairs}
        return pd.DataFrame(flags).astype(self.dtypes)
