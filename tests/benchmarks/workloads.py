"""The data sets and models that are timed. All columns are numbers, which every peer takes."""

from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from plotnine.data import diamonds, txhousing
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

FEATURES = {"diamonds": "carat", "txhousing": "listings", "friedman": "x0"}
CATEGORIES = {"diamonds": ["cut", "color", "clarity"], "txhousing": ["city"], "friedman": []}
TRAINING_ROWS = 20_000


@cache
def data_set(name):
    """Shuffled inputs and their target."""
    if name == "friedman":
        inputs, target = make_friedman1(1_000_000, noise=1, random_state=0)
        return pd.DataFrame(inputs).add_prefix("x"), pd.Series(target)
    frame, target = (diamonds, "price") if name == "diamonds" else (txhousing.dropna(), "median")
    codes = {column: frame[column].astype("category").cat.codes for column in CATEGORIES[name]}
    frame = frame.assign(**codes).astype(float).sample(frac=1, random_state=0, ignore_index=True)
    return frame.drop(columns=target).rename(columns={"x": "length"}), frame[target]


def estimators(categories):
    def piped(last):
        encode = (OneHotEncoder(handle_unknown="ignore"), categories)
        steps = make_column_transformer(encode, remainder=StandardScaler(), sparse_threshold=0)
        return make_pipeline(steps, last)

    def histogram():
        return HistGradientBoostingRegressor(max_iter=200, early_stopping=False)

    return {
        "HistGradientBoosting": histogram(),
        "HistGradientBoosting pipeline": piped(histogram()),
        "LightGBM": LGBMRegressor(n_estimators=200, verbose=-1),
        "LightGBM pipeline": piped(LGBMRegressor(n_estimators=200, verbose=-1)),
        "XGBoost": XGBRegressor(n_estimators=200),
        "random forest": RandomForestRegressor(100, min_samples_leaf=5, n_jobs=-1, random_state=0),
        "ridge pipeline": piped(Ridge()),
        "MLP pipeline": piped(MLPRegressor(hidden_layer_sizes=(32,), max_iter=20, random_state=0)),
    }


MODELS = list(estimators([]))


@cache
def fitted(model, name):
    inputs, target = data_set(name)
    return estimators(CATEGORIES[name])[model].fit(inputs[:TRAINING_ROWS], target[:TRAINING_ROWS])


def job(model, name, rows):
    """A fitted model, its rows, a feature and 100 points."""
    inputs, feature = data_set(name)[0], FEATURES[name]
    grid = np.linspace(*inputs[feature].quantile([0.01, 0.99]), 100)
    return fitted(model, name), inputs[:rows], feature, grid
