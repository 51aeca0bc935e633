"""A layer as planned for one build: its source, its geom, and the series that it draws."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ..effects.effect import Statistic
from ..effects.wording import summary_name
from .sources import Source
from .spec import Spec, find_class

KEYS = ("feature", "model", "output", "statistic")


@dataclass(frozen=True, eq=False)
class Series:
    """One model's one output for one target, and the `keys` that tell it from the others."""

    model: int
    output: int
    target: int
    column: str  # of the effect
    keys: dict[str, Any]


@dataclass(eq=False)
class Part:
    """A layer has two parts when its features need two geoms."""

    spec: Spec
    source: Source
    geom: Any
    series: list[Series]
    automatic: dict[str, str] = field(default_factory=dict)  # aesthetic: the key it shows

    @property
    def statistic(self) -> Statistic | None:
        """What is computed, which a geom may refine."""
        refine = getattr(self.geom, "refined", None)
        return refine(self.spec.statistic, self.spec.style) if refine else self.spec.statistic

    @property
    def per_row(self) -> bool:
        """Whether the effect has a curve for each row, rather than one for each group."""
        return self.statistic is not None and self.statistic.name == "ICE"

    @property
    def draws_each_row(self) -> bool:
        """Whether rows keep their own aesthetics and are limited by `max_curves`."""
        return self.per_row and not getattr(self.geom, "POOLS_ROWS", False)

    @property
    def is_pair(self) -> bool:
        """Whether both axes show features."""
        return len(self.source.targets[0]) == 2

    def values(self, key: str) -> list[Any]:
        """The values that a key takes here."""
        return list(dict.fromkeys(s.keys[key] for s in self.series if key in s.keys))


def make_parts(spec: Spec, source: Source, model_names: list[str], overlaid: bool) -> list[Part]:
    """Split a layer's series by the geom that suits their feature."""
    by_geom: dict[Any, list[Series]] = {}
    for series in _series(spec, source, model_names):
        is_level = source.targets[series.target][0].kind == "level"
        geom = spec.geom or find_class("geom", spec.stat.geom_name(is_level, overlaid))
        by_geom.setdefault(geom, []).append(series)
    return [Part(spec, source, geom, series) for geom, series in by_geom.items()]


def feature_keys(source: Source) -> list[Any]:
    """The value of the key `feature` for each target."""
    return [
        target[0].name if len(target) == 1 else f"{target[0].name} and {target[1].name}"
        for target in source.targets
    ]


def _series(spec: Spec, source: Source, model_names: list[str]) -> list[Series]:
    features = feature_keys(source)
    if spec.statistic is None:
        return [Series(0, 0, i, "", {"feature": name}) for i, name in enumerate(features)]
    return [
        Series(
            model,
            position,
            target,
            column,
            {"feature": feature, "model": model_names[model], "output": output.name} | label,
        )
        for model, meaning in enumerate(source.meanings)
        for (position, output), (target, feature), (column, label) in product(
            enumerate(meaning.outputs), enumerate(features), _columns(spec.statistic, source)
        )
    ]


def _columns(statistic: Statistic, source: Source) -> list[tuple[str, dict[str, str]]]:
    """The columns of the effect that are drawn, each with its name in a legend."""
    summary = source.settings["summary"]
    if statistic.name == "ICE":
        return [("prediction", {})]
    if statistic.name == "M-plot":
        observed = [("observed", {"statistic": "observed"})]
        return observed * (source.settings["observed"] is not None) + [
            ("prediction", {"statistic": "predicted"})
        ]
    name = statistic.name if summary == "mean" else summary_name(summary)
    return [("prediction", {"statistic": name})]
