"""Second-order accumulated local effects: the interaction of two features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice.calls.call import Call
from geom_ice.calls.sources import Fit
from geom_ice.effects.ale import AccumulatedEffect, bin_totals, running_sum
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.features.bins import Bins
from geom_ice.features.grids import product_indices
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import BINS, Keywords, Names
from geom_ice.settings.values import Settings


class AccumulatedInteraction(AccumulatedEffect):
    """The interaction of two features, without their main effects."""

    reading = "Values are the interaction alone: 0 means that the two effects simply add up."
    settings = BINS | {"weights"}
    n_features = 2
    geoms = ("pdp_tile", "pdp_tile")
    fills_bins = True

    def compute(self, question: Question) -> Effect:
        effect = super().compute(question)
        is_zero = not np.nan_to_num(effect.prediction).any()
        where = f" in {effect.model}" if len(question.call.sources) > 1 else ""
        return replace(effect, note=f"There is no interaction{where}.") if is_zero else effect

    def accumulate(
        self, step_means: list[Array], bins: Sequence[Bins], fit: Fit, question: Question
    ) -> list[Array]:
        return [
            _interaction(means, bin_totals(bins, rows, question.weights), *bins)
            for means, rows in zip(step_means, question.groups, strict=True)
        ]

    def wording(self, quantity: str, settings: Settings) -> str:
        return f"interaction effect on {quantity}"

    def as_drawn(self, effect: Effect, call: Call) -> Effect:
        """Return the surface's mean in each bin, at its upper edges; NaN if it has no rows."""
        effect = super().as_drawn(effect, call)
        surface = effect.prediction.reshape(len(effect.units), *map(len, effect.axes), -1)
        is_drawn = effect.columns["n"] > 0
        for axis, indices in enumerate(product_indices(effect.axes)):
            if effect.features[axis].kind != "level":
                surface = (surface + np.roll(surface, 1, axis + 1)) / 2
                is_drawn = is_drawn & (indices > 0)[:, None]  # no bin ends at the first edge
        means = np.where(is_drawn, surface.reshape(effect.prediction.shape), np.nan)
        return replace(effect, columns=effect.columns | {"prediction": means})


def _interaction(steps: Array, totals: Array, first: Bins, second: Bins) -> Array:
    from scipy.spatial import KDTree

    is_empty = np.isnan(steps[:, :, 0])
    if is_empty.all():
        return np.full((len(first.values), len(second.values), steps.shape[2]), np.nan)
    if is_empty.any():  # an empty cell takes the value of the nearest that has rows
        centers = np.stack(np.meshgrid(_centers(first), _centers(second), indexing="ij"), axis=-1)
        _, nearest = KDTree(centers[~is_empty]).query(centers[is_empty])
        steps[is_empty] = steps[~is_empty][nearest]
    surface = running_sum(running_sum(steps), axis=1)
    first_main = _main_part(surface, totals, first, second)
    second_main = _main_part(surface.swapaxes(0, 1), totals.T, second, first)
    surface = surface - first_main[:, None] - second_main[None]
    weights = first.values_to_bins.T @ totals @ second.values_to_bins
    return surface - np.einsum("ij,ijk->k", weights, surface) / totals.sum()


def _centers(bins: Bins) -> Array:
    """Where each step lies, on a scale from 0 to 1."""
    ends = np.arange(len(bins.values)) if bins.edges is None else bins.edges
    return ((ends[1:] + ends[:-1]) / 2 - ends[0]) / np.ptp(ends)


def _main_part(surface: Array, totals: Array, along: Bins, across: Bins) -> Array:
    """The ALE main effect that a surface has along its first axis."""
    weights = along.bins_to_steps @ totals @ across.values_to_bins
    sums = np.einsum("ij,ijk->ik", weights, np.diff(surface, axis=0))
    return running_sum(sums / weights.sum(axis=1, keepdims=True).clip(1e-300))


ALE2D = AccumulatedInteraction()


@documented(ALE2D.accepted_settings())
def ale2d(
    model: Fitted, data: UserFrame, features: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute the accumulated local interaction of two features, without their main effects.

    Examples
    --------
    {titanic}
    >>> result = ale2d(forest, titanic, ("age", "embarked"), observed="survived")
    >>> autoplot(result).show()
    """
    return compute_result("ale2d", ALE2D, Arguments(model, data, features, settings))
