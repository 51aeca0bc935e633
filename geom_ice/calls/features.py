"""Finds the features of a call in its data, and checks them against its models and settings."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, holds_containers, kind_of
from geom_ice._utils.messages import as_list, hint, join_distinct, listing, require
from geom_ice.calls.cache import Cache
from geom_ice.calls.rows import Reference, Rows
from geom_ice.calls.sources import ModelSource
from geom_ice.features.feature import Feature
from geom_ice.settings.keywords import SETTINGS, Names
from geom_ice.settings.rules import NAMES
from geom_ice.settings.values import Settings

FeatureNames = list[tuple[Hashable, ...]]  # each is one name, or a pair


def feature_names(given: Names, n_features: int = 1) -> FeatureNames:
    """Read the argument `feature`, or for a pair `features`."""
    names = as_list(given)
    if n_features == 1:
        if any(isinstance(name, tuple | list) and len(name) == 2 for name in names):
            raise ValueError(
                "feature= takes single columns. For a pair, use pdp2d(model, data, (x, y)) or "
                "stat_pdp2d(features=(x, y))."
            )
        if not NAMES.holds(given):
            raise ValueError("feature= takes a column name, or a list of them.")
        return [(name,) for name in dict.fromkeys(names)]
    if len(names) == 1 and isinstance(names[0], tuple | list):
        raise ValueError(f"features= takes one pair, not a list of pairs: {tuple(names[0])!r}.")
    if not NAMES.holds(given) or len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"features= takes two different column names, not {listing(names, 3)}.")
    return [tuple(names)]


def names_or_all(features: Names) -> FeatureNames | None:
    """Read an argument that chooses among the features. None stands for every input."""
    return None if features is None else feature_names(features)


def with_found_dummies(
    settings: Settings,
    names: FeatureNames | None,
    sources: Sequence[ModelSource],
    frames: Sequence[pd.DataFrame],
) -> Settings:
    """Add to `dummies=` the one-hot columns of the features named, or of all if none are."""
    given = settings["dummies"]
    columns = movable_columns(sources) if sources else frames[0].columns.tolist()
    wanted = {name for pair in names or () for name in pair}.difference(columns)
    if not isinstance(given, Mapping | None) or (names is not None and not wanted):
        return settings
    # A column that a setting names is a feature by itself, or already part of one.
    by_feature = [settings[name] for name, setting in SETTINGS.items() if setting.by_feature]
    taken = {key for value in by_feature if isinstance(value, Mapping) for key in value}
    taken |= {column for listed in (given or {}).values() for column in as_list(listed)}
    found = find_dummies(columns, frames)
    found = {
        name: members
        for name, members in found.items()
        if name in wanted or (names is None and taken.isdisjoint(members))
    }
    return settings.replace(dummies=found | dict(given or {})) if found else settings


def every_input(
    sources: Sequence[ModelSource], frame: pd.DataFrame, settings: Settings
) -> FeatureNames:
    """List the features that any model takes, with dummies under their feature's name."""
    dummies = settings["dummies"] if isinstance(settings["dummies"], Mapping) else {}
    feature_of = {column: name for name, columns in dummies.items() for column in as_list(columns)}
    names = [
        feature_of.get(column, column)
        for source in sources
        for column in source.model.inputs
        if column not in source.model.ignored and not holds_containers(frame[column])
    ]
    return [(name,) for name in dict.fromkeys(names)]


def make_feature(
    name: Hashable,
    sources: Sequence[ModelSource],
    rows: Rows,
    reference: Reference,
    settings: Settings,
    cache: Cache,
) -> Feature:
    """Find a feature in the rows and the reference data, and decide whether it has levels."""
    frame = rows.frame
    dummies = settings.for_feature("dummies", name)
    for column in [name] if dummies is None else as_list(dummies):
        require(column, frame.columns, "feature" if dummies is None else "dummy")
        require(column, reference.frame.columns, "feature", "a column of the reference data")
        if holds_containers(frame[column]):
            raise ValueError(f"{column!r} holds lists, which have no grid. Choose another feature.")
    if dummies is not None:
        return Dummies(name, as_list(dummies), frame, reference.frame)
    categorical = settings.for_feature("categorical", name)
    if categorical is None:
        categorical = any(name in source.model.categorical for source in sources)
    elif not categorical and kind_of(frame[name]) == "level":
        raise ValueError(f"{name!r} is not numeric. Convert it, or drop categorical=False.")
    feature = cache.get(  # so that layers share its levels and its distribution
        ("feature", name, frame, reference, categorical),
        lambda: Feature(name, frame[name], reference.frame[name], reference.weights, categorical),
    )
    grid, step = settings.for_feature("grid", name), settings.for_feature("step", name)
    if step is None:
        return feature.holding(as_list(grid))
    start = as_list(settings.for_feature("limits", name))[0]
    return feature.holding([start, step])


def movable_columns(sources: Sequence[ModelSource]) -> list[Hashable]:
    """List the columns that some model reads, and that `linked=` does not recompute."""
    models = [source.model for source in sources]
    linked = {name for model in models for name in model.settings.linked or {}}
    read = [
        name for model in models for name in model.required_columns if name not in model.ignored
    ]
    return [name for name in dict.fromkeys(read) if name not in linked]


