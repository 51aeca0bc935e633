"""One question, checked: which models, on which rows, about which features."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from ..engine.feature import Dummies, Feature, kind_of
from ..engine.grids import MAX_PAIR_POINTS, GridRule, make_grid
from ..models.frames import Array, as_frame, floats, polars_schema, view
from ..models.names import as_list, hint, listing, require
from .effect import Features
from .settings import DEFAULTS, OF_ONE_FEATURE, Settings
from .shared import Shared
from .subjects import Subject, make_subjects


@dataclass(frozen=True, eq=False)
class Reference:
    """The data that grids come from."""

    frame: pd.DataFrame
    weights: Array | None = None


def read_frame(data: Any, shared: Shared, role: str = "data") -> pd.DataFrame:
    """The user's frame as pandas, converted once."""
    return shared.once(lambda: as_frame(data, role), "frame", data)


def read_weights(values: pd.Series) -> Array:
    """Row weights, refused unless they can weight a mean."""
    weights = floats(values)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(
            "Weights must be finite, not negative and not all zero. Fill or drop the other rows."
        )
    return weights


class Study:
    """`frame` holds the rows in use, by position; `rows` says where they are in the data.

    `names` lists the features, each as a tuple of one name or a pair. None means every input.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        names: list[tuple[Hashable, ...]] | None,
        given: Mapping[str, Any],
        weights: Array | None,
        shared: Shared,
        reference: Reference | None = None,
    ) -> None:
        chosen = {name: value for name, value in given.items() if value is not None}
        self.settings = settings = cast(Settings, DEFAULTS | chosen)
        self.shared, whole = shared, read_frame(data, shared)
        size, seed = settings["sample"], given.get("random_state", DEFAULTS["random_state"])
        self.rows, self.frame = shared.once(lambda: _sample(whole, size, seed), whole, size, seed)
        self.index = whole.index
        self.weights = None if weights is None else weights[self.rows]
        if settings["reference"] is not None:
            reference = Reference(read_frame(settings["reference"], shared, "reference="))
        self.reference = reference or Reference(whole, weights)
        if settings["observed"] is not None:
            require(settings["observed"], whole.columns, "observed")
        self.subjects = make_subjects(model, self.frame, polars_schema(data), settings, shared)
        self.names = [(name,) for name in self.inputs()] if names is None else names
        self._check_settings_by_feature()
        self.targets: list[Features] = [tuple(map(self._feature, own)) for own in self.names]

    @property
    def level(self) -> float | None:
        """The confidence level, if a band was asked for."""
        return self.settings["level"] if self.settings["se"] else None

    @cached_property
    def weights_or_ones(self) -> Array:
        """Each row's weight, for code that gains nothing from knowing that there are none."""
        return np.ones(len(self.frame)) if self.weights is None else self.weights

    def inputs(self) -> list[Hashable]:
        """The features that every model takes, with dummies under their feature's name."""
        models, linked = [s.model for s in self.subjects], self.settings["linked"] or {}
        dummies = self.settings["dummies"]
        groups = dummies if isinstance(dummies, Mapping) else {}
        owner = {column: name for name, columns in groups.items() for column in columns}
        taken = [
            owner.get(name, name)
            for name in models[0].inputs
            if name not in linked
            and all(name in m.inputs and name not in m.ignored for m in models)
        ]
        return list(dict.fromkeys(taken))

    def others(self, subject: Subject, features: Features) -> list[Hashable]:
        """The inputs that stay as they are while the features move."""
        moving = {column for feature in features for column in feature.columns}
        moving |= {*(self.settings["linked"] or {}), *subject.model.ignored}
        moving.add(self.settings["observed"])  # a function is passed the target too
        return [name for name in subject.model.inputs if name not in moving]

    def setting(self, name: str, feature: Hashable) -> Any:
        """A setting that may be a dict by feature."""
        value = cast(dict[str, Any], self.settings)[name]
        return value.get(feature, DEFAULTS[name]) if isinstance(value, Mapping) else value

    def _check_settings_by_feature(self) -> None:
        features = [name for names in self.names for name in names]
        for name, value in self.settings.items():
            if isinstance(value, Mapping) and name in OF_ONE_FEATURE | {"center"}:
                for key in value if name != "dummies" else []:
                    require(key, [*features, *self.frame.columns], f"The key of {name}=")
            elif name in ("grid", "dummies") and value is not None and len(features) > 1:
                raise ValueError(
                    f"With several features, {name}= must be a dict by feature, such as "
                    f"{{{features[0]!r}: [...]}}."
                )

    def _feature(self, name: Hashable) -> Feature:
        dummies, frame, known = self.setting("dummies", name), self.frame, self.reference.frame
        for column in [name] if dummies is None else dummies:
            require(column, frame.columns, "feature" if dummies is None else "dummy")
            require(column, known.columns, "feature", "a column of the reference data")
            self._check_taken(column)
        if dummies is not None:
            return Dummies(name, list(dummies), frame, known)
        categorical = self.setting("categorical", name)
        if categorical is None:
            categorical = any(name in subject.model.categorical for subject in self.subjects)
        elif not categorical and kind_of(frame[name]) == "level":
            raise ValueError(f"{name!r} is not numeric. Convert it, or drop categorical=False.")
        return Feature(name, frame[name], known[name], self.reference.weights, categorical)

    def _check_taken(self, column: Hashable) -> None:
        linked = self.settings["linked"] or {}
        if column in linked:
            raise ValueError(f"{column!r} is recomputed by linked=, so it cannot be the feature.")
        for subject in self.subjects:
            taken = [name for name in subject.model.needs if name not in subject.model.ignored]
            if column not in taken and not self._feeds_linked(column):
                raise ValueError(
                    f"{subject.meaning.model} does not take {listing([column])}, so its curve "
                    f"would be flat. {hint(column, taken)} For a column that the model sees "
                    "only through others, use linked= or dummies=."
                )

    def _feeds_linked(self, column: Hashable) -> bool:
        """Whether a linked function reads the column, which shows when it is taken away."""
        without = self.frame.head(2).drop(columns=[column])
        try:
            for function in (self.settings["linked"] or {}).values():
                function(without)
        except Exception:
            return True
        return False

    def rule(self, feature: Feature, paired: bool = False) -> GridRule:
        """The grid settings of one feature."""
        own = {name: self.setting(name, feature.name) for name in GridRule.__annotations__}
        own["n_grid"] = own["n_grid"] or (30 if paired else 50)
        return GridRule(**own)

    def grids(self, subject: Subject, features: Features) -> tuple[pd.Series, ...]:
        """A grid for each of the features."""

        def splits(feature: Feature, low: float, high: float) -> Array:
            return np.concatenate([e.splits(feature, low, high) for e in subject.engines])

        axes = tuple(make_grid(f, self.rule(f, len(features) > 1), splits) for f in features)
        check_pair_size(axes)
        return axes


