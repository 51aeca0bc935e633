"""The base of a model that is made from one other model."""

from copy import copy
from typing import Any

import pandas as pd

from geom_ice.models.model import Fitted, Model, ModelSettings


class _AskInner:
    """An attribute that is read from the inner model, unless the wrapper has set its own."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, wrapper: "Wrapper | None", owner: type) -> Any:
        return self if wrapper is None else getattr(wrapper.inner, self.name)


def ask_inner() -> Any:
    """Return an attribute of a wrapper that its inner model answers."""
    return _AskInner()


class Wrapper(Model):
    """Answers as its `inner` model does. `describe` sets that, and whatever differs from it."""

    inner: Model

    name = ask_inner()
    inputs = ask_inner()
    outputs = ask_inner()
    response = ask_inner()
    categorical = ask_inner()
    ignored = ask_inner()
    takes_any_column = ask_inner()
    is_rowwise = ask_inner()
    can_be_pickled = ask_inner()
    may_have_more_classes = ask_inner()
    linkable_columns = ask_inner()
    computed_target = ask_inner()
    mean_and_slope = ask_inner()

    def __init__(self, fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> None:
        self.fitted = fitted
        self.settings = settings
        self.describe(data)

    def check_settings(self, data: pd.DataFrame) -> None:
        """Refuse nothing, since the inner model was given the same settings."""

    def check_reference(self, reference: pd.DataFrame) -> None:
        self.inner.check_reference(reference)

    def sensitivity(self) -> tuple[Model, float]:
        """Wrap the inner model's gradients. That is right if the wrapper is linear in it."""
        gradients = copy(self)
        gradients.inner, degrees_of_freedom = self.inner.sensitivity()
        gradients.outputs = gradients.inner.outputs
        return gradients, degrees_of_freedom
