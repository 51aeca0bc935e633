"""How plausible each point of each curve is."""

import numpy as np
import pandas as pd
import pytest
from oracles import close, simulated, uniform, values
from sklearn.datasets import load_iris

from geom_ice import ice, pdp, pdp2d

IRIS = load_iris(as_frame=True).data
PETAL = "petal length (cm)"


def flat(d):
    return np.zeros(len(d))


def support(data, feature, **settings):
    frame = ice(flat, data, feature, fade=True, **settings).to_frame()
    return frame.pivot(index="row", columns="value", values="support")


def at_own_value(data, feature, reference):
    table = support(data, feature, grid=data[feature].dropna().unique(), reference=reference)
    return np.array([table.at[row, value] for row, value in data[feature].dropna().items()])


def test_a_setosa_cannot_have_long_petals():
    table = support(IRIS, PETAL)[:50]
    assert (table.loc[:, 4.0:] < 0.05).mean(axis=None) > 0.99
    assert (at_own_value(IRIS[:50], PETAL, IRIS) > 0.05).mean() >= 0.95


def test_independent_features_hardly_fade():
    assert (support(uniform(list("abcd"), 1000), "a") < 0.05).mean(axis=None) < 0.01


@pytest.mark.parametrize("irrelevant", [0, 40])
def test_an_empty_quadrant_fades(irrelevant):
    data = uniform(["x1", "x2", *range(irrelevant)], 1400).query("x1 < 0 or x2 < 0")
    faded = support(data, "x1") < 0.05
    assert faded[data.x2 > 0.1].loc[:, 0.1:].mean(axis=None) > 0.95
    assert faded[data.x2 < -0.1].mean(axis=None) < 0.05
    assert faded.loc[:, :-0.1].mean(axis=None) < 0.05


def test_a_hole_fades():
    data = uniform(["x1", "x2"], 2000).query("x1 ** 2 + x2 ** 2 > 0.4")
    faded = support(data, "x1", grid=[-0.85, 0, 0.85])[data.x2.abs() < 0.3] < 0.05
    close(faded.mean(), [0, 1, 0], 0.03)


@pytest.mark.parametrize("feature", ["y", "band"])
def test_real_rows_held_out_are_supported(feature):
    data, target = simulated(4000)
    data = data.assign(b=data.b.where(data.index % 7 > 0))
    data[feature] = target if feature == "y" else pd.qcut(target, 5).astype(str)
    assert 0.93 < (at_own_value(data[:800], feature, data[800:]) > 0.05).mean() < 0.985


def test_units_do_not_matter():
    rescaled = IRIS * [1e-9, 1e6, 1024, 3] + [0, 5, 0, -7]
    grid = np.array([1.42, 3.33, 5.07])
    close(support(rescaled, PETAL, grid=grid * 1024), support(IRIS, PETAL, grid=grid))


def test_summaries_fade_by_the_share_of_supported_rows():
    shares = (support(IRIS, PETAL) > 0.05).mean()
    close(values(pdp(flat, IRIS, PETAL, fade=True), "support"), shares)
    data = uniform(["x1", "x2", "x3"], 1400).query("x1 < 0 or x2 < 0")
    grid = dict.fromkeys(["x1", "x2"], (-0.5, 0.5))
    tiles = pdp2d(flat, data, ("x1", "x2"), grid=grid, fade=True)
    close(values(tiles, "support"), [1, 1, 1, 0], 0.05)
