"""The step in which a number moves, such as 12 for terms of 12, 24 and 60 months."""

import math
from dataclasses import dataclass, replace

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.features.feature import MAX_EXACT_INTEGER, Feature

N_STEPS = 10_000  # roughly, across data that have no step of their own
MAX_DIGITS = 15  # that a float keeps


@dataclass(frozen=True)
class Step:
    """The numbers `origin + k * units / 10**decimals`, each the float that its decimal reads as.

    A step that is not the data's own `is_divisible`: it may be made finer.
    """

    units: float
    decimals: int = 0
    origin: float = 0
    is_divisible: bool = False

    def at(self, counts: Array) -> Array:
        """Return the numbers at so many steps from the origin."""
        return self.origin + counts * self.units / 10.0**self.decimals

    def counts(self, numbers: Array) -> Array:
        """Return the nearest whole number of steps from the origin."""
        return np.round((numbers - self.origin) * 10.0**self.decimals / self.units)

    def nearest(self, numbers: Array) -> Array:
        """Return the nearest number that is a whole number of steps from the origin.

        >>> Step(units=5, decimals=2).nearest(np.array([0.1 + 0.2, 1.13])).tolist()
        [0.3, 1.15]
        """
        return self.at(self.counts(numbers))

    def within(self, low: float, high: float) -> tuple[float, float]:
        """Return the counts of the first and the last number in a closed range."""
        first, last = self.counts(np.array([low, high]))
        return first + (self.at(first) < low), last - (self.at(last) > high)

    def between(self, low: Array, high: Array, needs_one: Array) -> Array:
        """Return the number nearest each gap's middle. A gap that `needs_one` may get a finer."""
        step, middles = self, (low + high) / 2
        numbers = self.nearest(middles)
        while self.is_divisible:
            step = step._tenth()
            can_divide = np.abs(step.counts(middles)) < 10.0**MAX_DIGITS
            is_lacking = needs_one & can_divide & ((numbers <= low) | (numbers >= high))
            if not is_lacking.any() or step.decimals > self.decimals + MAX_DIGITS:
                break
            numbers[is_lacking] = step.nearest(middles[is_lacking])
        return numbers

    def _tenth(self) -> "Step":
        if self.units > 1:
            return replace(self, units=self.units / 10)
        return replace(self, decimals=self.decimals + 1)


def step_of(feature: Feature) -> Step:
    """Return the largest unit of which all reference values are multiples, or else a fine one."""
    distinct, _ = feature.distribution
    if len(distinct) == 1:  # one value says only how many decimals there are
        distinct = np.r_[distinct, distinct + (feature.resolution or 1)]
    # Dates have no zero of their own, so weekly ones move by weeks from the first.
    origin = distinct[0] if feature.dtype_kind == "date" else 0
    sizes = np.abs(distinct - origin)
    is_single_precision = getattr(feature.reference.dtype, "itemsize", 8) <= 4
    precision = np.finfo(np.float32 if is_single_precision else float).eps
    for decimals in range(22):  # a float holds such powers of ten exactly
        scaled = sizes * 10.0**decimals
        # Whole numbers are exact. With decimals, the test tells nothing once rounding is large.
        errors = 2 * precision * scaled if decimals else 0
        if scaled.max() > MAX_EXACT_INTEGER or np.max(errors) > 0.1:
            break
        if (np.abs(scaled - scaled.round()) <= errors).all():
            return Step(float(np.gcd.reduce(scaled.round().astype(np.int64))), decimals, origin)
    exponent = round(math.log10(np.ptp(distinct) / N_STEPS))
    return Step(10.0 ** max(exponent, 0), max(-exponent, 0), origin, is_divisible=True)
