"""What one build draws for a layer, and the keys that tell a plot's series apart.

The keys are the feature, the model, the output and the statistic. They map like columns.
"""

from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd
from plotnine import ggplot

from geom_ice._utils.messages import as_list
from geom_ice.calls.call import Call
from geom_ice.calls.checks import check_labels
from geom_ice.calls.sources import Source
from geom_ice.effects.base.effect import VALUES
from geom_ice.effects.base.statistic import Statistic
from geom_ice.features.feature import Feature
from geom_ice.features.grids import Features
from geom_ice.grammar.pipeline.spec import (
    LayerSpec,
    Stage,
    any_mentions,
    at_stage,
    mapped_column,
    mentions,
)
from geom_ice.grammar.plotnine_compat import AXES, Axis, DiscreteScale, PlotnineGeom
from geom_ice.grammar.traits import LayerContext, traits_of
from geom_ice.models.outputs import legend_title

KEYS = ("feature", "model", "output", "statistic")
MAX_VALUES_IN_LEGEND = 7


class Series(NamedTuple):
    """One column of one output of one effect, and the `keys` that tell it from the others."""

    source: Source
    features: Features
    output: int
    column: str
    keys: dict[str, Hashable]
    variables: tuple[str, ...] = VALUES  # what the long frame calls the features' values
    axes: tuple[Axis, ...] = AXES  # on which it has a position


@dataclass(frozen=True, eq=False)
class Drawing:
    """One layer of plotnine's. A layer as written has two, if its features need two geoms."""

    plot: ggplot
    spec: LayerSpec
    call: Call
    geom: type[PlotnineGeom]
    series: Sequence[Series]
    line: Call | None = None  # of the layer that its partial residuals lie around
    automatic: Mapping[str, str] = field(default_factory=dict)  # by aesthetic, the key it shows
    context: LayerContext = field(default_factory=LayerContext)

    @cached_property
    def statistic(self) -> Statistic:
        """The statistic that is computed, which for some geoms is not that of the stat."""
        return traits_of(self.geom).choose_statistic(self.spec.statistic, self.spec.style)

    @property
    def is_about_rows(self) -> bool:
        """Whether it shows individual rows or how they are distributed, and not a summary."""
        return self.spec.statistic.shape.UNIT == "row"

    @property
    def draws_each_row(self) -> bool:
        """Whether each row has a mark, with aesthetics of its own."""
        return self.statistic.shape.UNIT == "row" and not traits_of(self.geom).POOLS_ROWS

    @property
    def is_surface(self) -> bool:
        """Whether it shows a pair's predictions by its fill."""
        is_filled = self.statistic.n_features == 2 and "fill" in self.geom.DEFAULT_AES
        return is_filled and self.spec.position("y") != "prediction"

    @property
    def target_column(self) -> str | None:
        return self.statistic.target_column(self.call.settings)

    @property
    def no_effect_at(self) -> float | None:
        value = self.statistic.no_effect_at(self.call.settings)
        is_difference = any(output.quantity.scale == "difference" for output in self.call.outputs)
        return 0 if value is None and is_difference else value

    @cached_property
    def level_aesthetics(self) -> list[str]:
        """The aesthetics mapped to a summary's one categorical feature, which show its level."""
        feature, *others = self.call.features
        if others or feature.kind != "level" or self.draws_each_row:
            return []
        columns = {name: mapped_column(value) for name, value in self.mapped("start").items()}
        return [
            name
            for name, column in columns.items()
            if name not in AXES and column and column.name == feature.name
        ]

    @cached_property
    def outputs_on_x(self) -> Literal["number", "level"] | None:
        return outputs_on_x(self.spec, self.call)

    @cached_property
    def lists_values(self) -> bool:
        """Whether the feature is on no axis, and each of its values has a key in the legend."""
        if self.outputs_on_x is None:
            return False
        feature = self.call.features[0]
        grid = self.call.settings.for_feature("grid", feature.name)
        are_few = (
            feature.has_few_values if grid is None else len(as_list(grid)) <= MAX_VALUES_IN_LEGEND
        )
        can_be_discrete = isinstance(self.plot.scales.get_scales("color"), DiscreteScale | None)
        return feature.kind == "level" or (are_few and can_be_discrete)

    def key_values(self, key: str) -> list[Hashable]:
        values = (series.keys[key] for series in self.series if key in series.keys)
        return list(dict.fromkeys(values))

    def mapped(self, when: Stage) -> dict[str, Any]:
        """Return the expressions of one stage, less the aesthetics that have a fixed value."""
        fixed = self.spec.style.keys() - {"group"}
        expressions = at_stage(self.spec.mapping, when)
        return {name: value for name, value in expressions.items() if name not in fixed}

    def reads(self, variable: str) -> bool:
        """Whether the mapping uses a computed variable."""
        late = [*self.mapped("after_stat").values(), *self.mapped("after_scale").values()]
        return any_mentions(late, variable)

    def feature_on(self, axis: Axis, series: Series) -> Feature | None:
        """Return the feature of a series that an axis shows as it is, if any."""
        by_variable = dict(zip(series.variables, series.features, strict=False))
        return by_variable.get(str(self.spec.position(axis))) if axis in series.axes else None


