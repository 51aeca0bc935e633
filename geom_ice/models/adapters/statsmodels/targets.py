"""Reads what a statsmodels model recorded about its target: its name, columns and classes."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import BinaryModel, MultinomialModel
from statsmodels.genmod.families import Binomial
from statsmodels.regression.linear_model import OLS

from geom_ice.models.adapters.formulas import is_plain_column, names_in, spec_of
from geom_ice.models.model import Fitted


class RecordedTarget(NamedTuple):
    """A model's target, and its classes if it has any."""

    code: str | list[str]  # as the formula wrote it; a list if there are several targets
    classes: list[Hashable] | None = None
    is_first_predicted: bool = False  # the model gives the probability of the first class
    successes: str | None = None  # their column, if it was given counts of successes and failures


def is_ordered(model: Fitted) -> bool:
    """Whether this is an `OrderedModel`."""
    return hasattr(model, "labels")


def is_multinomial(model: Fitted) -> bool:
    """Whether this is a multinomial model, such as `MNLogit`."""
    return isinstance(model, MultinomialModel)


def read_target(model: Fitted) -> RecordedTarget:
    """Read the target of a result's `model`."""
    try:
        names = model.data.ynames
    except AttributeError:  # statsmodels makes up a name from the data, which has been removed
        names = "y"
    if is_ordered(model):
        return RecordedTarget(str(names), list(model.labels))
    if is_multinomial(model):
        labels = list(model._ynames_map.values())
        if all("[" in str(label) for label in labels):
            return _from_dummy_names(model, labels)
        return RecordedTarget(str(names), _original_classes(model, names, labels))

    is_binomial = isinstance(getattr(model, "family", None), Binomial)
    if not isinstance(names, list):
        values = model.data.orig_endog
        may_be_binary = is_binomial or isinstance(model, BinaryModel)
        if may_be_binary and (values is None or np.isin(values, (0, 1)).all()):
            return RecordedTarget(str(names), [0, 1])
        return RecordedTarget(str(names))
    if not is_binomial:
        return RecordedTarget(names)
    if str(names[0]).endswith("]"):  # a binomial model of a category
        return _from_dummy_names(model, names)._replace(is_first_predicted=True)
    return RecordedTarget(f"share of {names[0]}", successes=str(names[0]))


def target_columns(model: Fitted, target: RecordedTarget) -> tuple[Hashable, ...]:
    """Return the columns that a formula computes its target from, or none for a plain column."""
    training, code = getattr(model.data, "frame", None), str(target.code)
    if training is None or code in training or target.successes is not None:
        return ()
    columns = tuple(name for name in names_in(code) if name in training)
    return () if columns and is_plain_column(code, columns[0]) else columns


def rebuilt_target_spec(model: Fitted, columns: tuple[Hashable, ...]) -> Any:
    """Fit the formula's left side again, since statsmodels loses it when it drops rows."""
    rows = pd.DataFrame({name: model.data.frame[name] for name in columns}).dropna()
    try:
        with np.errstate(all="ignore"):
            rebuilt = OLS.from_formula(f"{model.endog_names} ~ 1", rows)
    except Exception:  # it calls a function of the user's, which is out of reach here
        return None
    is_same = np.isin(model.endog, rebuilt.endog).all()
    return spec_of(rebuilt.data.orig_endog) if is_same else None


def _from_dummy_names(model: Fitted, names: list[str]) -> RecordedTarget:
    """Read ["C(y)[0]", "C(y)[1]"] as the target y with the classes 0 and 1."""
    target = re.sub(r"^C\((.*)\)$", r"\1", names[0].partition("[")[0])
    labels = [name.partition("[")[2][:-1] for name in names]
    return RecordedTarget(target, _original_classes(model, target, labels))


def _original_classes(model: Fitted, target: str, labels: list[str]) -> list[Hashable]:
    """Convert class labels that were stored as text back to the target's values."""
    column = getattr(model.data, "frame", {}).get(target, model.data.orig_endog)
    values = pd.unique(np.asarray(column).ravel()).tolist()
    value_by_text = {str(value): value for value in values}
    value_by_text |= {str(float(value)): value for value in values if isinstance(value, int)}
    return [value_by_text.get(str(label), label) for label in labels]
