"""Reads rows' curves outwards from each row's own value, so that the nearest answer is found."""

from typing import NamedTuple

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.rounding import rounding_limit

TIE_PRECISION = 1e-10  # predictions that are closer than this count as equal


class Extreme(NamedTuple):
    """Each line's least or greatest prediction, and its place: NaN for the row's own value."""

    prediction: Array
    place: Array


class NearestFirst:
    """Finds in curves of (lines, places) the allowed places that are nearest to the lines' own."""

    def __init__(
        self, places: Array, origins: Array, sides: tuple[bool, bool], is_allowed: Array
    ) -> None:
        self.places, self.origins = places, origins
        # A row that lacks a value starts from the median, which is then on both sides.
        self.is_below = is_allowed & (places <= origins[:, None]) & sides[0]
        self.is_above = is_allowed & (places >= origins[:, None]) & sides[1]

    def lowest(self, values: Array, own: Array) -> Extreme:
        """Of equal predictions, take the nearest. `own` is NaN where it is not allowed."""
        is_allowed = self.is_below | self.is_above
        least = np.fmin(values.min(axis=1, where=is_allowed, initial=np.inf), own)
        greatest = np.fmax(values.max(axis=1, where=is_allowed, initial=-np.inf), own)
        with np.errstate(invalid="ignore"):  # a line may have no allowed value
            magnitude = np.maximum(np.abs(least), np.abs(greatest))
            bound = least + rounding_limit(magnitude, greatest - least, TIE_PRECISION)
        positions = self._firsts(values <= bound[:, None])
        distances = np.where(positions < 0, np.inf, self._distances(positions))
        lines = np.arange(len(values))
        nearest = positions[lines, distances.argmin(axis=1)]
        keeps_own = (own <= bound) | (nearest < 0)
        return Extreme(
            np.where(keeps_own, own, values[lines, nearest]),
            np.where(keeps_own, np.nan, self.places[nearest]),
        )

    def gaps(self, has_crossed: Array, is_on_step: Array) -> tuple[Array, Array]:
        """Return the place before the first crossing on each side, and that crossing or NaN.

        A place off the step counts only if the line crosses back before the next on it.
        """
        positions = self._firsts(has_crossed)
        if not is_on_step.all():
            on_step, lines = (
                self._firsts(has_crossed & is_on_step),
                np.arange(len(positions))[:, None],
            )
            run_numbers = np.cumsum(~has_crossed, axis=1, dtype=np.int32)
            is_same_run = run_numbers[lines, on_step] == run_numbers[lines, positions]
            positions = np.where((on_step >= 0) & is_same_run, on_step, positions)
        before = self.places[(positions + np.array([1, -1])).clip(0, len(self.places) - 1)]
        far = np.where(positions < 0, np.nan, self.places[positions])
        # The row's own value may lie between that place and the crossing.
        origins = self.origins.clip(self.places[0], self.places[-1])
        near = np.c_[np.minimum(before[:, 0], origins), np.maximum(before[:, 1], origins)]
        return near, far

    def _distances(self, positions: Array) -> Array:
        return np.abs(self.places[positions] - self.origins[:, None])

    def _firsts(self, is_wanted: Array) -> Array:
        """Return the position of the nearest wanted place below and above, or -1: (lines, 2)."""
        below, above = is_wanted & self.is_below, is_wanted & self.is_above
        last = len(self.places) - 1 - below[:, ::-1].argmax(axis=1)
        return np.where(np.c_[below.any(1), above.any(1)], np.c_[last, above.argmax(axis=1)], -1)
