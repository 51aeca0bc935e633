"""Pickles that the first release with each format wrote still open, and give its numbers.

Their fits are lines, as `numpy.poly1d`, so that they depend on no model library's version.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import close, values
from scipy import stats

import geom_ice as gi

DATA = pd.DataFrame({"x": [0.0, 1.0, 2.0]})


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((Path(__file__).parents[1] / "reference/models_0.3.0.pickle").read_bytes())


def test_refits(stored):
    slopes = [refit.coeffs[0] for refit in stored["bootstrap"]]
    result = gi.pdp(stored["bootstrap"], DATA, "x", grid=[1, 2], se=True)
    close(values(result), [4.5, 9])
    close(values(result, "upper")[0], 4.5 + stats.t.ppf(0.975, 9) * np.std(slopes, ddof=1))


def test_pooled_fits(stored):
    close(values(gi.pdp(stored["pool"], DATA, "x", grid=[1, 2])), [2, 4])


def test_a_model_with_settings(stored):
    result = gi.pdp(stored["as_model"], DATA.assign(other="text"), "x", grid=[1, 2])
    close(values(result), [3, 6])
    assert "height" in repr(result)
