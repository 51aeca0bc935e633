"""What one build draws for a layer: its study, its geom and its series."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, NamedTuple

import pandas as pd
from plotnine import ggplot

from ..effects.effect import VALUES, Features
from ..effects.named_models import NamedModel
from ..effects.statistic import Statistic
from ..effects.study import Study
from ..engine.feature import Feature
from .expressions import at_stage
from .flags import flags_of
from .internals import AXES, Axis, Geom
from .spec import LayerSpec, default_geom

KEYS = ("feature", "model", "output", "statistic")


class Series(NamedTuple):
    """One column of one output of one effect, and the `keys` that tell it from the others."""

    model: NamedModel
    features: Features
    axes: tuple[Axis, ...]  # where the features lie
    output: int
    column: str
    keys: dict[str, Hashable]


@dataclass(eq=False)
class Drawing:
    """A layer has two drawings when its features need two geoms."""

    plot: ggplot
    spec: LayerSpec
    study: Study
    geom: type[Geom]
    series: list[Series]
    automatic: dict[str, str] = field(default_factory=dict)  # aesthetic: the key it shows
    # Filled in as the build goes on.
    rows: list[pd.DataFrame] = field(default_factory=list)  # for each series, its rows' aesthetics
    frames: list[pd.DataFrame] = field(default_factory=list)  # the statistic, for each feature
    n_left_out: int = 0
    marks: pd.DataFrame = field(default_factory=pd.DataFrame)  # those as one frame, on the scales

    def __post_init__(self) -> None:
        self.flags = flags_of(self.geom)
        self.statistic = self.flags.refine(self.spec.statistic, self.spec.style)
        self.is_pair = len(self.spec.names[0]) == 2
        # Then rows keep their own aesthetics, and `max_curves` limits them.
        self.draws_each_row = self.statistic.per_row and not self.flags.POOLS_ROWS
        scales = {output.quantity.scale for model in self.study.models for output in model.outputs}
        self.is_signed = "difference" in scales or self.statistic.is_signed(self.study.settings)

    def __deepcopy__(self, memo: object) -> None:
        """Copies of a plot start without it."""

    def values(self, key: str) -> list[Hashable]:
        """The values that a key takes here."""
        return list(dict.fromkeys(own.keys[key] for own in self.series if key in own.keys))

    def mapped(self, when: Literal["start", "after_stat", "after_scale"]) -> dict[str, Any]:
        """The expressions of one stage, less the aesthetics that were given a fixed value."""
        expressions = at_stage(self.spec.mapping, when)
        return {name: own for name, own in expressions.items() if name not in self.spec.style}

    def position(self, axis: Axis) -> Any:
        """The expression of computed variables that an axis shows."""
        default = "value" if axis == "x" else "value2" if self.is_pair else "prediction"
        return self.mapped("after_stat").get(axis, default)

    def feature_on(self, axis: Axis, features: Features) -> Feature | None:
        """Which of a set of features an axis shows as it is, if any."""
        by_variable = dict(zip(VALUES, features, strict=False))
        expression = self.position(axis)
        return by_variable.get(expression) if isinstance(expression, str) else None


def make_drawings(
    plot: ggplot, spec: LayerSpec, study: Study, model_names: list[str], overlaid: bool
) -> list[Drawing]:
    """Split a layer's series by the geom that suits their feature."""
    by_geom: dict[type[Geom], list[Series]] = {}
    for series in _series(spec.statistic, study, model_names):
        is_level = series.features[0].kind == "level"
        geom = spec.geom or default_geom(spec.statistic, is_level, overlaid)
        by_geom.setdefault(geom, []).append(series)
    return [Drawing(plot, spec, study, geom, series) for geom, series in by_geom.items()]


def feature_key(features: Features) -> Hashable:
    """The value of the key `feature`."""
    return features[0].name if len(features) == 1 else " and ".join(str(f.name) for f in features)


def _series(statistic: Statistic, study: Study, model_names: list[str]) -> Iterator[Series]:
    columns = statistic.series(study.settings).items()
    for model, name in zip(study.models, model_names, strict=True):
        combinations = product(enumerate(model.outputs), study.feature_sets, columns)
        for (position, output), features, (column, label) in combinations:
            keys = {"feature": feature_key(features)}
            if statistic.needs_model:
                keys |= {"model": name, "output": output.name}
            if label is not None:
                keys["statistic"] = label
            if not statistic.is_marginal:
                yield Series(model, features, AXES[: len(features)], position, column, keys)
                continue
            for axis, feature in zip(AXES, features, strict=False):
                yield Series(model, (feature,), (axis,), position, column, keys)
