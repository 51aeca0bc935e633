"""One-hot columns as one feature."""

from collections.abc import Hashable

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
