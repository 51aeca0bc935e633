"""Compares estimators of support on cases whose answer is known. Prints percentages faded."""

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors

from geom_ice import ice

RANDOM = np.random.default_rng(0)


def forest(data, grid):
    result = ice(lambda d: np.zeros(len(d)), data, "x", grid=grid, fade=True)
    return result.to_frame().support.to_numpy().reshape(len(data), -1)


def ranked(scores, real):
    return np.searchsorted(np.sort(real), scores, "right") / len(real)


def neighbours(data, grid):
    """Distance to the fifth nearest other row, in standard units."""
    mean, sd = data.mean(), data.std()
    index = NearestNeighbors(n_neighbors=6).fit((data - mean) / sd)
    scores = [-index.kneighbors((data.assign(x=x) - mean) / sd)[0][:, 5] for x in [data.x, *grid]]
    return ranked(np.transpose(scores[1:]), scores[0])


def residuals(data, grid):
    """Distance from the value that boosted trees expect, given the other columns."""
    model = HistGradientBoostingRegressor(max_iter=50)
    expected = cross_val_predict(model, data.drop(columns="x"), data.x, cv=5)
    return ranked(-np.abs(grid - expected[:, None]), -np.abs(data.x - expected))


def uniform(n, irrelevant):
    return pd.DataFrame(RANDOM.uniform(-1, 1, (n, 2 + irrelevant))).rename(
        columns=lambda i: "xz"[i] if i < 2 else f"noise {i}"
    )


def cases():
    """Each has data, a grid, and where the points are plainly impossible and plainly fine."""
    iris = load_iris(as_frame=True).frame.rename(columns={"petal length (cm)": "x"})
    grid, setosa = np.linspace(1.1, 6.7, 29), (iris.pop("target") == 0).to_numpy()[:, None]
    yield "iris", iris, grid, setosa & (grid > 4), np.abs(grid - iris[["x"]].to_numpy()) < 0.11
    x = np.linspace(-0.95, 0.95, 20)
    for n in (200, 2000):
        everywhere = np.ones((n, 20), dtype=bool)
        yield f"independent, {n} rows", uniform(n, 2), x, ~everywhere, everywhere
    for irrelevant in (0, 40):
        data = uniform(1400, irrelevant).query("x < 0 or z < 0")
        z = data[["z"]].to_numpy()
        name = f"empty quadrant, {irrelevant} irrelevant columns"
        yield name, data, x, (x > 0.1) & (z > 0.1), (x < -0.1) | (z < -0.1)
    data = uniform(2000, 5).query("x ** 2 + z ** 2 > 0.4")
    radius = np.hypot(x, data[["z"]].to_numpy())
    yield "hole", data, x, radius < 0.45, radius > 0.8
    data = norm.ppf((uniform(2000, 5) + 1) / 2)
    data = pd.DataFrame(data, columns=["x", "z", *"abcde"]).eval("x = 0.9 * z + 0.44 * x")
    apart = np.abs(2 * x - 0.9 * data[["z"]].to_numpy()) / 0.44
    yield "correlation 0.9", data, 2 * x, apart > 3.5, apart < 1


if __name__ == "__main__":
    print("| case | forest | neighbours | residuals |\n|---|---|---|---|")
    for name, data, grid, impossible, fine in cases():
        cells = []
        for estimator in (forest, neighbours, residuals):
            faded = 100 * (estimator(data, grid) <= 0.05)
            caught = f"{faded[impossible].mean():.0f}" if impossible.any() else "-"
            cells.append(f"{caught} / {faded[fine].mean():.1f}")
        print(f"| {name} | {' | '.join(cells)} |")
