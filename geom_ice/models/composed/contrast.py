"""A model that predicts what changing one input does to each row."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, kind_of, sorted_levels, with_levels
from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import hint, listing, require
from geom_ice.models.model import Fitted, Model
from geom_ice.models.registry import adapt, default_predictions, fits_in, register_model
from geom_ice.models.structures import Part, Parts, Structure


@dataclass(frozen=True, eq=False)
class Change:
    """What `contrast` returns."""

    model: Fitted
    feature: Hashable
    a: object
    b: object

    def predict(self, data: UserFrame) -> Array:
        """Each row's prediction at `a` less that at `b`, for the default outputs."""
        return default_predictions(self, data)


@with_setup
def contrast(model: Fitted, feature: Hashable, a: object, b: object) -> Change:
    """A model that predicts each row with `feature` set to `a`, less the same row at `b`.

    Its curves show how the effect of that change depends on other features. `se=True` works if it
    does for the model.

    Parameters
    ----------
    model : model
        A fitted model, a function, or a list of refits.
    feature : Hashable
        One of its inputs.
    a, b : object
        Two values of that input.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + stat_ice(model=contrast(forest, "sex", "female", "male"), feature="age")
    ...     + stat_pdp()
    ... ).show()

    On a frame small enough to check by hand:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"dose": [0, 1], "age": [30, 50]})
    >>> contrast(lambda d: d.dose * d.age, "dose", 2, 0).predict(data).tolist()
    [60.0, 100.0]
    """
    if isinstance(model, dict):
        raise TypeError("contrast() takes one model. Call it on each model of the dict.")
    if (
        not (pd.api.types.is_scalar(a) and pd.api.types.is_scalar(b))
        or pd.isna([a, b]).any()
        or a == b
    ):
        raise ValueError("contrast() takes two different values, neither of them missing.")
    return Change(model, feature, a, b)


@register_model(Change)
class Contrast(Model):
    """Its inputs are the model's, less the one that it sets."""

    takes_offset = takes_times = applies_links = True  # it hands them on

    @classmethod
    def fits_of(cls, fitted: Change) -> list[Fitted]:
        fits = fits_in(fitted.model)
        return [fitted] if len(fits) == 1 else [replace(fitted, model=fit) for fit in fits]

    @classmethod
    def held_by(cls, fitted: Change) -> Fitted:
        return fitted.model

    def describe(self, data: pd.DataFrame) -> None:
        change, (fit,) = self.fitted, fits_in(self.fitted.model)
        self.model = model = adapt(fit, data, replace(self.settings, label=None))
        taken = [name for name in model.inputs if name not in model.ignored]
        require(change.feature, taken, "The feature of contrast()", f"an input of {model.name}")
        self.values = _as_column([change.a, change.b], data[change.feature])
        self.inputs = [name for name in model.inputs if name != change.feature]
        self.name, self.response, self.ignored = model.name, model.response, model.ignored
        self.categorical, self.takes_any_column = model.categorical, model.takes_any_column
        self.is_rowwise, self.can_be_pickled = model.is_rowwise, model.can_be_pickled
        sides = f" ({change.a} less {change.b})" if kind_of(self.values) == "level" else ""
        sides = sides or f" ({change.feature} at {change.a} less at {change.b})"
        self.outputs = [
            replace(
                own,
                quantity=own.quantity.difference(sides),
                label=own.label and f"Difference in {own.label}{sides}",
            )
            for own in model.outputs
        ]

    @property
    def needs(self) -> list[Hashable]:
        return [name for name in self.model.needs if name != self.fitted.feature]

    def predict(self, frame: pd.DataFrame) -> Array:
        first, second = (self.model.checked_predict(self._at(side, frame)) for side in (0, 1))
        return first - second

    def _at(self, side: int, frame: pd.DataFrame) -> pd.DataFrame:
        moved = frame.copy()  # a model may write into its input
        moved[self.fitted.feature] = self.values.array.take([side]).repeat(len(frame))
        return moved[self.model.needs]

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        return Parts([Part(self.model, partial(self._at, side)) for side in (0, 1)], np.subtract)

    def sensitivity(self) -> tuple[Model, float]:
        slopes = copy(self)
        slopes.model, freedom = self.model.sensitivity()
        slopes.outputs = slopes.model.outputs
        return slopes, freedom


def _as_column(given: list[object], column: pd.Series) -> pd.Series:
    """Values in a column's dtype. A level must be one that the column has."""
    if kind_of(column) == "level":
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        known = list(column.cat.categories if is_declared else sorted_levels(column))
        for value in given if column.dtype.kind != "b" else []:
            if with_levels(pd.Series([value], dtype=object), known).isna().all():
                raise ValueError(
                    f"contrast() got {listing([value])}, which is not a level of {column.name!r} "
                    f"in the data. {hint(value, known)}"
                )
    values = pd.Series(given)
    try:
        cast = values.astype(column.dtype)
    except (TypeError, ValueError):
        cast = None
    if cast is None or (column.dtype.kind in "biu" and (cast != values).any()):
        raise ValueError(
            f"The {column.dtype} column {column.name!r} cannot hold {listing(given)}. Choose "
            "values that it can, or convert it."
        )
    return cast
