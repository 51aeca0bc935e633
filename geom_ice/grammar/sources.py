"""Where a layer's numbers come from: a model, a stored result, or for a lone rug, just data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from plotnine import ggplot
from plotnine.mapping.evaluation import evaluate

from ..effects.dependence import Dependence, checked
from ..effects.effect import Effect, Features, Groups, Meaning, Statistic, rows_of
from ..effects.settings import DEFAULTS
from ..effects.shared import Shared
from ..effects.study import Reference, Study, read_frame, read_weights
from ..engine.feature import Feature
from ..models.frames import Array
from ..models.names import require
from .spec import Spec, named_by


class Source:
    """Mappings are evaluated on `data`, of which the positions `rows` are in use."""

    def __init__(self, data: pd.DataFrame, targets: list[Features], reference: Reference) -> None:
        self.data, self.targets, self.reference = data, targets, reference
        self.rows: Array = np.arange(len(data))
        self.labels: pd.Index = data.index
        self.meanings: list[Meaning] = []
        self.settings: Mapping[str, Any] = DEFAULTS
        self.weights: Array | None = None

    def effect(self, statistic: Statistic, model: int, target: int, groups: Groups) -> Effect:
        """A statistic of one model and one target, for groups of positions among `rows`."""
        raise NotImplementedError


class Computed(Source):
    """Predicts when asked."""

    def __init__(self, data: pd.DataFrame, study: Study) -> None:
        super().__init__(data, study.targets, study.reference)
        self.study, self.rows, self.weights = study, study.rows, study.weights
        self.labels, self.settings = data.index[study.rows], study.settings
        self.meanings = [subject.meaning for subject in study.subjects]

    def effect(self, statistic: Statistic, model: int, target: int, groups: Groups) -> Effect:
        study = self.study
        return checked(
            statistic.compute(study, study.subjects[model], self.targets[target], groups)
        )


class Stored(Source):
    """Reads a `Dependence`. Its data has a row for each curve or summary in the result."""

    def __init__(self, result: Dependence) -> None:
        targets = list(dict.fromkeys(effect.features for effect in result.effects))
        super().__init__(result.groups, targets, Reference(result.reference))
        self.result, self.settings = result, {**DEFAULTS, **result.settings}
        self.meanings = [effect.meaning for effect in result.effects[:: len(targets)]]
        self.labels, self.weights = result.index[result.rows], result.weights

    def effect(self, statistic: Statistic, model: int, target: int, groups: Groups) -> Effect:
        stored = self.result.effects[model * len(self.targets) + target]
        stored = replace(stored, left_out=stored.left_out[:0])
        if statistic.name != self.result.statistic.name and statistic.name != "PDP":
            raise ValueError(f"A stored {self.result.statistic.name} cannot give {statistic.name}.")
        if statistic.name == "ICE":
            return stored.take(np.flatnonzero(np.isin(stored.units, rows_of(groups))))
        numbers = np.arange(len(groups))
        if self.result.statistic.name == "ICE":
            weights = 1 if self.weights is None else self.weights[stored.units]
            shares = np.array([np.isin(stored.units, group) * weights for group in groups])
            means = np.tensordot(shares / shares.sum(1, keepdims=True), stored.prediction, 1)
            return replace(stored, units=numbers, columns={"prediction": means})
        if any(len(group) > 1 for group in groups):
            raise ValueError("A result's groups cannot be pooled. Compute it again without by=.")
        return replace(stored.take(np.concatenate(groups)), units=numbers)


def make_source(spec: Spec, plot: ggplot, parent: Source | None, shared: Shared) -> Source:
    """The source of a layer whose inheritance is resolved."""
    settings, names = spec.settings, spec.settings["names"]
    if spec.statistic and isinstance(settings.get("model"), Dependence):
        return shared.once(lambda: Stored(settings["model"]), "stored", settings["model"])
    given = spec.data if spec.data is not None else plot.data
    if callable(spec.data):
        given = spec.data(read_frame(plot.data, shared).copy(deep=False))
    if given is None and parent is None:
        raise ValueError(f"{spec.caller}() needs data. Pass it to ggplot() or to the layer.")
    if given is None and parent is not None:
        given = parent.data
    if spec.statistic is None:
        return _rug_source(spec, given, parent, shared)
    data, weights = read_frame(given, shared), None
    if "weight" in spec.mapping:
        mapped = {"weight": spec.mapping["weight"]}
        weights = read_weights(evaluate(mapped, data, plot.environment)["weight"])
    # Inheriting the reference keeps the grids alike, even if only one layer has weights.
    reference = parent.reference if parent else None
    if reference is None and spec.data is not None and plot.data is not None:
        whole = read_frame(plot.data, shared)
        has_features = all(name in whole or name not in data for own in names for name in own)
        reference = Reference(whole) if has_features and whole is not data else None
    asked = {k: v for k, v in settings.items() if k in DEFAULTS and k not in spec.stat.unused()}
    target = named_by(spec.mapping.get("y")) if len(names[0]) == 1 else None
    if target and target[0] in data.columns and asked.get("observed") is None:
        asked["observed"] = target[0]
    return Computed(data, Study(settings["model"], given, names, asked, weights, shared, reference))


def _rug_source(spec: Spec, given: Any, parent: Source | None, shared: Shared) -> Source:
    """A rug shows the reference data, or its own, with features of the kinds already drawn."""
    own = given if spec.data is not None else spec.settings.get("reference")
    drawn = {f.name: f for target in (parent.targets if parent else []) for f in target}
    if own is None and parent is not None:
        frame = parent.reference.frame
    else:
        frame = read_frame(given if own is None else own, shared)

    def feature(name: Any) -> Feature:
        if name in drawn and parent and frame is parent.reference.frame:
            return drawn[name]
        require(name, frame.columns, "feature")
        flag = spec.settings.get("categorical")
        flag = flag.get(name) if isinstance(flag, Mapping) else flag
        is_level = drawn[name].kind == "level" if name in drawn else bool(flag)
        return Feature(name, frame[name], frame[name], categorical=is_level)

    targets = [tuple(map(feature, names)) for names in spec.settings["names"]]
    return Source(frame, targets, Reference(frame))
