"""One-hot columns as one feature."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.messages import listing
from geom_ice.features.feature import Feature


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
