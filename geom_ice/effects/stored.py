"""A result in the place of a model: statistics read its curves, and nothing is predicted."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import Groups, group_codes
from geom_ice._utils.messages import as_list, listing
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import FeatureNames, Study
from geom_ice.calls.features import Reference
from geom_ice.calls.sources import NamedModel, with_target
from geom_ice.effects.base.alignment import arranged
from geom_ice.effects.base.effect import Effect, Features, Grids
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.result import Dependence
from geom_ice.engine.curves import Curves
from geom_ice.engine.engine import Engine
from geom_ice.engine.paths import PredictPath
from geom_ice.features.feature import Feature
from geom_ice.models.model import Model, ModelSettings
from geom_ice.settings.keywords import DISPLAY, SHAPE
from geom_ice.settings.values import Settings

# What a layer may choose anew: from any result, and from one that holds every row's curve.
OF_ANY_RESULT = {"output", "observed", "random_state", "max_levels", *DISPLAY}
OF_CURVES = OF_ANY_RESULT | SHAPE | {"ratio", "grid", "summary", "fade"}


def cannot_give(what: str) -> ValueError:
    """The error for anything that would take new predictions."""
    return ValueError(
        f"A stored result cannot give {what}. Compute it again that way, or give the layer the "
        "model and the data."
    )


class StoredModel(Model):
    """Has a result's outputs, and none of the means to predict them."""

    def describe(self, data: pd.DataFrame) -> None:
        self.inputs = list(data.columns)


class StoredEngine(Engine):
    """Every prediction starts by choosing a path, so this is where it is refused."""

    def choose(self, points: pd.DataFrame, cells: int, whole_curves: bool = True) -> PredictPath:
        raise cannot_give("a statistic that needs other predictions than its curves")


@dataclass(eq=False)
class StoredQuestion(Question):
    """Answers from the curves of a stored effect."""

    stored: Effect

    def grids(self) -> Grids:
        (feature,) = self.features
        return self.stored.axes if self.setting("grid", feature) is None else super().grids()

    def curves(self, engine: Engine, points: pd.DataFrame) -> Curves:
        assert self.stored.predicted is not None
        known, rows, values = self.stored.predicted
        if len(rows) < len(self.data):
            values = np.full((len(self.data), *values.shape[1:]), np.nan)
            values[rows] = self.stored.predicted.values
        wanted = self._positions(points, known)
        if wanted.tolist() != list(range(len(known))):
            values = values[:, wanted]
        if engine.outputs != list(range(values.shape[2])):
            values = values[:, :, engine.outputs]
        return Curves.known(engine, points, values)

    def support(self, feature: Feature, grid: pd.Series, rows: Array) -> Array:
        stored = self.stored
        if "support" not in stored.columns:
            raise cannot_give("fade=True")
        support = np.full((len(self.data), len(stored.axes[0])), np.nan)
        support[stored.units] = stored.columns["support"][:, :, 0]
        return support[rows][:, self._positions(grid.to_frame(0), stored.axes[0].to_frame(0))]

    def _positions(self, wanted: pd.DataFrame, known: pd.DataFrame) -> Array:
        codes = group_codes(pd.concat([known, wanted], ignore_index=True))
        positions = pd.Index(codes[: len(known)]).get_indexer(codes[len(known) :])
        if (positions < 0).any():
            raise cannot_give(f"a value of {self.features[0].name!r} that is off its grid")
        return positions


