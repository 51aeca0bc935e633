"""One call, checked: which models, on which rows, about which features."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.columns import Array, floats, kind_of
from ..base.frames import UserFrame, view
from ..base.groups import Groups
from ..base.messages import as_list, hint, listing, require
from ..engine.feature import Dummies, Feature
from ..models.model import Fitted
from .cache import Cache
from .effect import Effect, Features
from .named_models import NO_MODEL, NamedModel, name_models
from .question import Question
from .rules import NAMES
from .settings import SETTINGS, Settings, for_feature
from .statistic import Statistic

Names = Hashable | Sequence[Hashable]  # what `feature` and `features` take
FeatureNames = list[tuple[Hashable, ...]]  # each is one name, or a pair


class Reference(NamedTuple):
    """The data that grids come from."""

    frame: pd.DataFrame
    weights: Array | None = None


@dataclass(eq=False)
class Study:
    """Everything that statistics need, for a function or a layer alike."""

    settings: Settings
    data: UserFrame  # as it was given
    whole: pd.DataFrame  # the same, as pandas
    rows: Array  # the positions in it of the rows in use
    frame: pd.DataFrame  # those rows, numbered from 0
    weights: Array | None  # of those rows
    reference: Reference
    models: list[NamedModel]
    feature_sets: list[Features]  # each is one feature, or a pair
    cache: Cache

    def question(
        self, model: NamedModel, features: Features, groups: Groups | None = None
    ) -> Question:
        """About some groups of rows, or else all rows as one."""
        groups = [np.arange(len(self.frame))] if groups is None else groups
        rows = self.frame, self.weights, self.reference.frame
        return Question(self.settings, *rows, self.cache, model, features, groups)

    def compute(
        self, statistic: Statistic, model: NamedModel, features: Features, groups: Groups
    ) -> Effect:
        """The one way to a statistic's numbers."""
        effect = statistic.compute(self.question(model, features, groups))
        if len(effect.left_out) and np.isnan(effect.prediction).all():
            raise ValueError(
                f"{model.name} predicts NaN for every row somewhere on the grid of "
                f"{listing(feature.name for feature in features)}. Fill missing inputs, or narrow "
                "the grid with limits=, grid= or missing=False."
            )
        return effect


def open_study(
    model: Fitted,
    data: UserFrame,
    names: FeatureNames | None,
    settings: Settings,
    weights: Array | None,
    cache: Cache,
    reference: Reference | None = None,
) -> Study:
    """Check a call against its data. `names` of None means every input."""
    whole, kind = cache.read(data)
    size, seed = settings["sample"], settings["random_state"]
    rows, frame = cache.once(lambda: _sample(whole, size, seed), "sample", whole, size, seed)
    if settings["reference"] is not None:
        reference = Reference(cache.read(settings["reference"], "reference=")[0])
    reference = reference or Reference(whole, weights)
    if settings["observed"] is not None:
        require(settings["observed"], whole.columns, "observed")
    models = [] if model is NO_MODEL else name_models(model, frame, kind, settings, cache)
    if names is None:
        names = [(name,) for name in _inputs(models, settings)]
    _check_settings_by_feature(settings, [name for own in names for name in own], frame)
    feature_sets = [
        tuple(_feature(name, models, frame, reference, settings) for name in own) for own in names
    ]
    weights = None if weights is None else weights[rows]
    models = models or [NO_MODEL]
    return Study(
        settings, data, whole, rows, frame, weights, reference, models, feature_sets, cache
    )


def feature_names(given: Names, n_features: int) -> FeatureNames:
    """Read `feature` or `features`."""
    names = as_list(given)
    if n_features == 2:
        if not NAMES.holds(given) or len(names) != 2 or names[0] == names[1]:
            raise ValueError(
                f"features= takes two different column names, not {listing(names, 3)}."
            )
        return [tuple(names)]
    if not NAMES.holds(given):
        raise ValueError("feature= takes a column name, or a list of them.")
    return [(name,) for name in dict.fromkeys(names)]


def read_weights(values: pd.Series) -> Array:
    """Row weights, refused unless they can weight a mean."""
    weights = floats(values)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(
            "Weights must be finite, not negative and not all zero. Fill or drop the other rows."
        )
    return weights


def _sample(whole: pd.DataFrame, size: int | None, seed: int | None) -> tuple[Array, pd.DataFrame]:
    if size is None or size >= len(whole):
        return np.arange(len(whole)), view(whole, whole.columns)
    rows = np.sort(np.random.default_rng(seed).choice(len(whole), size, replace=False))
    return rows, whole.iloc[rows].reset_index(drop=True)


def _inputs(models: list[NamedModel], settings: Settings) -> list[Hashable]:
    """The features that every model takes, with dummies under their feature's name."""
    adapters, dummies = [model.adapter for model in models], settings["dummies"]
    groups = dummies if isinstance(dummies, Mapping) else {}
    owner = {column: name for name, columns in groups.items() for column in columns}
    taken = [
        owner.get(name, name)
        for name in adapters[0].inputs
        if all(name in own.inputs and name not in own.ignored for own in adapters)
    ]
    return list(dict.fromkeys(taken))


def _check_settings_by_feature(
    settings: Settings, features: list[Hashable], frame: pd.DataFrame
) -> None:
    for name, setting in SETTINGS.items():
        value = settings.get(name)
        if isinstance(value, Mapping):
            # The keys of dummies= name features that need not be columns.
            for key in value if setting.by_feature and name != "dummies" else []:
                require(key, [*features, *frame.columns], f"The key of {name}=")
        elif name in ("grid", "dummies") and value is not None and len(features) > 1:
            raise ValueError(
                f"With several features, {name}= must be a dict by feature, such as "
                f"{{{features[0]!r}: [...]}}."
            )


def _feature(
    name: Hashable,
    models: list[NamedModel],
    frame: pd.DataFrame,
    reference: Reference,
    settings: Settings,
) -> Feature:
    dummies, known = for_feature(settings, "dummies", name), reference.frame
    columns = [name] if dummies is None else as_list(dummies)
    for column in columns:
        require(column, frame.columns, "feature" if dummies is None else "dummy")
        require(column, known.columns, "feature", "a column of the reference data")
        _check_taken(column, models)
    if dummies is not None:
        return Dummies(name, columns, frame, known)
    categorical = for_feature(settings, "categorical", name)
    if categorical is None:
        categorical = any(name in model.adapter.categorical for model in models)
    elif not categorical and kind_of(frame[name]) == "level":
        raise ValueError(f"{name!r} is not numeric. Convert it, or drop categorical=False.")
    return Feature(name, frame[name], known[name], reference.weights, categorical)


def _check_taken(column: Hashable, models: list[NamedModel]) -> None:
    for model in models:
        adapter = model.adapter
        if column in (adapter.settings.linked or {}):
            raise ValueError(f"{column!r} is recomputed by linked=, so it cannot be the feature.")
        taken = [name for name in adapter.needs if name not in adapter.ignored]
        if column not in taken:
            raise ValueError(
                f"{model.name} does not take {listing([column])}, so its curve would be flat. "
                f"{hint(column, taken)} For a column that the model sees only through others, use "
                "linked= or dummies=."
            )
