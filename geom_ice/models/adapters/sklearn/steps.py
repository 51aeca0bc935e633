"""What the steps of a scikit-learn pipeline do with each input column."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fed, Fitted

ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
# Each output column of these depends on a single input column.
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


@dataclass
class ColumnPicker:
    """The step that gives a member of a bag its columns."""

    columns: Array

    def transform(self, fed: Fed) -> Fed:
        """As an array or a sparse matrix."""
        return (fed.tocsr() if hasattr(fed, "nnz") else np.asarray(fed))[:, self.columns]


def kind(step: Fitted) -> str:
    """The name of a scikit-learn class, or "" for others: a subclass may behave differently."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def flatten(estimator: Fitted) -> list[Fitted]:
    """The steps that an estimator runs in turn, seen through pipelines and searches."""
    if estimator is None or isinstance(estimator, str):
        return []
    if kind(estimator) == "Pipeline":
        return [step for _, nested in estimator.steps for step in flatten(nested)]
    if kind(estimator).endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return flatten(estimator.best_estimator_)
    return flatten(estimator.estimator) if kind(estimator) == "FrozenEstimator" else [estimator]


def readers(estimator: Fitted) -> list[Fitted]:
    """As `flatten`, and also inside wrappers that change predictions but not inputs."""
    *steps, last = flatten(estimator)
    if kind(last) == "TransformedTargetRegressor":
        return steps + readers(last.regressor_)
    if kind(last) == "CalibratedClassifierCV":
        return steps + readers(last.calibrated_classifiers_[0].estimator)
    if kind(last).startswith(("MultiOutput", "OneVsRest")):
        return steps + readers(last.estimators_[0])
    if "Threshold" in kind(last):
        return steps + readers(getattr(last, "estimator_", last.estimator))
    return steps + (flatten(last[:-1]) + readers(last[-1]) if is_other_pipeline(last) else [last])


def first_reader(estimator: Fitted) -> Fitted:
    """The first estimator that is handed the inputs as they were given."""
    first = readers(estimator)[0]
    if kind(first).startswith(("Voting", "Stacking")):
        return first_reader(first.estimators_[0])
    return first


def is_other_pipeline(step: Fitted) -> bool:
    """Whether this is another library's subclass of Pipeline, such as imbalanced-learn's."""
    return not kind(step) and hasattr(step, "named_steps") and len(step.steps) > 1


def branches(step: Fitted, names: Sequence[Hashable]) -> Iterator[tuple[Fitted, list[Hashable]]]:
    """Each transformer of a ColumnTransformer that is not dropped, with its columns."""
    lookup = pd.Series(list(names), index=pd.Index(list(names), dtype=object), dtype=object)
    for _, transformer, selector in step.transformers_:
        if isinstance(transformer, str) and transformer == "drop":
            continue
        if isinstance(selector, slice):
            keys = [selector.start, selector.stop]
        else:
            keys = selector = [selector] if np.isscalar(selector) else list(selector)
        by_name = any(isinstance(key, str) for key in keys)
        yield transformer, list((lookup.loc if by_name else lookup.iloc)[selector])


def used_columns(first: Fitted, names: Sequence[Hashable]) -> list[Hashable]:
    """The columns that a first step does not drop."""
    if kind(first) != "ColumnTransformer":
        return list(names)
    used = {name for _, columns in branches(first, names) for name in columns}
    return [name for name in names if name in used]


def encoded_columns(steps: Sequence[Fitted], names: Sequence[Hashable]) -> set[Hashable]:
    """The columns that the steps treat as categories."""
    for step in steps:
        if kind(step) in ENCODERS:
            return set(names)
        if kind(step) == "ColumnTransformer" and step.n_features_in_ == len(names):
            found = (encoded_columns(flatten(t), columns) for t, columns in branches(step, names))
            return set().union(*found)
        if kind(step).startswith(("Voting", "Stacking")):
            return set().union(*(encoded_columns(readers(e), names) for e in step.estimators_))
        if getattr(step, "is_categorical_", None) is not None:
            return {name for name, flag in zip(names, step.is_categorical_, strict=False) if flag}
        if kind(step) != "SimpleImputer":
            break
    return set()


def mixing_step(steps: Sequence[Fitted], names: Sequence[Hashable], swept: set[Hashable]) -> Fitted:
    """The first step that may combine a swept column with others, or None.

    `names` are the columns that the first step sees; after it, any column may be a swept one.
    """
    for position, step in enumerate(steps):
        if kind(step) == "ColumnTransformer":
            known = names if position == 0 else []
            pairs = branches(step, known) if known else ((t, []) for _, t, _ in step.transformers_)
            inner = [t for t, columns in pairs if not known or swept & set(columns)]
        elif kind(step) == "FeatureUnion":
            inner = [transformer for _, transformer in step.transformer_list]
        elif kind(step) in COLUMNWISE or is_elementwise(step) or _is_other_columnwise(step):
            continue
        else:
            return step
        for transformer in inner:
            if (found := mixing_step(flatten(transformer), [], swept)) is not None:
                return found
    return None


def _is_other_columnwise(step: Fitted) -> bool:
    return isinstance(step, ColumnPicker) or type(step).__module__ == "sksurv.preprocessing"


def is_elementwise(step: Fitted) -> bool:
    """Whether a step passes its input through, or through a function such as np.log."""
    return kind(step) == "FunctionTransformer" and isinstance(step.func, np.ufunc | None)
