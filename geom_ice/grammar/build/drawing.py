"""What one build draws for a layer: its study, its geom and its series."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, NamedTuple

import pandas as pd
from plotnine import ggplot

from geom_ice._utils.messages import as_list
from geom_ice.calls.call import Study
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.effect import VALUES, Features
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.features.feature import Feature
from geom_ice.grammar.build.expressions import at_stage, mentions, named_by
from geom_ice.grammar.build.spec import LayerSpec, default_geom
from geom_ice.grammar.plotnine_compat import AXES, Axis, DiscreteScale, PlotnineGeom
from geom_ice.grammar.render.context import LayerContext
from geom_ice.grammar.traits import traits_of
from geom_ice.models.outputs import legend_title

LEVEL = "geom_ice level"  # the feature's value, as a category
# How often a layer with models draws the observed mean.
TargetShown = Literal["none", "once", "each"]
MOST_KEYS = 7
KEYS = ("feature", "model", "output", "statistic")


class Series(NamedTuple):
    """One column of one output of one effect, and the `keys` that tell it from the others."""

    model: NamedModel
    features: Features
    variables: tuple[str, ...]  # what the features' values are called in the long frame
    axes: tuple[Axis, ...]  # on which it has a position
    output: int
    column: str
    keys: dict[str, Hashable]


@dataclass(eq=False)
class Drawing:
    """A layer has two drawings when its features need two geoms."""

    plot: ggplot
    spec: LayerSpec
    study: Study
    geom: type[PlotnineGeom]
    series: list[Series]
    automatic: dict[str, str] = field(default_factory=dict)  # aesthetic: the key it shows
    # Filled in as the build goes on.
    rows: list[pd.DataFrame] = field(default_factory=list)  # for each series, its rows' aesthetics
    frames: list[pd.DataFrame] = field(default_factory=list)  # the statistic, for each feature
    n_left_out: int = 0
    marks: pd.DataFrame = field(default_factory=pd.DataFrame)  # those as one frame, on the scales
    context: LayerContext = field(default_factory=LayerContext)
    share_of_room: tuple[float, float] = (0, 1)  # its part of each level's room
    slots: dict[Axis, dict[int, tuple[float, float]]] = field(default_factory=dict)  # of "missing"

    def __post_init__(self) -> None:
        self.traits = traits_of(self.geom)
        self.statistic = self.traits.choose_statistic(self.spec.statistic, self.spec.style)
        self.is_pair = len(self.spec.names[0]) == 2
        is_filled = self.statistic.n_features == 2 and "fill" in self.geom.DEFAULT_AES
        self.is_surface = is_filled and self.position("y") != "prediction"
        # Then rows keep their own aesthetics, and `max_curves` limits them.
        self.draws_each_row = self.statistic.per_row and not self.traits.POOLS_ROWS
        self.no_effect_at = self.statistic.no_effect_at(self.study.settings)
        scales = {output.quantity.scale for model in self.study.models for output in model.outputs}
        if self.no_effect_at is None and "difference" in scales:
            self.no_effect_at = 0
        self.by_level = self._mapped_to_the_feature()
        self.along_outputs = outputs_on_x(self.spec, self.study)
        self.names_values = self.along_outputs is not None and self._has_few_curves()

    def _has_few_curves(self) -> bool:
        """Whether the feature's values can each have a key in the legend."""
        (feature,), *_ = self.study.feature_sets
        grid = self.study.settings.for_feature("grid", feature.name)
        is_few = feature.has_few_values if grid is None else len(as_list(grid)) <= MOST_KEYS
        scale = self.plot.scales.get_scales("color")
        return feature.kind == "level" or (is_few and isinstance(scale, DiscreteScale | None))

    def _mapped_to_the_feature(self) -> list[str]:
        """In a summary of one categorical feature, a mapping of it shows the level that is set."""
        (feature, *second), *others = self.study.feature_sets
        if (
            second
            or others
            or feature.kind != "level"
            or self.draws_each_row
            or self.statistic.is_marginal
        ):
            return []
        named = {
            name: named_by(own) for name, own in self.mapped("start").items() if name not in AXES
        }
        return [name for name, own in named.items() if own and own[0] == feature.name]

    def __deepcopy__(self, memo: object) -> None:
        """Copies of a plot start without it."""

    def values(self, key: str) -> list[Hashable]:
        """The values that a key takes here."""
        return list(dict.fromkeys(own.keys[key] for own in self.series if key in own.keys))

    def mapped(self, when: Literal["start", "after_stat", "after_scale"]) -> dict[str, Any]:
        """The expressions of one stage, less the aesthetics that were given a fixed value."""
        expressions = at_stage(self.spec.mapping, when)
        return {
            name: own
            for name, own in expressions.items()
            if name not in self.spec.style or name == "group"
        }

    def reads(self, variable: str) -> bool:
        """Whether the mapping uses a computed variable."""
        stages = *self.mapped("after_stat").values(), *self.mapped("after_scale").values()
        return any(mentions(expression, variable) for expression in stages)

    def position(self, axis: Axis) -> Any:
        """The expression of computed variables that an axis shows."""
        return position_of(self.spec, axis)

    def feature_on(self, axis: Axis, features: Features) -> Feature | None:
        """Which of a set of features an axis shows as it is, if any."""
        by_variable = dict(zip(VALUES, features, strict=False))
        expression = self.position(axis)
        return by_variable.get(expression) if isinstance(expression, str) else None


