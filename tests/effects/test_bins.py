"""Assigning values to bins."""

import numpy as np
import pandas as pd
import pytest
from oracles import close

from geom_ice.features.bins import bin_of


@pytest.mark.parametrize("n_edges", [2, 21, 100, 300])
def test_bins_are_those_of_pandas(n_edges):
    numbers = np.r_[np.random.default_rng(0).integers(-5, 320, 70_000), np.nan, np.inf, -np.inf]
    edges = np.arange(n_edges)
    close(bin_of(numbers, edges), pd.cut(numbers, edges, include_lowest=True).codes)
