"""Finds the adapter for a fitted model, without importing any library the user does not use."""

from importlib import import_module
from typing import Any

import pandas as pd

from .base import Model, Request
from .function import Function

# By the package that the model's class comes from, or derives from. Each has a module here.
ADAPTERS = {
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "statsmodels": "Statsmodels",
    "sklearn": "Estimator",
}
SKLEARN_CONVENTIONS = ("classes_", "feature_names_in_", "n_features_in_", "named_steps")


def library(fitted: Any) -> str | None:
    """The known library that a model belongs to."""
    packages = [cls.__module__.partition(".")[0] for cls in type(fitted).__mro__]
    # A subclass with its own predict must be called through it, whatever it derives from.
    methods = {"predict", "predict_proba"}
    for cls, package in zip(type(fitted).__mro__, packages, strict=True):
        if package in ADAPTERS:
            return package
        if methods & set(vars(cls)):
            break
    return None


def adapt(fitted: Any, data: pd.DataFrame, request: Request) -> Model:
    """Put a fitted model or a function behind the `Model` interface."""
    from .composed import Contrast, Difference

    if isinstance(fitted, type):
        raise TypeError(f"model= got the class {fitted.__name__}. Pass a fitted instance of it.")
    package = library(fitted)
    if package is None and any(hasattr(fitted, name) for name in SKLEARN_CONVENTIONS):
        package = "sklearn"
    if isinstance(fitted, Contrast):
        model: Model = Difference(fitted, data, request)
    elif package and (package != "sklearn" or hasattr(fitted, "predict")):
        adapter = getattr(import_module(f".{package}", __package__), ADAPTERS[package])
        model = adapter(fitted, data, request)
    elif hasattr(fitted, "predict") or callable(fitted):
        model = Function(fitted, data, request)
    else:
        raise TypeError(
            f"model= got a {type(fitted).__name__}, which cannot predict. Pass a fitted model, "
            "or a function from a frame to predictions."
        )
    model.check_offsets(data)
    return model
