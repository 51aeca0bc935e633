"""Lets layers draw a stored result, and compute from its curves, without predicting anything."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import group_codes
from geom_ice._utils.messages import as_list, listing, require
from geom_ice.calls.call import Call
from geom_ice.calls.features import FeatureNames
from geom_ice.calls.models import with_target
from geom_ice.calls.rows import Reference, read_weights
from geom_ice.calls.sources import Source
from geom_ice.effects.base.effect import Effect, RawCurves, RowCurves
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.result import Dependence
from geom_ice.engine.curves import Curves
from geom_ice.features.feature import Feature
from geom_ice.features.grids import Features, GridRule
from geom_ice.settings.keywords import DISPLAY, SHAPE
from geom_ice.settings.values import Settings

# What a layer may choose anew: for any result, and for one that holds every row's curve.
FREE_SETTINGS = {"output", "observed", "random_state", *DISPLAY}
FREE_WITH_CURVES = FREE_SETTINGS | SHAPE | {"ratio", "grid", "summary", "fade"}


def cannot_give(what: str) -> ValueError:
    """Return the error for anything that would take new predictions."""
    return ValueError(
        f"A stored result cannot give {what}, which needs new predictions. Compute the result "
        "again with that setting, or give the layer the model and the data."
    )


def cannot_pool(result: Dependence) -> ValueError:
    """Return the error for a panel or a mapping that would join the groups of a summary."""
    return ValueError(
        f"A result's groups cannot be pooled. Map or facet by {listing(result.by)}, without "
        "margins, or compute it again without by=."
    )


@dataclass(frozen=True, eq=False)
class StoredFit:
    """The stored curves of one model, for each of the result's features."""

    curves_by_columns: Mapping[tuple[Hashable, ...], RawCurves]
    n_rows: int
    outputs: list[int]

    def curves(self, points: pd.DataFrame) -> Curves:
        raw = self.curves_by_columns[tuple(points.columns)]
        values, positions = raw.values, _positions(points, raw.points)
        # Each selection copies the curves, so it is made only if it changes them.
        if positions.tolist() != list(range(values.shape[1])):
            values = values[:, positions]
        if self.outputs != list(range(values.shape[2])):
            values = values[:, :, self.outputs]
        return Curves.of_values(_for_every_row(values, raw.rows, self.n_rows))

    def predict(self, *_: object) -> NoReturn:
        raise cannot_give("a statistic that needs other predictions than its curves")

    cells = as_observed = predict


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredSource(Source):
    """One model of a result. Its rows are the result's units."""

    result: Dependence
    output_positions: list[int]

    def effect(self, features: Features) -> Effect:
        """Return the stored effect of some features."""
        effects = self.result.effects
        return next(e for e in effects if e.model == self.name and e.features == features)

    def grid(self, feature: Feature, rule: GridRule) -> pd.Series:
        if rule.grid is None:
            return self.effect((feature,)).axes[0]
        return super().grid(feature, rule)

    def has_values(self, feature: Feature, values: pd.Series) -> bool:
        effect = self.effect((feature,))
        assert isinstance(effect, RowCurves) and effect.raw is not None
        return bool((_find(feature.points(values), effect.raw.points) >= 0).all())

    def support(self, feature: Feature, grid: pd.Series, rows: Array) -> Array:
        effect = self.effect((feature,))
        if "support" not in effect.columns:
            raise cannot_give("fade=True")
        positions = _positions(feature.points(grid), feature.points(effect.axes[0]))
        support = effect.columns["support"][:, positions, 0]
        return _for_every_row(support, effect.units, len(self.result.units))[rows]

    def answer(self, statistic: Statistic, question: Question) -> Effect:
        """Compute a statistic from the stored curves, or else pick out the stored effect."""
        if self.result.has_curves:
            effect = statistic.compute(question)
        elif type(statistic) is type(self.result.statistic):
            effect = self._pick(question)
        else:
            raise cannot_give(f"{statistic.name} from {self.result.statistic.name}")
        # The result has reported the rows that it left out, and its models agree on them.
        no_rows = np.empty(0, dtype=int)
        return replace(effect, left_out=no_rows, unpredicted=no_rows)

    def _pick(self, question: Question) -> Effect:
        effect = self.effect(question.features)
        columns = {
            name: np.broadcast_to(values, effect.prediction.shape)[:, :, self.output_positions]
            for name, values in effect.columns.items()
        }
        effect = replace(effect, outputs=self.outputs, columns=columns)
        if effect.UNIT == "row":
            return effect
        if any(len(group) > 1 for group in question.groups):
            raise cannot_pool(self.result)
        picked_groups = effect.take(np.concatenate(question.groups))
        return replace(picked_groups, units=np.arange(len(question.groups)))


