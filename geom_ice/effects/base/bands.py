"""Combines the results of a model's fits into an estimate and, with `se=True`, a band."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.progress import track
from geom_ice.calls.sources import Fit, Source
from geom_ice.effects.base.shaping import Shaping

T = TypeVar("T")


class FitResult(NamedTuple):
    """A statistic of one fit, as (units, points, outputs), and the rows that had no prediction."""

    values: Array
    unpredicted: Array


class Estimate(NamedTuple):
    """`prediction` and perhaps `lower` and `upper`, and the rows that any fit could not predict."""

    columns: dict[str, Array]
    unpredicted: Array


Compute = Callable[[Fit], FitResult]


@dataclass(frozen=True)
class Estimator:
    """Several fits give a band by their spread, and a single fit by the delta method."""

    source: Source
    confidence: float | None  # None for no band
    progress: bool | None

    def mean(self, compute: Callable[[Fit], Array]) -> Array:
        """Average an array over the fits, holding one at a time."""
        results = self._for_each_fit(compute)
        total = sum(results, next(results))
        return total if self._n_fits == 1 else total / self._n_fits

    def nonlinear(self, compute: Compute) -> Estimate:
        """Estimate any statistic. Only refits can give it a band."""
        if self._uses_delta_method:
            raise ValueError(
                "The delta method gives a band for the mean only. Pass refits as model=."
            )
        unpredicted = []

        def values_of(fit: Fit) -> Array:
            result = compute(fit)
            unpredicted.append(result.unpredicted)
            return result.values

        if self.confidence is None:
            columns = {"prediction": self.mean(values_of)}
        else:
            refits = np.stack(list(self._for_each_fit(values_of)))
            tail = (1 - self.confidence) / 2
            lower, upper = np.quantile(refits, [tail, 1 - tail], axis=0)
            columns = {"prediction": refits.mean(axis=0), "lower": lower, "upper": upper}
        return Estimate(columns, np.unique(np.concatenate(unpredicted)))

    def linear(self, compute: Compute, keep_limits: bool = False) -> Estimate:
        """Estimate a statistic that is linear in the predictions.

        With `keep_limits`, it is a mean prediction, whose band stays within the possible values.
        """
        if not self._uses_delta_method:
            return self.nonlinear(compute)
        slope_fit, freedom = self.source.sensitivity()
        prediction, unpredicted = compute(self.source.fits[0])
        half_width = self._half_width(compute(slope_fit).values, freedom)
        lower, upper = prediction - half_width, prediction + half_width
        if keep_limits:
            for i, output in enumerate(self.source.outputs):
                lower[..., i], upper[..., i] = within_limits(
                    prediction[..., i], half_width[..., i], output.limits
                )
        return Estimate({"prediction": prediction, "lower": lower, "upper": upper}, unpredicted)

    def ratio(self, compute_means: Compute, shaping: Shaping) -> Estimate:
        """Estimate mean curves divided by their value at the anchor."""

        def compute_ratio(fit: Fit) -> FitResult:
            means, unpredicted = compute_means(fit)
            return FitResult(shaping(means), unpredicted)

        if not self._uses_delta_method:
            return self.nonlinear(compute_ratio)
        slope_fit, freedom = self.source.sensitivity()
        means, unpredicted = compute_means(self.source.fits[0])
        slopes = compute_means(slope_fit).values
        # The band is symmetric on the log of the ratio.
        tiled = np.tile(means, slopes.shape[2] // means.shape[2])
        log_slopes = (slopes / tiled)[:, : shaping.n_shown]
        log_slopes -= shaping.at_anchor(slopes) / shaping.at_anchor(tiled)
        ratio, factor = shaping(means), np.exp(self._half_width(log_slopes, freedom))
        columns = {"prediction": ratio, "lower": ratio / factor, "upper": ratio * factor}
        return Estimate(columns, unpredicted)

    @property
    def _n_fits(self) -> int:
        return len(self.source.fits)

    @property
    def _uses_delta_method(self) -> bool:
        return self.confidence is not None and self._n_fits == 1

    def _for_each_fit(self, compute: Callable[[Fit], T]) -> Iterator[T]:
        return track(map(compute, self.source.fits), self._n_fits, self.progress)

    def _half_width(self, slopes: Array, freedom: float) -> Array:
        """`slopes` has the outputs once for each independent direction of parameter error."""
        from scipy.stats import t

        assert self.confidence is not None
        by_direction = slopes.reshape(*slopes.shape[:2], -1, len(self.source.outputs))
        return t.ppf((1 + self.confidence) / 2, freedom) * np.linalg.norm(by_direction, axis=2)


def within_limits(
    mean: Array, half_width: Array, limits: tuple[float, float]
) -> tuple[Array, Array]:
    """Return `mean` ± `half_width`, taken on the logit of a share or the log of a positive mean."""
    from scipy.special import expit, logit

    shifts = np.multiply.outer([-1, 1], half_width)
    symmetric = mean + shifts
    with np.errstate(all="ignore"):
        if limits == (0, 1):
            bounded = expit(logit(mean) + shifts / (mean * (1 - mean)))
        elif limits == (0, np.inf):
            bounded = mean * np.exp(shifts / mean)
        else:
            bounded = symmetric
    # A model may itself leave the limits, as a probability with an identity link can.
    lower, upper = np.where((limits[0] < mean) & (mean < limits[1]), bounded, symmetric)
    return lower, upper