@dataclass(eq=False)
class StoredStudy(Study):
    """Its rows are the result's curves: one for each row of the data, or for each group."""

    result: Dependence

    def _stored(self, model: NamedModel, features: Features) -> Effect:
        effects = self.result.effects
        return next(e for e in effects if e.model == model.name and e.features == features)

    def question(
        self, model: NamedModel, features: Features, groups: Groups | None = None
    ) -> Question:
        plain = super().question(model, features, groups)
        given = {own.name: getattr(plain, own.name) for own in fields(plain)}
        return StoredQuestion(**given, stored=self._stored(model, features))

    def compute(
        self, statistic: Statistic, model: NamedModel, features: Features, groups: Groups
    ) -> Effect:
        if self.result.has_curves:
            effect = super().compute(statistic, model, features, groups)
        else:
            effect = self._as_stored(statistic, model, features, groups)
            effect = arranged(effect, self.settings, self.cache)
        return replace(effect, left_out=effect.left_out[:0])  # the result has counted them

    def _as_stored(
        self, statistic: Statistic, model: NamedModel, features: Features, groups: Groups
    ) -> Effect:
        if type(statistic) is not type(self.result.statistic):
            raise cannot_give(f"{statistic.name} from {self.result.statistic.name}")
        effect = self._stored(model, features)
        if statistic.needs_model:
            shape, kept = effect.prediction.shape, model.engines[0].outputs
            columns = {k: np.broadcast_to(v, shape)[:, :, kept] for k, v in effect.columns.items()}
            effect = replace(effect, outputs=model.outputs, columns=columns)
        if statistic.per_row:
            return effect
        if any(len(group) > 1 for group in groups):
            raise ValueError(
                "A result's groups cannot be pooled. Map or facet by "
                f"{listing(self.result.by)}, or compute it again without by=."
            )
        return replace(effect.take(np.concatenate(groups)), units=np.arange(len(groups)))


def stored_features(result: Dependence) -> dict[tuple[Hashable, ...], Features]:
    """The features, or pairs, that a result is about, by their names."""
    return {tuple(f.name for f in effect.features): effect.features for effect in result.effects}


def reopen(
    result: Dependence,
    statistic: Statistic,
    names: FeatureNames,
    given: Mapping[str, object],
    weights: Array | None,
    cache: Cache,
) -> StoredStudy:
    """A study of a result, with the settings of a layer in place of its own."""
    known = stored_features(result)
    for own in names:
        if own not in known:
            has = listing(name for features in known for name in features)
            raise cannot_give(f"{listing(own)}, since it is about {has}")
    free = OF_CURVES | set(statistic.defaults) if result.has_curves else OF_ANY_RESULT
    for name, value in given.items():
        if name not in free and repr(value) != repr(result.settings.get(name)):
            raise cannot_give(f"another {name}=")
    if weights is not None and not result.has_curves:
        raise cannot_give("other weights")

    # Its curves stand on its grid already, and only its own statistic fades unasked.
    dropped = {"grid"} if result.has_curves else set()
    if type(statistic) is not type(result.statistic):
        dropped.add("fade")
    kept = {name: value for name, value in result.settings.items() if name not in dropped}
    settings = Settings(kept | dict(given), statistic.defaults)
    if is_shaped(settings) and not SHAPE & statistic.takes():
        raise cannot_give(f"{statistic.name} on the scale of its centred curves or slopes")
    frame = whole = result.units
    if result.statistic.per_row:
        whole = frame.set_axis(result.index[result.rows])
        weights = result.weights if weights is None else weights
    first = {effect.model: effect for effect in result.effects}
    models = [_stored_model(effect, frame, settings, cache) for effect in first.values()]
    rows, features = np.arange(len(frame)), [known[own] for own in names]
    reference = Reference(result.reference, features[0][0].weights)
    return StoredStudy(
        settings, whole, whole, rows, frame, weights, reference, models, features, cache, result
    )


def _stored_model(
    effect: Effect, frame: pd.DataFrame, settings: Settings, cache: Cache
) -> NamedModel:
    model = StoredModel(effect, frame, ModelSettings())
    model.name, model.outputs = effect.model, list(effect.outputs)
    asked = settings["output"]
    names = [output.name for output in effect.outputs] if asked is None else as_list(asked)
    kept = model.positions_of(names)
    outputs = with_target([effect.outputs[position] for position in kept], settings["observed"])
    return NamedModel(
        effect.model,
        tuple(outputs),
        [StoredEngine(model, frame, kept, cache.log)],
        effect.spread_of,
    )