def check_pair_size(axes: tuple[pd.Series, ...]) -> None:
    """Refuse a pair of grids past the limit."""
    if (size := np.prod([len(axis) for axis in axes])) > MAX_PAIR_POINTS:
        raise ValueError(
            f"The pair's grid would have {size:,} points; the limit is {MAX_PAIR_POINTS:,}. "
            "Use a smaller n_grid, n_bins or grid."
        )


def feature_names(given: Any, n_features: int) -> list[tuple[Hashable, ...]]:
    """Read `feature` or `features` as `Study` takes them."""
    names = as_list(given)
    if n_features == 2:
        if len(names) != 2 or names[0] == names[1]:
            raise ValueError(f"features= takes two different column names, not {given!r}.")
        return [tuple(names)]
    if not names or isinstance(given, pd.Series):
        raise ValueError("feature= takes a column name, or a list of them.")
    return [(name,) for name in dict.fromkeys(names)]


def _sample(whole: pd.DataFrame, size: int | None, seed: Any) -> tuple[Array, pd.DataFrame]:
    if size is None or size >= len(whole):
        return np.arange(len(whole)), view(whole, whole.columns)
    rows = np.sort(np.random.default_rng(seed).choice(len(whole), size, replace=False))
    return rows, whole.iloc[rows].reset_index(drop=True)
