"""`what_if` on random models, frames and settings, against trying every possible value.

A long run on fresh seeds:

    GEOM_ICE_CASES=3000 GEOM_ICE_FIRST_SEED=1000 pytest tests/analysis/test_decisions.py -m ""
"""

import os
import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from drawing import Drawn
from lightgbm import LGBMClassifier, LGBMRegressor
from oracles import close, every_move, nearest_crossing
from sklearn import ensemble, linear_model, preprocessing, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

import geom_ice as gi
from geom_ice.engine.shortcuts import choice, sweep

FIRST_SEED = int(os.environ.get("GEOM_ICE_FIRST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("GEOM_ICE_CASES", 30)))
GRADES, JOBS, PORTS = ["low", "fair", "good", "top"], ["clerk", "cook", "none"], ["C", "Q", "S"]
NUMBERS = ["term", "rate", "price", "score"]
DAY = pd.Timestamp("2024-01-03")


def pick(random, *options):
    return options[random.integers(len(options))]


def random_frame(random):
    """Training data, and their target. Each column has its ends and its step by construction."""
    n = int(random.integers(80, 250))
    cents = np.r_[100, 101, pick(random, 700, 9_000), random.integers(100, 700, n - 3)]
    data = pd.DataFrame(
        {
            "term": 12 * np.r_[1, 2, 7, random.integers(1, 8, n - 3)],
            "rate": (np.r_[-9, -8, 300, random.integers(-9, 300, n - 3)] / 20).astype(
                pick(random, "float32", "float64")
            ),
            "price": cents / 100,
            "score": random.normal(size=n) * pick(random, 1, 1e-4, 1e6),
            "day": DAY + pd.to_timedelta(7 * np.r_[0, 1, random.integers(400, size=n - 2)], "D"),
            "grade": pd.Categorical(np.r_[GRADES, random.choice(GRADES, n - 4)], GRADES, True),
            "job": np.r_[JOBS, random.choice(JOBS, n - 3, p=[0.2, 0.7, 0.1])],
        }
    )
    port = pd.Series(np.r_[PORTS, random.choice(PORTS, n - 3)])
    ports = pd.get_dummies(port, prefix="port", dtype=pick(random, bool, int))
    signal = np.sin(data.rate) + data.term / 40 + np.cos(2 * data.price) + (port == "Q")
    signal += data.score / data.score.std() + data.grade.cat.codes * (data.job == "cook") / 2
    signal += np.sin((data.day - DAY).dt.days / 200) + random.normal(0, 0.3, n)
    data.loc[random.integers(3, n, pick(random, 0, 20)), "rate"] = np.nan
    return data.join(ports), signal


def days(frame):
    return (frame - DAY) / pd.Timedelta(days=1)


def random_model(random, data, signal):
    """A fit, its classes if it has any, and whether it is made of trees on ordered numbers."""
    n_classes = pick(random, 0, 0, 2, 2, 3)
    target = pd.qcut(signal, n_classes, labels=False) if n_classes else signal
    kind = "Classifier" if n_classes else "Regressor"
    forest = getattr(ensemble, f"RandomForest{kind}")(4, random_state=0)
    lightgbm = (LGBMClassifier if n_classes else LGBMRegressor)(
        n_estimators=8, min_child_samples=2, learning_rate=0.5, verbose=-1
    )
    xgboost = (XGBClassifier if n_classes else XGBRegressor)(n_estimators=5)
    catboost = (CatBoostClassifier if n_classes else CatBoostRegressor)(
        6, verbose=False, allow_writing_files=False, thread_count=1
    )
    linear = linear_model.LogisticRegression() if n_classes else linear_model.Ridge()
    single = getattr(tree, f"DecisionTree{kind}")(random_state=0)
    soft = {"voting": "soft"} if n_classes else {}
    vote = getattr(ensemble, f"Voting{kind}")
    last, has_trees = pick(
        random,
        (single, True),
        (forest, True),
        (lightgbm, True),
        (xgboost, True),
        (catboost, True),
        (vote([("a", forest), ("b", lightgbm)], **soft), True),
        (vote([("a", single), ("b", linear)], **soft), False),
        (
            CalibratedClassifierCV(forest, cv=2)
            if n_classes
            else TransformedTargetRegressor(single, func=np.arcsinh, inverse_func=np.sinh),
            True,
        ),
        (linear, False),
    )
    step, keeps_order = pick(
        random,
        *[(preprocessing.StandardScaler(), True)] * 2,
        (preprocessing.FunctionTransformer(np.negative), True),
        (preprocessing.QuantileTransformer(n_quantiles=20), True),
        (make_pipeline(preprocessing.StandardScaler(), preprocessing.SplineTransformer()), False),
        (make_pipeline(preprocessing.StandardScaler(), preprocessing.PolynomialFeatures()), False),
    )
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), step), NUMBERS),
        (preprocessing.FunctionTransformer(days), ["day"]),
        (preprocessing.OneHotEncoder(sparse_output=False), ["grade", "job"]),
        (preprocessing.StandardScaler(), [f"port_{port}" for port in PORTS]),
    )
    return make_pipeline(prepare, last).fit(data, target), n_classes, has_trees and keeps_order