def make_drawings(
    plot: ggplot,
    spec: LayerSpec,
    study: Study,
    model_names: list[str],
    is_alone: bool,
    target: TargetShown,
) -> list[Drawing]:
    """Split a layer's series by the geom that suits their feature."""
    # A few picked rows have no distribution to show, so each keeps its line across levels.
    is_few = spec.statistic.per_row and study.picks_rows and len(study.frame) <= FEW_ROWS
    by_geom: dict[type[PlotnineGeom], list[Series]] = {}
    for series in _series(spec, study, model_names, target):
        is_level = (outputs_on_x(spec, study) or series.features[0].kind) == "level"
        geom = spec.geom or default_geom(spec.statistic, is_level and not is_few, is_alone)
        by_geom.setdefault(geom, []).append(series)
    return [Drawing(plot, spec, study, geom, series) for geom, series in by_geom.items()]


def position_of(spec: LayerSpec, axis: Axis) -> Any:
    """The expression of computed variables that an axis shows."""
    default = "value" if axis == "x" else "value2" if len(spec.names[0]) == 2 else "prediction"
    return at_stage(spec.mapping, "after_stat").get(axis, default)


def outputs_on_x(spec: LayerSpec, study: Study) -> Literal["number", "level"] | None:
    """What the outputs are if x shows them in the feature's place, as times of survival curves."""
    shown = position_of(spec, "x")
    if not mentions(shown, "output") or mentions(shown, "value") or len(spec.names[0]) == 2:
        return None
    outputs = [output for model in study.models for output in model.outputs]
    return "number" if legend_title(outputs) in ("time", "quantile") else "level"


def feature_key(features: Features) -> Hashable:
    """The value of the key `feature`."""
    return features[0].name if len(features) == 1 else " and ".join(str(f.name) for f in features)


def _series(
    spec: LayerSpec, study: Study, model_names: list[str], target: TargetShown
) -> Iterator[Series]:
    statistic = spec.statistic
    columns = statistic.series(study.settings).items()
    for model, name in zip(study.models, model_names, strict=True):
        combinations = product(enumerate(model.outputs), study.feature_sets, columns)
        for (position, output), features, (column, label) in combinations:
            keys = {"feature": feature_key(features)}
            if statistic.needs_model:
                keys["model"] = name
            if statistic.needs_model or len(model.outputs) > 1:
                keys["output"] = output.name
            if statistic.needs_model and column == statistic.target_column(study.settings):
                if target == "none" or (target == "once" and model is not study.models[0]):
                    continue
                if target == "once" and len(study.models) > 1:
                    keys["model"] = label
            if label is not None:
                keys["statistic"] = label
            if not statistic.is_marginal:
                yield Series(model, features, VALUES[: len(features)], AXES, position, column, keys)
                continue
            for axis, (variable, feature) in product(AXES, zip(VALUES, features, strict=False)):
                names = variable, variable.replace("value", "quantile")
                if any(mentions(position_of(spec, axis), name) for name in names):
                    yield Series(model, (feature,), (variable,), (axis,), position, column, keys)
