"""Finds the adapter for a fitted model, without importing any library the user does not use."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import floats
from geom_ice.models.configured import Configured, Refits
from geom_ice.models.errors import ForgottenOffset
from geom_ice.models.function import Function
from geom_ice.models.linked import Linked, check_linked
from geom_ice.models.model import Fitted, Model, ModelSettings

Adapter = TypeVar("Adapter", bound=type[Model])

ADAPTERS: dict[type | str, type[Model]] = {}  # by class, or by the name of a package
PREDICT_METHODS = ("predict", "predict_proba")
SKLEARN_ATTRIBUTES = (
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
    >>> from plotnine import ggplot
    >>> from geom_ice import Model, register_model, stat_pdp
    >>> from geom_ice.data import titanic
    >>> class Rule:
    ...     slope = 0.01
    >>> @register_model(Rule)
    ... class RuleModel(Model):
    ...     def predict(self, frame):
    ...         return self.fitted.slope * frame["fare"] ** 0.5
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Rule(), feature="fare")).show()
    """
    if not isinstance(kind, type | str) or _is_adapter(kind):
        raise TypeError("Name what the adapter is for, as in @register_model(FittedClass).")

    def register(adapter: Adapter) -> Adapter:
        if not _is_adapter(adapter):
            raise TypeError("@register_model() decorates a subclass of geom_ice.Model.")
        ADAPTERS[kind] = adapter
        return adapter

    return register


def _is_adapter(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Model)


def _package_adapter(package: str) -> type[Model] | None:
    """Return a package's adapter. A built-in one registers itself when it is imported."""
    module = f"geom_ice.models.adapters.{package}"
    if package not in ADAPTERS and package.isidentifier() and find_spec(module):
        import_module(module)
    return ADAPTERS.get(package)


def adapter_for(fitted: Fitted, *, ignore_overrides: bool = False) -> type[Model]:
    """Return the adapter for the model's class, or for its nearest base class that has one.

    A subclass that overrides `predict` must be called through it, so it does not get the adapter
    of its base class unless `ignore_overrides` is set.
    """
    for cls in type(fitted).__mro__:
        adapter = ADAPTERS.get(cls) or _package_adapter(cls.__module__.partition(".")[0])
        if adapter is not None:
            return adapter.specialize(fitted)
        overrides_predict = any(method in vars(cls) for method in PREDICT_METHODS)
        if overrides_predict and not ignore_overrides:
            break
    if can_predict(fitted) and any(hasattr(fitted, name) for name in SKLEARN_ATTRIBUTES):
        return _package_adapter("sklearn") or Function
    return Function


def can_predict(fitted: Fitted) -> bool:
    """Whether an object has `predict` or `predict_proba`."""
    return any(hasattr(fitted, method) for method in PREDICT_METHODS)


def adapt(fitted: Fitted, data: pd.DataFrame, settings: ModelSettings) -> Model:
    """Put a fitted model or a function behind the `Model` interface."""
    if isinstance(fitted, Configured):
        model = adapt(fitted.fitted, data, replace(settings, **fitted.settings))
        check_linked(fitted.settings.get("linked"), [model])
        return model
    if isinstance(fitted, type):
        raise TypeError(f"model= got the class {fitted.__name__}. Pass a fitted instance of it.")
    adapter = adapter_for(fitted)

    def build(settings: ModelSettings) -> Model:
        model = adapter(fitted, data, settings)
        model.check_settings(data)
        return model

    inner = settings if adapter.takes_linked else replace(settings, linked=None)
    model = build(inner) if settings.per is None else build_rate_model(build, data, inner)
    if settings.label is not None:
        model.outputs = [replace(output, label=settings.label) for output in model.outputs]
    is_linked = any(name in model.linkable_columns for name in settings.linked or ())
    if is_linked and not adapter.takes_linked:
        # `per=` may have changed the offset and the exposure.
        settings = replace(settings, offset=model.settings.offset, exposure=model.settings.exposure)
        return Linked(model, data, settings)
    return model


def fits_in(model: Fitted) -> list[Fitted]:
    """Return the fits that make up one model: the items of a list, or the folds of an object.

    The original fit of `bootstrap`'s refits comes before them.
    """
    if isinstance(model, Configured):
        return [replace(model, fitted=fit) for fit in fits_in(model.fitted)]
    if isinstance(model, Refits):
        return [model.original, *model]
    if isinstance(model, list | tuple):
        return list(model)
    return adapter_for(model).split_fits(model)


def unwrapped(model: Fitted) -> Fitted:
    """Return the model or list of fits inside any `as_model` or `contrast`."""
    inner = model.fitted if isinstance(model, Configured) else adapter_for(model).unwrap(model)
    return model if inner is None else unwrapped(inner)


def build_rate_model(
    build: Callable[[ModelSettings], Model], data: pd.DataFrame, settings: ModelSettings
) -> Model:
    """Build a model that predicts rates.

    A model that needs an exposure is given 1. Any other is taken to predict rates already.
    """
    per = settings.per
    if settings.exposure not in (None, 1, per):
        raise ValueError(f"per={per!r} shows rates at an exposure of 1. Leave out exposure=.")
    if settings.exposure is not None:
        settings = replace(settings, exposure=1)
    offset = settings.offset
    if (
        isinstance(offset, str)
        and {offset, per} <= set(data)
        and is_log_of(data[offset], data[per])
    ):
        settings = replace(settings, offset=0)

    try:
        model = build(settings)
    except ForgottenOffset as error:
        if error.may_be_log_of is not None and error.may_be_log_of(per):
            settings = replace(settings, offset=0)
        model = build(replace(settings, exposure=1))

    if model.outputs[0].level is not None:
        raise ValueError(
            f"per= is for totals and their rates, but {model.name} predicts classes. To weight the "
            "rows, use weights."
        )
    return model


def is_log_of(offset: pd.Series, exposure: pd.Series) -> bool:
    """Whether an offset is the log of an exposure in every row."""
    return np.allclose(np.exp(floats(offset)), floats(exposure), rtol=1e-6, atol=0, equal_nan=True)