class Possible(NamedTuple):
    """Every possible move of a feature, and where each stands. Levels with no order have ranks."""

    values: list
    moves: pd.DataFrame
    places: np.ndarray


def possible(name, data):
    if name == "port":
        moves = pd.DataFrame({f"port_{port}": np.equal(PORTS, port) for port in PORTS})
        counts = data[list(moves)].sum().to_numpy()
        return Possible(PORTS, moves.astype(data.port_C.dtype), 1e6 - counts)
    column = data[name]
    if name in ("grade", "job"):
        values = GRADES if name == "grade" else JOBS
        places = np.arange(4) if name == "grade" else 1e6 - column.value_counts()[JOBS].to_numpy()
    elif name == "day":
        values = pd.date_range(column.min(), column.max(), freq="7D")
        places = days(values).to_numpy()
    else:
        places = values = numbers_of(name, column)
    return Possible(list(values), pd.DataFrame({name: values}).astype(column.dtype), places)


def numbers_of(name, column, limits=None):
    low, high = limits or (float(str(column.min())), float(str(column.max())))
    per_unit = {"term": 1 / 12, "rate": 20, "price": 100}.get(name)
    per_unit = per_unit or 10.0 ** -np.round(np.log10(np.ptp(column) / 10_000))
    counts = np.arange(np.floor(low * per_unit), np.ceil(high * per_unit) + 1)
    numbers = counts / per_unit if per_unit >= 1 else counts * round(1 / per_unit)
    return numbers[(low <= numbers) & (numbers <= high)]


def place_of(name, value, data):
    """Where a value stands. A row without one starts from the median."""
    if name in ("job", "port"):
        return 0
    if name == "grade":
        return GRADES.index(value)
    if name == "day":
        return days(value)
    return data[name].quantile(0.5, interpolation="lower") if pd.isna(value) else value