def _find(wanted: pd.DataFrame, stored: pd.DataFrame) -> Array:
    """The position of each wanted point among the stored ones, or -1."""
    codes = group_codes(pd.concat([stored, wanted], ignore_index=True))
    positions = np.full(codes.max() + 1, -1)
    positions[codes[: len(stored)]] = np.arange(len(stored))
    return positions[codes[len(stored) :]]


def _positions(wanted: pd.DataFrame, stored: pd.DataFrame) -> Array:
    positions = _find(wanted, stored)
    if (positions < 0).any():
        raise cannot_give(f"a value of {listing(wanted.columns)} that is off its grid")
    return positions


def _for_every_row(values: Array, rows: Array, n_rows: int) -> Array:
    if len(rows) == n_rows:
        return values
    filled = np.full((n_rows, *values.shape[1:]), np.nan)
    filled[rows] = values
    return filled


def stored_features(result: Dependence) -> dict[tuple[Hashable, ...], Features]:
    """Return the features, or pairs, that a result is about, by their names."""
    return {tuple(f.name for f in effect.features): effect.features for effect in result.effects}


def reopen(
    result: Dependence,
    statistic: Statistic,
    names: FeatureNames,
    given: Mapping[str, object],
    weights: pd.Series | None,
) -> Call:
    """Make a call of a result, with a layer's settings and weights in place of its own."""
    features = stored_features(result)
    for pair in names:
        if pair not in features:
            known = listing(name for stored in features for name in stored)
            raise cannot_give(f"{listing(pair)}, since it is about {known}")
    if weights is not None and not result.has_curves:
        raise cannot_give("other weights")
    settings = _layer_settings(result, statistic, given)

    units = result.units
    everyone = np.arange(len(units))
    rows = replace(result.rows, full=units, positions=everyone, frame=units, weights=None)
    if result.statistic.shape.UNIT == "row":
        labeled = units.set_axis(result.rows.labels(rows.positions))
        row_weights = result.weights if weights is None else read_weights(weights)
        rows = replace(rows, full=labeled, weights=row_weights)
    models = dict.fromkeys(effect.model for effect in result.effects)
    return Call(
        settings=settings,
        rows=rows,
        reference=Reference(result.reference, features[names[0]][0].weights),
        sources=[_stored_source(result, model, settings) for model in models],
        feature_sets=[features[pair] for pair in names],
    )


def _layer_settings(
    result: Dependence, statistic: Statistic, given: Mapping[str, object]
) -> Settings:
    free = FREE_WITH_CURVES | statistic.defaults.keys() if result.has_curves else FREE_SETTINGS
    for name, value in given.items():
        if name not in free and not _is_same(value, result.settings.get(name)):
            raise cannot_give(f"another {name}=")
    kept = dict(result.settings)
    if result.has_curves:  # the curves stand on their grid already
        del kept["grid"]
    settings = Settings(kept | dict(given), statistic.defaults)
    if is_shaped(settings) and not SHAPE & statistic.accepted_settings():
        raise cannot_give(f"{statistic.name} on the scale of its centred curves or slopes")
    return settings


def _is_same(first: object, second: object) -> bool:
    """Whether two values of a setting mean the same, as a list and a tuple may."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_is_same(first[k], second[k]) for k in first)
    if isinstance(first, Mapping) or isinstance(second, Mapping):
        return False
    if first is None or second is None:  # which a frame given as reference= never equals
        return first is second
    return as_list(first) == as_list(second)


def _stored_source(result: Dependence, model: str, settings: Settings) -> StoredSource:
    effects = [effect for effect in result.effects if effect.model == model]
    outputs = effects[0].outputs
    known = [output.name for output in outputs]
    asked = known if settings["output"] is None else as_list(settings["output"])
    for name in asked:
        require(name, known, "output", f"an output of {model or 'the result'}")
    positions = [known.index(name) for name in asked]
    raw = [effect.raw for effect in effects if isinstance(effect, RowCurves) and effect.raw]
    fit = StoredFit({tuple(r.points.columns): r for r in raw}, len(result.units), positions)
    return StoredSource(
        name=model,
        outputs=tuple(with_target([outputs[i] for i in positions], settings["observed"])),
        fits=[fit],
        n_averaged=effects[0].n_averaged,
        result=result,
        output_positions=positions,
    )
