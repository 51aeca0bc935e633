"""Gives one model settings of its own."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Unpack

from geom_ice.models.configured import Configured
from geom_ice.models.model import Fitted, ModelSettings
from geom_ice.settings import rules
from geom_ice.settings.declaration import read_declarations
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import SETTINGS, ModelKeywords
from geom_ice.settings.values import check_names, check_values


class AsModelKeywords(ModelKeywords, total=False):
    """Adds what only a single model can be told."""

    fitted_with_offset: bool | None
    """Whether the model was trained with an offset, for where it does not show that itself."""
    groups: Annotated[Hashable, rules.NAME]
    """For a `MixedLM`, the column of its groups. Each row then gets its group's predicted random
    effects, so that ICE draws a curve for each subject. A new subject is an error."""


ACCEPTED = {
    name: setting
    for name, setting in (SETTINGS | read_declarations("Model settings", AsModelKeywords)).items()
    if name in AsModelKeywords.__annotations__ and name in ModelSettings.__annotations__
}


@documented(ACCEPTED, ACCEPTED)
def as_model(
    fitted: Fitted, label: str | None = None, **settings: Unpack[AsModelKeywords]
) -> Configured:
    """A model with settings of its own, which win over those of a layer or a function.

    It goes wherever a model goes, so that models with different inputs, exposure or scale can
    share a figure.

    Parameters
    ----------
    fitted
        A fitted model, a function, or a list of refits.
    label
        The name of what it predicts, for the axis.

    Examples
    --------
    {titanic}
    >>> deaths = as_model(forest, "Chance of dying", output=0)
    >>> (ggplot(titanic) + stat_pdp(model=deaths, feature="age")).show()
    """
    check_names(settings, ACCEPTED, SETTINGS, "as_model()")
    check_values(settings, ACCEPTED)
    if isinstance(fitted, Mapping):
        raise TypeError("as_model() takes one model. Call it on each model of the dict.")
    if not isinstance(label, str | None):
        raise TypeError(f"label= must be text, not {label!r}.")
    named = {} if label is None else {"label": label}
    return Configured(fitted, {**settings, **named})
