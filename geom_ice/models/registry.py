"""Finds the adapter for a fitted model, without importing any library the user does not use."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame, read_frame
from geom_ice.models.configured import Configured
from geom_ice.models.function import Function
from geom_ice.models.linked import Linked
from geom_ice.models.model import Fitted, Model, ModelSettings
from geom_ice.models.rates import as_rate

Adapter = TypeVar("Adapter", bound=type[Model])

ADAPTERS: dict[type | str, type[Model]] = {}
SKLEARN_CONVENTIONS = (
    "classes_",
    "feature_names_in_",
    "n_features_in_",
    "named_steps",
    "predict_proba",
)


def register_model(kind: type | str) -> Callable[[Adapter], Adapter]:
    """Decorate a subclass of `Model`, so that it is used for fitted models of a kind.

    Parameters
    ----------
    kind : type | str
        Their class; or the name of the package that their classes come from, which need not be
        imported. A class wins over its package.

    Examples
    --------
    >>> from plotnine import *
    >>> from geom_ice import *
    >>> from geom_ice.data import titanic
    >>> class Rule:
    ...     slope = 0.01
    >>> @register_model(Rule)
    ... class RuleModel(Model):
    ...     def describe(self, data):
    ...         self.inputs = self.pick_inputs(data, ["fare"])
    ...         self.outputs = [Output(quantity=Quantity("score"))]
    ...     def predict(self, frame):
    ...         return self.fitted.slope * frame["fare"] ** 0.5
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Rule(), feature="fare")).show()
    """
    if not isinstance(kind, type | str) or (isinstance(kind, type) and issubclass(kind, Model)):
        raise TypeError("Name what the adapter is for, as in @register_model(FittedClass).")

    def register(adapter: Adapter) -> Adapter:
        if not (isinstance(adapter, type) and issubclass(adapter, Model)):
            raise TypeError("@register_model() decorates a subclass of geom_ice.Model.")
        ADAPTERS[kind] = adapter
        return adapter

    return register


def _for_package(package: str) -> type[Model] | None:
    """Our own adapters are in modules named after their packages, and register when imported."""
    module = f"geom_ice.models.adapters.{package}"
    if package not in ADAPTERS and package.isidentifier() and find_spec(module):
        import_module(module)
    return ADAPTERS.get(package)


def adapter_for(fitted: Fitted, past_overrides: bool = False) -> type[Model]:
    """The adapter of the model's class, or of the nearest class that it derives from."""
    for cls in type(fitted).__mro__:
        if cls in ADAPTERS:
            return ADAPTERS[cls].suited_to(fitted)
        if adapter := _for_package(cls.__module__.partition(".")[0]):
            return adapter.suited_to(fitted)
        # A subclass with its own predict must be called through it, whatever it derives from.
        if {"predict", "predict_proba"} & vars(cls).keys() and not past_overrides:
            break
    can_predict = hasattr(fitted, "predict") or hasattr(fitted, "predict_proba")
    if can_predict and any(hasattr(fitted, name) for name in SKLEARN_CONVENTIONS):
        return _for_package("sklearn") or Function
    return Function


def adapt(fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> Model:
    """Put a fitted model or a function behind the `Model` interface."""
    while isinstance(fitted, Configured):
        fitted, settings = fitted.fitted, replace(settings, **fitted.settings)
    if isinstance(fitted, type):
        raise TypeError(f"model= got the class {fitted.__name__}. Pass a fitted instance of it.")
    adapter = adapter_for(fitted)

    def make(own: ModelSettings) -> Model:
        made = adapter(fitted, data, own if adapter.applies_links else replace(own, linked=None))
        made.check_settings(data)
        return made

    model = make(settings) if settings.per is None else as_rate(make, data, settings)
    if settings.label is not None:
        model.outputs = [replace(output, label=settings.label) for output in model.outputs]
    if settings.linked and not adapter.applies_links:
        rates = {"offset": model.settings.offset, "exposure": model.settings.exposure}
        return Linked(model, data, replace(settings, **rates))  # type: ignore[arg-type]
    return model


def fits_in(given: Fitted) -> list[Fitted]:
    """The fits that stand for one model: those in a list, or in an object that holds several."""
    if isinstance(given, Configured):
        return [replace(given, fitted=fit) for fit in fits_in(given.fitted)]
    return list(given) if isinstance(given, list | tuple) else adapter_for(given).fits_of(given)


def innermost(given: Fitted) -> Fitted:
    """The model or the list of fits, without any settings or contrast around it."""
    held = given.fitted if isinstance(given, Configured) else adapter_for(given).held_by(given)
    return given if held is None else innermost(held)


def default_predictions(fitted: Fitted, data: UserFrame) -> Array:
    """What one of our own composed models predicts, for its default outputs."""
    frame, kind = read_frame(data)
    frame = frame.reset_index(drop=True)
    fits = [adapt(fit, frame, ModelSettings(frame_kind=kind)) for fit in fits_in(fitted)]
    shown = [own.checked_predict(frame)[:, own.positions_of(own.shown())] for own in fits]
    predicted = np.mean(shown, axis=0)
    return predicted[:, 0] if predicted.shape[1] == 1 else predicted
