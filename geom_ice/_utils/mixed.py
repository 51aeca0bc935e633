"""A column of values of several types, which can still be written to Parquet."""

from typing import Any

import numpy as np
import pandas as pd


class MixedArray(pd.arrays.NumpyExtensionArray):
    """Holds the values as they are. Arrow has no such column, so it is given them as text."""

    _typ = "extension"  # or pandas would unwrap it

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow as pa

        texts = [None if gap else str(own) for own, gap in zip(self, self.isna(), strict=True)]
        return pa.array(texts, pa.string())


def mixed(values: pd.Series) -> pd.Series:
    """Values of any types, as a column."""
    return pd.Series(MixedArray(np.asarray(values, dtype=object)), index=values.index)
