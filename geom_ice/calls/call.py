"""One call, checked: which models, on which rows, about which features."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from geom_ice._utils.columns import is_fraction
from geom_ice._utils.frames import UserFrame, spread_rows
from geom_ice._utils.messages import as_list, require
from geom_ice.calls.cache import Cache
from geom_ice.calls.features import (
    FeatureNames,
    check_movable,
    check_settings_by_feature,
    every_input,
    make_feature,
    with_found_dummies,
)
from geom_ice.calls.models import ModelReader, source_without_model
from geom_ice.calls.rows import Reference, Rows, name_vectors, prepare_rows
from geom_ice.calls.sources import ModelSource, Source
from geom_ice.engine.batches import cross
from geom_ice.features.bins import BinRule, has_few_whole_values
from geom_ice.features.feature import Feature
from geom_ice.features.grids import Features, GridRule, points_of
from geom_ice.models.function import UnseenLabels
from geom_ice.models.model import Fitted
from geom_ice.models.outputs import Output
from geom_ice.settings.keywords import GRID
from geom_ice.settings.rules import as_duration, is_number
from geom_ice.settings.values import Settings

# By the number of features: one, or a pair.
DEFAULT_N_GRID = {1: 50, 2: 30}
DEFAULT_N_BINS = {1: 20, 2: 10}
CELLS_TO_FIND_CLASSES = 500_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """What a function or a layer was asked, before it is checked against the data.

    Attributes
    ----------
    model
        As the user gave it. It is not read unless `needs_model`.
    names
        The features. None stands for every input.
    reference
        The reference data, unless the settings name other. By default `data`.
    moves_feature
        If false, nothing is moved, so a feature may be any column.
    """

    model: Fitted
    data: UserFrame
    names: FeatureNames | None
    settings: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)  # of a statistic's own settings
    reference: Reference | None = None
    needs_model: bool = True
    moves_feature: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class Call:
    """Everything that a statistic needs, for a function or a layer alike."""

    settings: Settings
    rows: Rows
    reference: Reference
    sources: Sequence[Source]
    feature_sets: Sequence[Features]
    picks_rows: bool = False  # whether the rows are a layer's own, chosen from those of the plot
    cache: Cache = field(default_factory=Cache, init=False)  # of its grids and bins

    @property
    def features(self) -> list[Feature]:
        """Every feature, whether alone or in a pair."""
        return [feature for features in self.feature_sets for feature in features]

    @property
    def models(self) -> list[ModelSource]:
        """The sources that can make new predictions."""
        return [source for source in self.sources if isinstance(source, ModelSource)]

    @property
    def outputs(self) -> list[Output]:
        """The outputs of every source."""
        return [output for source in self.sources for output in source.outputs]

    def grid_rule(self, feature: Feature) -> GridRule:
        """Gather the grid settings of one feature."""
        rule = {name: self.settings.for_feature(name, feature.name) for name in GRID}
        if rule["n_grid"] is None:
            rule["n_grid"] = DEFAULT_N_GRID[len(self.feature_sets[0])]
        if rule["step"] is not None and not is_number(rule["step"]):
            rule["step"] = as_duration(rule["step"])
        return GridRule(**rule, max_levels=self.max_levels(feature))

    def bin_rule(self, feature: Feature) -> BinRule:
        """Gather the bin settings of one feature."""
        n_bins = self.settings.for_feature("n_bins", feature.name)
        n_features = len(self.feature_sets[0])
        default = DEFAULT_N_BINS[n_features]
        if n_features == 1 and n_bins is None and has_few_whole_values(feature):
            default = max(default, len(feature.distribution[0]))
        return BinRule(self.grid_rule(feature), n_bins, default)

    def predicts_missing(self, feature: Feature) -> bool:
        """Whether some rows lack a feature, the models predict them, and `missing=` is not set."""
        if not feature.column.hasnans:
            return False
        is_unset = self.settings.for_feature("missing", feature.name) is None
        return is_unset and all(source.predicts_missing(feature) for source in self.models)

    def has_levels(self, feature: Feature) -> bool:
        """Whether a feature is drawn as levels are. A 0/1 number is, unless it is given a grid."""
        if feature.kind != "number":
            return feature.kind == "level"
        values, rule = feature.distribution[0], self.grid_rule(feature)
        if len(values) != 2 or values[1] - values[0] != 1 or rule.missing:
            return False
        is_spaced = rule.step or rule.spacing or rule.limits is not None
        has_grid = is_spaced or not set(as_list(rule.grid)) <= {None, *values}
        return not has_grid and len(self.feature_sets[0]) == 1

    def max_levels(self, feature: Feature) -> int | None:
        """Return how many levels a layer draws, if it draws only the commonest."""
        limit = (self.settings.get("max_levels") or {}).get(feature.name)
        is_listed = self.settings.for_feature("grid", feature.name) is not None
        if feature.kind != "level" or is_listed or limit is None:
            return None
        return limit if len(feature.all_levels) > limit else None


def open_call(request: Request, cache: Cache) -> Call:
    """Check a request against its data, and prepare its rows, models and features."""
    named, vectors = name_vectors(request.settings, cache.read(request.data)[0], cache)
    settings = Settings(named, request.defaults)
    rows, reference = prepare_rows(request.data, vectors, settings, request.reference, cache)
    for name in (settings["observed"], settings.get("event"), settings.get("entry")):
        if name is not None:
            require(name, rows.full.columns, "observed")
    reader = ModelReader(rows, reference, settings, cache)
    models = reader.read(request.model) if request.needs_model else []
    check_movable(list(rows.set_inputs), models)

    settings = with_found_dummies(settings, request.names, models, [rows.frame, reference.frame])
    names = request.names or every_input(models, rows.frame, settings)
    check_settings_by_feature(settings, [name for pair in names for name in pair], rows.frame)
    call = Call(
        settings=settings,
        rows=rows,
        reference=reference,
        sources=models or [source_without_model(rows, settings)],
        feature_sets=[
            tuple(make_feature(name, models, rows, reference, settings, cache) for name in pair)
            for pair in names
        ],
    )
    _refuse_fractions_of_levels(call)
    if not request.moves_feature:
        return call
    moved = [column for feature in call.features for column in feature.columns]
    check_movable(moved, models)
    for column in rows.set_inputs.keys() & moved:
        raise ValueError(f"{column!r} is set by at=, so it cannot be the feature. Use grid=.")
    while classes := _new_classes_on_grid(call):
        reader = replace(reader, extra_classes=reader.extra_classes + classes)
        call = replace(call, sources=reader.read(request.model))
    return call


def _refuse_fractions_of_levels(call: Call) -> None:
    """Refuse to set an input that a model takes as levels to a fraction between them."""
    requested = [("at", name, values) for name, values in call.rows.set_inputs.items()]
    for feature, role in product(call.features, ("grid", "step", "center")):
        requested.append(
            (role, feature.name, as_list(call.settings.for_feature(role, feature.name)))
        )
    for source, (role, name, values) in product(call.models, requested):
        if name not in source.model.categorical:
            continue
        for value in filter(is_fraction, values):
            if value not in set(call.reference.frame.get(name, ())):
                raise ValueError(
                    f"{role}= has {value:g}, but {source.name} takes {name!r} as levels. Choose "
                    "values that are in the data."
                )


def _new_classes_on_grid(call: Call) -> tuple[Hashable, ...]:
    """Find classes that a function gives as features move, but not for the rows as they are."""
    for source, features in product(call.models, call.feature_sets):
        if not source.model.may_have_more_classes:
            continue
        rules = [call.grid_rule(feature) for feature in features]
        pairs = list(zip(features, rules, strict=True))
        if any(rule.grid is None and not feature.varies for feature, rule in pairs):
            continue
        points = points_of(features, tuple(source.grid(*pair) for pair in pairs))
        rows = spread_rows(source.fits[0].engine.rows, CELLS_TO_FIND_CLASSES // len(points))
        try:
            source.model.predict_outputs(cross(rows, points))
        except UnseenLabels as unseen:
            return tuple(unseen.labels)
        except Exception:  # the statistic may not need these cells, and explains more if it does
            continue
    return ()
