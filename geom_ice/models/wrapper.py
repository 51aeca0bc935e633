"""The base of a model that is made from one other model."""

from collections.abc import Hashable
from copy import copy
from typing import Any

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fitted, Model, ModelSettings


class _AskInner:
    """An attribute that is read from the inner model, unless the wrapper has set its own."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, wrapper: "Wrapper | None", owner: type) -> Any:
        return self if wrapper is None else getattr(wrapper.inner, self.name)


def _ask_inner() -> Any:
    return _AskInner()


class Wrapper(Model):
    """Answers as its `inner` model does. `describe` sets that, and whatever differs from it."""

    inner: Model

    name = _ask_inner()
    inputs = _ask_inner()
    outputs = _ask_inner()
    response = _ask_inner()
    categorical = _ask_inner()
    ignored = _ask_inner()
    takes_any_column = _ask_inner()
    is_rowwise = _ask_inner()
    can_be_pickled = _ask_inner()
    may_have_more_classes = _ask_inner()

    def __init__(self, fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> None:
        self.fitted = fitted
        self.settings = settings
        self.describe(data)

    @property
    def linkable_columns(self) -> list[Hashable]:
        return self.inner.linkable_columns

    def check_settings(self, data: pd.DataFrame) -> None:
        """Refuse nothing, since the inner model was given the same settings."""

    def check_reference(self, reference: pd.DataFrame) -> None:
        self.inner.check_reference(reference)

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        return self.inner.computed_target(data)

    def sensitivity(self) -> tuple[Model, float]:
        """Wrap the inner model's gradients. That is right if the wrapper is linear in it."""
        gradients = copy(self)
        gradients.inner, degrees_of_freedom = self.inner.sensitivity()
        gradients.outputs = gradients.inner.outputs
        return gradients, degrees_of_freedom
