"""Only identical rows share a curve."""

import numpy as np
import pandas as pd
import pytest
from oracles import close, curves

from geom_ice import ice


@pytest.mark.parametrize("twins", [[None, np.nan], [1, True], [0.0, -0.0]])
def test_values_that_pandas_takes_for_equal_are_kept_apart(twins):
    data = pd.DataFrame(
        {"a": [0, 1], "odd": pd.Series(twins, dtype=float if twins[0] == 0 else object)}
    )
    result = ice(lambda d: d.a + [len(repr(own)) for own in d.odd], data, "a", grid=[0])
    close(curves(result)[:, 0], [len(repr(own)) for own in twins])
