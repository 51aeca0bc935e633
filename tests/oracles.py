"""Independent ways to the right numbers, and the data that several test files share."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from geom_ice.data import titanic

COMPLETE = titanic.dropna().drop(columns="survived").reset_index(drop=True)
BAND = ["prediction", "lower", "upper"]


def reference(name):
    return pd.read_csv(Path(__file__).with_name("reference") / f"{name}.csv")


def reference_model(d):
    female = d["sex"] == "female"
    return expit(
        2
        - 0.9 * d["pclass"]
        - 0.04 * d["age"]
        + 1.5 * female
        + 0.035 * d["age"] * female
        + 0.0001 * d["age"] * d["fare"]
        + 0.4 * (d["embarked"] == "C")
        - 0.2 * (d["embarked"] == "Q")
        - 0.3 * d["sibsp"]
    )


def loop(predict, data, feature, grid):
    """ICE by the definition: one call for each value, as (rows, points)."""
    columns = []
    for value in grid:
        moved = data.copy()
        moved[feature] = pd.Series([value] * len(data), data.index, dtype=data[feature].dtype)
        columns.append(np.asarray(predict(moved), dtype=float))
    return np.stack(columns, axis=1)


def grid_of(result):
    column = result.to_frame()["value"]
    return column[~column.astype(object).duplicated()].reset_index(drop=True)


def values(result, column="prediction"):
    return result.to_frame()[column].to_numpy()


def curves(result):
    """An ICE result of one output as (rows, points)."""
    return values(result).reshape(-1, len(grid_of(result)))


def close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def matches_loop(result, predict, data, feature, tolerance=1e-10):
    expected = loop(predict, data, feature, grid_of(result))
    assert np.ptp(expected, axis=1).max() > 0, "a flat curve would prove little"
    close(curves(result), expected, tolerance)


def simulated(n=200, seed=0):
    """Inputs of mixed types, and a target in which they interact."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "a": random.normal(size=n),
            "b": random.uniform(0, 4, n),
            "k": random.integers(0, 6, n),
            "g": pd.Categorical(random.choice(list("pqr"), n), categories=list("rqp")),
        }
    )
    signal = data.a * (1 + 2 * (data.g == "p")) + np.sin(data.b) + data.k / 3 + (data.g == "q")
    return data, signal + random.normal(0, 0.5, n)


def additive(d):
    return np.exp(d.a) + d.b**2 + d.k + (d.g == "p")


def polynomial(d):
    return d.a**2 * d.b + d.k


def uniform(names, n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (n, len(names))), columns=names)


def criss_cross(d):
    """Goldstein et al. (2015): two opposite slopes, which the PDP averages away."""
    return 0.2 * d.x1 - 5 * d.x2 + 10 * d.x2 * (d.x3 >= 0)


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


class Recorder:
    """A function that keeps the frames it is sent, and refuses to be copied."""

    def __init__(self, function):
        self.function, self.frames = function, []

    def __call__(self, frame):
        self.frames.append(frame.copy())
        return self.function(frame)

    def __deepcopy__(self, memo):
        raise AssertionError("the model was copied")

    def cells(self):
        """Everything sent, less the one or two rows of the trial and the self-check."""
        return pd.concat([frame for frame in self.frames if len(frame) > 2])


def every_move(predict, row, moves):
    """Predict one row after each of some moves, which are the rows of a frame of its columns."""
    rows = row.iloc[np.zeros(len(moves), int)].reset_index(drop=True)
    return np.asarray(predict(rows.assign(**moves.reset_index(drop=True))))


def nearest_crossing(decide, row, moves, distances):
    """The distance to the nearest move that changes a row's decision, or infinity."""
    has_crossed = every_move(decide, row, moves) != decide(row)[0]
    return min(distances[has_crossed], default=np.inf)