def outputs_on_x(spec: LayerSpec, call: Call) -> Literal["number", "level"] | None:
    """Return the kind of the outputs, if x shows them in place of the feature, as with times."""
    expression = spec.position("x")
    if spec.is_pair or not mentions(expression, "output") or mentions(expression, "value"):
        return None
    return "number" if legend_title(call.outputs) in ("time", "quantile") else "level"


def shows_observed(spec: LayerSpec) -> bool:
    """Whether y is computed from an M-plot's observed mean, as an actual-to-expected ratio is."""
    return mentions(spec.position("y"), "observed")


def feature_key(features: Features) -> Hashable:
    return features[0].name if len(features) == 1 else " and ".join(str(f.name) for f in features)


def key_column(key: str, data_columns: Container[Hashable]) -> str:
    """Return the name that a key goes by in a mapping. A real column of the same name wins."""
    return f"{key} " if key in data_columns else key


@dataclass(frozen=True)
class Keys:
    """The keys of one plot, and the text that stands for their values and for other names."""

    levels: Mapping[str, list[Hashable]]  # by key, its values
    columns: Mapping[str, str]  # by key, its name in a mapping
    labels: Mapping[Hashable, str]  # the user's
    feature_texts: Mapping[Hashable, str]  # each label, with a note if some levels are not drawn
    set_inputs: Mapping[Hashable, list[object]]  # the columns that `at=` sets, and their values

    @classmethod
    def of(cls, drawings: Sequence[Drawing]) -> "Keys":
        calls = [drawing.call for drawing in drawings]
        values = {key: [v for drawing in drawings for v in drawing.key_values(key)] for key in KEYS}
        # Drawings split a layer's features by type, but panels keep the order they were named in.
        values["feature"] = [feature_key(pair) for call in calls for pair in call.feature_sets]
        values["statistic"].sort(key=lambda name: name != "observed")  # so its color is constant
        data_columns = {name for call in calls for name in call.rows.full.columns}
        labels = {k: v for call in calls for k, v in (call.settings["labels"] or {}).items()}
        check_labels(labels, calls)
        feature_texts = dict(labels)
        for call in calls:
            for feature in call.features:
                if limit := call.max_levels(feature):
                    note = f"({limit} of {len(feature.all_levels):,} levels)"
                    feature_texts[feature.name] = f"{labels.get(feature.name, feature.name)} {note}"
        return cls(
            levels={key: list(dict.fromkeys(values[key])) for key in KEYS},
            columns={key: key_column(key, data_columns) for key in KEYS},
            labels=labels,
            feature_texts=feature_texts,
            set_inputs={k: v for call in calls for k, v in call.rows.set_inputs.items()},
        )

    def text(self, key: str, value: Hashable) -> str:
        """Return what titles, strips and legends call a value of a key."""
        return (self.feature_texts if key == "feature" else self.labels).get(value, str(value))

    def column(self, key: str, value: Hashable, length: int) -> pd.Categorical:
        """Return a value of a key as a column, with all of the key's values as its categories."""
        categories = pd.Index(self.levels[key], dtype=object, tupleize_cols=False)
        return pd.Categorical.from_codes([self.levels[key].index(value)], categories).repeat(length)

    def mapped_to(self, drawing: Drawing, key: str) -> list[str]:
        """Return the aesthetics that the user mapped a key to."""
        early, late = drawing.mapped("start").items(), drawing.mapped("after_stat").items()
        return [
            *(name for name, expression in early if mentions(expression, self.columns[key])),
            *(name for name, expression in late if mentions(expression, key)),
        ]
