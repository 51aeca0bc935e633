"""Finds the steps of a scikit-learn pipeline, and what they do with each input column."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.predictions import is_sparse

ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
# Transformers whose output columns each depend on a single input column.
COLUMNWISE = ENCODERS | {
    "Binarizer",
    "GenericUnivariateSelect",
    "KBinsDiscretizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "MissingIndicator",
    "PowerTransformer",
    "QuantileTransformer",
    "RFE",
    "RFECV",
    "RobustScaler",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
    "VarianceThreshold",
}


@dataclass(frozen=True)
class ColumnPicker:
    """A step that selects the columns of one member of a bagging ensemble."""

    columns: Array

    def transform(self, X: ModelInput) -> ModelInput:
        """Return the columns as an array or a sparse matrix."""
        matrix = X.tocsr() if is_sparse(X) else np.asarray(X)
        return matrix[:, self.columns]


def sklearn_name(step: Fitted) -> str:
    """Return the class name of one of scikit-learn's own objects, and "" for any other.

    A user's subclass gives "" too, because it may behave differently.
    """
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def inherited_name(step: Fitted) -> str:
    """Like `sklearn_name`, but a subclass that keeps its parent's `predict` has that name."""
    for cls in type(step).__mro__:
        if cls.__module__.startswith("sklearn."):
            return cls.__name__
        if "predict" in vars(cls):
            break
    return ""


def flatten(estimator: Fitted) -> list[Fitted]:
    """Return the steps that an estimator runs in turn, looking inside pipelines and searches."""
    if estimator is None or isinstance(estimator, str):  # such as "passthrough"
        return []
    name = sklearn_name(estimator)
    if name == "Pipeline":
        return [step for _, nested in estimator.steps for step in flatten(nested)]
    if name.endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return flatten(estimator.best_estimator_)
    if name == "FrozenEstimator":
        return flatten(estimator.estimator)
    return [estimator]


def flatten_wrappers(estimator: Fitted) -> list[Fitted]:
    """Like `flatten`, but also look inside wrappers that change predictions and not inputs."""
    *steps, last = flatten(estimator)
    name = sklearn_name(last)
    if name == "TransformedTargetRegressor":
        inner = last.regressor_
    elif name == "CalibratedClassifierCV":
        inner = last.calibrated_classifiers_[0].estimator
    elif name.startswith(("MultiOutput", "OneVsRest")):
        inner = last.estimators_[0]
    elif "Threshold" in name:
        inner = getattr(last, "estimator_", last.estimator)
    elif not name and hasattr(last, "named_steps") and len(last.steps) > 1:
        # Another library's subclass of Pipeline, such as imbalanced-learn's.
        steps += flatten(last[:-1])
        inner = last[-1]
    else:
        return [*steps, last]
    return steps + flatten_wrappers(inner)


def first_reader(estimator: Fitted) -> Fitted:
    """Return the first step that reads the inputs, rather than passing them on unchanged."""
    first = flatten_wrappers(estimator)[0]
    if sklearn_name(first).startswith(("Voting", "Stacking")):
        return first_reader(first.estimators_[0])
    return first


def _branches(step: Fitted, names: Sequence[Hashable]) -> Iterator[tuple[Fitted, list[Hashable]]]:
    """Yield each transformer of a ColumnTransformer that is not dropped, with its columns."""
    lookup = pd.Series(list(names), index=pd.Index(list(names), dtype=object), dtype=object)
    for _, transformer, selector in step.transformers_:
        if isinstance(transformer, str) and transformer == "drop":
            continue
        if isinstance(selector, slice):
            keys = [selector.start, selector.stop]
        else:
            selector = [selector] if np.isscalar(selector) else list(selector)
            keys = selector
        is_by_name = any(isinstance(key, str) for key in keys)
        columns = lookup.loc[selector] if is_by_name else lookup.iloc[selector]
        yield transformer, list(columns)


def used_columns(first_step: Fitted, names: Sequence[Hashable]) -> list[Hashable]:
    """Return the columns that the first step does not drop."""
    if sklearn_name(first_step) != "ColumnTransformer":
        return list(names)
    used = {name for _, columns in _branches(first_step, names) for name in columns}
    return [name for name in names if name in used]


def encoded_columns(steps: Sequence[Fitted], names: Sequence[Hashable]) -> set[Hashable]:
    """Return the columns that the steps treat as categories."""
    # An imputer keeps the columns as they are, so the first other step decides.
    step: Fitted = next((step for step in steps if sklearn_name(step) != "SimpleImputer"), None)
    step_name = sklearn_name(step)
    encoded: set[Hashable] = set()
    if step_name in ENCODERS:
        encoded = set(names)
    elif step_name == "ColumnTransformer" and step.n_features_in_ == len(names):
        for transformer, columns in _branches(step, names):
            encoded |= encoded_columns(flatten(transformer), columns)
    elif step_name.startswith(("Voting", "Stacking")):
        for member in step.estimators_:
            encoded |= encoded_columns(flatten_wrappers(member), names)
    elif getattr(step, "is_categorical_", None) is not None:
        encoded = set(compress(names, step.is_categorical_))
    return encoded


def first_mixing_step(
    steps: Sequence[Fitted], names: Sequence[Hashable], swept: set[Hashable]
) -> Fitted:
    """Return the first step that may combine a swept column with other columns, or None.

    `names` are the columns that the first step is given, or empty if they are not known. After
    that step, any column may be a swept one.
    """
    for position, step in enumerate(steps):
        step_name = sklearn_name(step)
        if step_name == "ColumnTransformer" and position == 0 and names:
            branches = _branches(step, names)
            nested = [transformer for transformer, columns in branches if swept & set(columns)]
        elif step_name == "ColumnTransformer":
            nested = [transformer for _, transformer, _ in step.transformers_]
        elif step_name == "FeatureUnion":
            nested = [transformer for _, transformer in step.transformer_list]
        elif _is_columnwise(step):
            continue
        else:
            return step
        for transformer in nested:
            mixing_step = first_mixing_step(flatten(transformer), [], swept)
            if mixing_step is not None:
                return mixing_step
    return None


def _is_columnwise(step: Fitted) -> bool:
    name = sklearn_name(step)
    if name == "FunctionTransformer":  # the identity, or a function such as np.log
        return isinstance(step.func, np.ufunc | None)
    is_survival_encoder = type(step).__module__ == "sksurv.preprocessing"
    return name in COLUMNWISE or isinstance(step, ColumnPicker) or is_survival_encoder