@pytest.mark.sweep(quick=4)
@pytest.mark.parametrize("seed", SEEDS)
def test_against_every_possible_value(seed, monkeypatch):
    warnings.simplefilter("ignore")
    random = np.random.default_rng(seed)
    data, signal = random_frame(random)
    fit, n_classes, has_trees = random_model(random, data, signal)
    rows = data.iloc[random.choice(len(data), pick(random, 1, 2, 4), replace=False)]
    model, threshold = fit, pick(random, None, 0.5, 0.25) if n_classes else signal.median()
    if not n_classes and random.random() < 0.2:
        model, has_trees = (lambda d: fit.predict(d)), False
    limits = pick(random, {}, {}, {"price": (2.005, 5), "term": (20, 130)}, {"rate": (3, 4.5)})
    directions = {
        name: pick(random, "up", "down")
        for name in random.choice([*NUMBERS, "day", "grade"], pick(random, 0, 3), replace=False)
    }
    if random.random() < 0.7:
        monkeypatch.setattr(choice, "MIN_CELLS", 0)
        monkeypatch.setattr(choice, "MIN_SWEEP_WORK", 0)
        monkeypatch.setattr(sweep, "MIN_JOBS", pick(random, 2, 99))
    settings = {"threshold": threshold, "directions": directions, "limits": limits}

    table = gi.what_if(model, rows, data, **settings)
    assert len(table) == 8 * len(rows)
    for line in table.itertuples():
        row, name = rows.loc[[line.row]] if len(rows) > 1 else rows, line.feature
        output = fit.predict(row)[0] if n_classes > 2 else 1

        def predict(d, output=output):
            return fit.predict_proba(d)[:, output] if n_classes else fit.predict(d)

        def decide(d, predict=predict):
            return np.ravel(fit.predict(d) if threshold is None else predict(d) > threshold)

        every = possible(name, data)
        if name in limits:
            numbers = numbers_of(name, data[name], limits[name])
            every = Possible(
                numbers, pd.DataFrame({name: numbers}, dtype=data[name].dtype), numbers
            )
        origin = place_of(name, line.value, data)
        sign = {"up": 1, "down": -1}.get(directions.get(name), 0)
        is_allowed = sign * (every.places - origin) >= -1e-6 * (name == "rate")
        moves, distances = every.moves[is_allowed], np.abs(every.places - origin)[is_allowed]

        def move_to(value, name=name, every=every, is_allowed=is_allowed):
            """The move to a reported value, which must be allowed, and its place."""
            if name == "score":  # which has no step, so that trees may need finer values
                return pd.DataFrame({name: [value]}), value
            (position,) = [i for i, each in enumerate(every.values) if each == value]
            assert is_allowed[position]
            return every.moves.iloc[[position]], every.places[position]

        assert line.exact or not ((has_trees and name != "day") or name in ("term", "job", "port"))
        close(line.prediction, predict(row)[0], 1e-6)
        assert n_classes <= 2 or line.output == output
        nearest = nearest_crossing(decide, row, moves, distances) if len(moves) else np.inf
        if pd.isna(line.crosses_at):
            assert nearest == np.inf or not line.exact, line
        else:
            move, place = move_to(line.crosses_at)
            (there,) = every_move(decide, row, move)
            assert there != decide(row)[0], line
            assert sign * (place - origin) >= -1e-6 * (name == "rate"), line
            assert threshold is not None or line.becomes == there
            assert abs(place - origin) <= nearest * (1 + 1e-5) or not line.exact, line
        if not len(moves):
            continue
        curve = every_move(predict, row, moves)
        room = 1e-5 * (1 + np.abs(curve).max())
        assert not line.exact or (line.low - room <= curve.min() <= curve.max() <= line.high + room)
        for extreme, value in [(line.low, line.low_at), (line.high, line.high_at)]:
            is_own = pd.isna(value) or value == line.value
            there = predict(row) if is_own else every_move(predict, row, move_to(value)[0])
            assert abs(there[0] - extreme) <= room, line
            low, high = limits.get(name, (None, None))
            assert low is None or pd.isna(value) or low <= value <= high

    first = table[table.row == rows.index[0]].drop(columns="row") if len(rows) > 1 else table
    alone = gi.what_if(model, rows[:1], data, **settings).set_index("feature")
    first = first.set_index("feature").loc[alone.index]
    assert first.crosses_at.fillna("none").tolist() == alone.crosses_at.fillna("none").tolist()
    close(first[["low", "high"]], alone[["low", "high"]], 1e-5)

    if seed % 3 == 0:
        words = Drawn(gi.plot_what_if(model, rows[:1], data, top=8, **settings)).words
        printed = dict(re.findall(r"^(\w+) [^\n]*\n.* at (.*)$", "\n".join(words), re.MULTILINE))
        read = dict.fromkeys(NUMBERS, float) | {"day": pd.Timestamp}
        expected = alone.crosses_at.dropna().to_dict()
        assert {name: read.get(name, str)(text) for name, text in printed.items()} == expected