def check_movable(columns: Sequence[Hashable], sources: Sequence[ModelSource]) -> None:
    """Refuse to move a column that no model reads. If one model does, the others may be flat."""
    movable = dict.fromkeys(movable_columns(sources))
    for column in columns:
        if not sources or column in movable:
            continue
        if any(column in (source.model.settings.linked or {}) for source in sources):
            raise ValueError(f"{column!r} is recomputed by linked=, so it cannot be the feature.")
        names = join_distinct(source.name for source in sources)
        raise ValueError(
            f"{names} does not take {listing([column])}, so "
            f"its curve would be flat. {hint(column, movable)} For a column that the model sees "
            "only through others, use linked= or dummies=."
        )


def check_settings_by_feature(
    settings: Settings, features: list[Hashable], frame: pd.DataFrame
) -> None:
    """Refuse a dict by feature with an unknown key, and one list for several features."""
    for name, setting in SETTINGS.items():
        value = settings[name]
        if not setting.by_feature or value is None:
            continue
        if not isinstance(value, Mapping):
            if name in ("grid", "dummies") and len(features) > 1:
                raise ValueError(
                    f"With several features, {name}= must be a dict by feature, such as "
                    f"{{{features[0]!r}: [...]}}."
                )
        elif name != "dummies":  # its keys name features that need not be columns
            for key in value:
                require(key, [*features, *frame.columns], f"The key of {name}=")


class Dummies(Feature):
    """One-hot columns, moved together as one categorical feature."""

    def __init__(
        self, name: Hashable, columns: list[Hashable], data: pd.DataFrame, reference: pd.DataFrame
    ) -> None:
        self.dtypes = data[columns].dtypes
        self.names = [str(column).removeprefix(f"{name}_") for column in columns]
        codes = self._codes(data[columns])
        reference_codes = self._codes(reference[columns])
        # The level that the encoding dropped has a name only if the original column is there.
        originals = reference[name][reference_codes == 0].unique() if name in reference else []
        dropped = str(originals[0]) if len(originals) == 1 else "other"
        levels = ["(none)" if dropped in self.names else dropped, *self.names]
        super().__init__(
            name,
            pd.Series(pd.Categorical.from_codes(codes, levels)),
            pd.Series(pd.Categorical.from_codes(reference_codes, levels)),
        )

    @staticmethod
    def _codes(frame: pd.DataFrame) -> Array:
        """Return which column is 1 in each row, counting from 1, or 0 if none is."""
        flags = np.column_stack([floats(column) for _, column in frame.items()])
        if not np.isin(flags, (0, 1)).all() or (flags.sum(axis=1) > 1).any():
            raise ValueError(
                f"dummies= must be 0/1 columns with at most one 1 a row; {listing(frame)} are not."
            )
        return (flags @ np.arange(1, flags.shape[1] + 1)).astype(int)

    @property
    def columns(self) -> list[Hashable]:
        return list(self.dtypes.index)

    def points(self, values: pd.Series) -> pd.DataFrame:
        pairs = zip(self.columns, self.names, strict=True)
        flags = {column: (values == level).to_numpy() for column, level in pairs}
        return pd.DataFrame(flags).astype(self.dtypes)


def find_dummies(
    columns: Sequence[Hashable], frames: Sequence[pd.DataFrame]
) -> dict[Hashable, list[Hashable]]:
    """Find among some columns those that `pd.get_dummies` made, by the name of their feature.

    They are two or more columns of 0 and 1 with one prefix, which are never 1 together.

    >>> frame = pd.get_dummies(pd.DataFrame({"my_side": ["left", "right"], "my_id": ["a", "a"]}))
    >>> find_dummies(frame.columns, [frame])
    {'my_side': ['my_side_left', 'my_side_right']}
    """
    by_prefix = defaultdict(list)
    for name in (name for name in columns if isinstance(name, str)):
        for match in re.finditer("(?<=.)_(?=.)", name):
            by_prefix[name[: match.start()]].append(name)

    @cache
    def is_flag(name: str) -> bool:
        return all(name in frame and _holds_flags(frame[name]) for frame in frames)

    found: dict[Hashable, list[Hashable]] = {}
    # A level may have an underscore, so a short prefix goes first. It gets a second turn, without
    # the columns of any other feature whose name begins with it.
    for prefix in sorted(by_prefix, key=len) * 2:
        taken = {name for names in found.values() for name in names}
        names = [name for name in by_prefix[prefix] if name not in taken]
        if len(names) < 2 or prefix in columns or prefix in found:
            continue
        names = list(filter(is_flag, names))
        if len(names) > 1 and all(frame[names].sum(axis=1).max() <= 1 for frame in frames):
            # The feature is the one in the data, if it is still there, or else the longest prefix.
            longest = max((each for each in by_prefix if {*names} <= {*by_prefix[each]}), key=len)
            is_kept = any(prefix in frame for frame in frames) or longest in columns
            found[prefix if is_kept else longest] = list(names)
    return found


def _holds_flags(column: pd.Series) -> bool:
    if column.dtype.kind not in "biuf":
        return False
    numbers = floats(column)
    return bool(((numbers == 0) | (numbers == 1)).all())
