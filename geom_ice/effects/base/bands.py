"""Combines the results of a model's fits into an estimate and, with `se=True`, a band."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.progress import track
from geom_ice.calls.sources import Fit, Source
from geom_ice.effects.base.shaping import Shaping
from geom_ice.models.outputs import LOG_RELATIVE_HAZARD, RELATIVE_HAZARD

MIN_REFITS = 10

Limits = tuple[float, float]  # the least and the most that a statistic can be
UNBOUNDED: Limits = (-np.inf, np.inf)
POSITIVE: Limits = (0, np.inf)
PROPORTION: Limits = (0, 1)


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
    """A fit gets a band from refits or the delta method, and a plain list from its spread."""

    source: Source
    confidence: float | None  # None for no band
    progress: bool | None

    def mean(self, compute: Callable[[Fit], Array]) -> Array:
        """Average an array over the fits, holding one at a time."""
        fits = self.source.fits
        results = track(map(compute, fits), len(fits), self.progress)
        total = sum(results, next(results))
        return total if len(fits) == 1 else total / len(fits)

    def nonlinear(self, compute: Compute, limits: Limits = UNBOUNDED) -> Estimate:
        """Estimate any statistic. Only several fits can give it a band."""
        if self._uses_delta_method:
            way_out = "leave out se=" if self.source.is_pooled else "pass bootstrap(fit, data)"
            raise ValueError(f"This model has a band for the mean only. For the rest, {way_out}.")
        unpredicted = []

        def values_of(fit: Fit) -> Array:
            result = compute(fit)
            unpredicted.append(result.unpredicted)
            return result.values

        if self.confidence is None:
            columns = {"prediction": self.mean(values_of)}
        else:
            if 0 < len(self.source.refits) < MIN_REFITS:
                raise ValueError(
                    f"A band needs at least {MIN_REFITS} refits. Raise bootstrap's n=."
                )
            fits = [*self.source.fits, *self.source.refits]
            by_fit = np.stack(list(track(map(values_of, fits), len(fits), self.progress)))
            if self.source.refits:
                columns = _bootstrap_band(by_fit, self.source.n_groups, self.confidence, limits)
            else:
                tail = (1 - self.confidence) / 2
                columns = _band(by_fit.mean(axis=0), np.quantile(by_fit, [tail, 1 - tail], axis=0))
        return Estimate(columns, np.unique(np.concatenate(unpredicted)))

    def check_has_origin(self) -> None:
        """Refuse a band for uncentred predictions whose zero is arbitrary."""
        if self.confidence and self.source.outputs[0].quantity in (
            LOG_RELATIVE_HAZARD,
            RELATIVE_HAZARD,
        ):
            raise ValueError(
                "A relative hazard has no fixed origin, so it has a band only relative to one "
                "value of the feature. Pass center=."
            )

    def linear(self, compute: Compute, limits: Limits = UNBOUNDED) -> Estimate:
        """Estimate a statistic that is linear in the predictions."""
        if not self._uses_delta_method:
            return self.nonlinear(compute, limits)
        results = [compute(fit) for fit in self.source.fits]
        values = np.array([result.values for result in results])
        half_width = self._half_width(values, lambda _, slopes: compute(slopes).values)
        prediction = values.mean(axis=0)
        bounds = within_limits(prediction, half_width, limits)
        return Estimate(_band(prediction, bounds), _unpredicted(results))

    def ratio(self, compute_means: Compute, shaping: Shaping) -> Estimate:
        """Estimate mean curves as ratios to their anchor. The band is symmetric on the log."""

        def compute_ratio(fit: Fit) -> FitResult:
            means, unpredicted = compute_means(fit)
            return FitResult(shaping(means), unpredicted)

        if not (self._uses_delta_method or self.source.is_pooled):
            return self.nonlinear(compute_ratio, POSITIVE)
        results = [compute_means(fit) for fit in self.source.fits]

        def gradients(position: int, slopes: Fit) -> Array:
            return shaping.log_ratio_gradients(
                results[position].values, compute_means(slopes).values
            )

        with np.errstate(divide="ignore"):
            logs = np.log([shaping(result.values) for result in results])
        ratio = np.exp(logs.mean(axis=0))
        if self.confidence is None:
            return Estimate({"prediction": ratio}, _unpredicted(results))
        factor = np.exp(self._half_width(logs, gradients))
        return Estimate(
            _band(ratio, np.array([ratio / factor, ratio * factor])), _unpredicted(results)
        )

    @property
    def _uses_delta_method(self) -> bool:
        is_single = len(self.source.fits) + len(self.source.refits) == 1
        return self.confidence is not None and (is_single or self.source.is_pooled)

    def _half_width(self, values: Array, gradients: Callable[[int, Fit], Array]) -> Array:
        """Compute half a band's width, from each fit's values and a way to their gradients.

        The gradients have the outputs once for each independent direction of parameter error.
        """
        from scipy.stats import t

        assert self.confidence is not None
        variances, freedoms = [], []
        for position in range(len(values)):
            slopes, freedom = self.source.sensitivity(position)
            by_direction = gradients(position, slopes).reshape(
                *values.shape[1:3], -1, values.shape[3]
            )
            variances.append((by_direction**2).sum(axis=2))
            freedoms.append(freedom)
        variance, degrees = _rubins_rules(values, np.mean(variances, axis=0), min(freedoms))
        return t.ppf((1 + self.confidence) / 2, degrees) * np.sqrt(variance)


def _unpredicted(results: Sequence[FitResult]) -> Array:
    return np.unique(np.concatenate([result.unpredicted for result in results]))


def _rubins_rules(values: Array, within: Array, freedom: float) -> tuple[Array, Array | float]:
    """Return the variance of some fits' mean, and Barnard and Rubin's (1999) degrees of freedom."""
    n_fits = len(values)
    if n_fits == 1:
        return within, freedom
    between = (1 + 1 / n_fits) * values.var(axis=0, ddof=1)
    total = within + between
    share = between / np.where(total > 0, total, 1)  # of the variance that is due to missing data
    observed = freedom * (1 - share) * (1 - 2 / (freedom + 3))
    with np.errstate(divide="ignore"):
        return total, 1 / (share**2 / (n_fits - 1) + 1 / observed)


def _band(prediction: Array, bounds: Array) -> dict[str, Array]:
    return {"prediction": prediction, "lower": bounds[0], "upper": bounds[1]}


def _bootstrap_band(
    by_fit: Array, n_groups: float, confidence: float, limits: Limits
) -> dict[str, Array]:
    """The original ± t standard deviations of the refits, on the scale that has no limits."""
    from scipy.stats import t

    original, refits = by_fit[0], by_fit[1:]
    varies_along_grid = (np.diff(refits[0], axis=1) != 0).any()
    if varies_along_grid and (refits == refits[0]).all():
        raise ValueError(
            "The refits all give the same curve, so they are one model. The function given to "
            "bootstrap() must create a new model, and fit it to the rows that it is passed."
        )
    # Resamples of few groups vary less than samples would, and their spread is itself unsure.
    freedom = 1 / (1 / (len(refits) - 1) + 1 / (n_groups - 1))
    quantile = t.ppf((1 + confidence) / 2, freedom)
    multipliers = quantile / np.sqrt(1 - 1 / n_groups) * np.array([-1, 1])
    link, inverse = _link_for(limits)
    with np.errstate(all="ignore"):
        bounds = inverse(
            link(original) + np.multiply.outer(multipliers, link(refits).std(0, ddof=1))
        )
    # A fit that reaches a limit, as a forest's probability can, is infinite on that scale.
    plain = original + np.multiply.outer(multipliers, refits.std(axis=0, ddof=1))
    are_inside = _is_inside(original, limits) & _is_inside(refits, limits).all(axis=0)
    clipped = plain.clip(np.minimum(limits[0], original), np.maximum(limits[1], original))
    return _band(original, np.where(are_inside, bounds.clip(*limits), clipped))


def within_limits(mean: Array, half_width: Array, limits: Limits) -> Array:
    """Return `mean` ± `half_width`, taken on the logit of a share or the log of a positive mean."""
    link, inverse = _link_for(limits)
    shifts = np.multiply.outer([-1, 1], half_width)
    with np.errstate(all="ignore"):
        derivative = {PROPORTION: mean * (1 - mean), POSITIVE: mean}.get(limits, 1)  # of `inverse`
        bounds = inverse(link(mean) + shifts / derivative)
    within = np.where(_is_inside(mean, limits), bounds, mean + shifts).clip(*limits)
    # A model may itself leave the limits, as a probability with an identity link can.
    return np.where((limits[0] <= mean) & (mean <= limits[1]), within, mean + shifts)


def _link_for(limits: Limits) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
    from scipy.special import expit, logit

    links: dict[Limits, Any] = {PROPORTION: (logit, expit), POSITIVE: (np.log, np.exp)}
    return links.get(limits, (np.asarray, np.asarray))


def _is_inside(values: Array, limits: Limits) -> Array:
    return (limits[0] < values) & (values < limits[1])
