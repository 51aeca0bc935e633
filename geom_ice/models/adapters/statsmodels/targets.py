"""What a statsmodels model kept of its target: its name, its columns and its classes."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice.models.adapters.formulas import is_bare, mentioned
from geom_ice.models.model import Fitted


class Target(NamedTuple):
    """The target as the model wrote it, or a list of targets; and its classes if it has any."""

    written: str | list[str]
    classes: list[Hashable] | None = None
    is_first: bool = False  # whether the model gives the chance of the first class


def read_target(model: Fitted) -> Target:
    """Of the `model` that a result holds."""
    from statsmodels.discrete.discrete_model import BinaryModel
    from statsmodels.genmod.families import Binomial

    try:
        target = model.data.ynames
    except AttributeError:  # it would make up a name from data that has been removed
        target = "y"
    is_binomial = isinstance(getattr(model, "family", None), Binomial)
    if hasattr(model, "labels"):  # ordered
        return Target(str(target), list(model.labels))
    if hasattr(model, "_ynames_map"):  # multinomial
        classes = list(model._ynames_map.values())
        if all("[" in str(name) for name in classes):
            return _split_levels(model, classes)
        return Target(str(target), _as_trained(model, target, classes))
    if not isinstance(target, list):
        values = model.data.orig_endog
        is_binary = (is_binomial or isinstance(model, BinaryModel)) and (
            values is None or np.isin(values, (0, 1)).all()
        )
        return Target(str(target), [0, 1] if is_binary else None)
    if not is_binomial:
        return Target(target)
    if not str(target[0]).endswith("]"):  # successes and failures
        return Target(f"share of {target[0]}")
    return _split_levels(model, target)._replace(is_first=True)  # a binomial on a category


def target_columns(model: Fitted, target: str) -> tuple[Hashable, ...]:
    """The columns that a formula computes its target from; none if it is a column itself."""
    training = getattr(model.data, "frame", None)
    if training is None or target in training or target.startswith("share of "):
        return ()
    columns = tuple(name for name in mentioned(target) if name in training)
    return () if columns and is_bare(target, columns[0]) else columns


def _split_levels(model: Fitted, names: list[str]) -> Target:
    """Read ["C(y)[0]", "C(y)[1]"] as the target y and its levels."""
    target = re.sub(r"^C\((.*)\)$", r"\1", names[0].partition("[")[0])
    levels = [name.partition("[")[2][:-1] for name in names]
    return Target(target, _as_trained(model, target, levels))


def _as_trained(model: Fitted, target: str, levels: list[str]) -> list[Hashable]:
    """Turn levels that were stored as text back into the target's own values."""
    values = getattr(model.data, "frame", {}).get(target, model.data.orig_endog)
    own = pd.unique(np.asarray(values).ravel()).tolist()
    by_text = {str(value): value for value in own}
    by_text |= {str(float(value)): value for value in own if isinstance(value, int)}
    return [by_text.get(str(level), level) for level in levels]
