"""Gives one model settings of its own."""

from collections.abc import Mapping
from typing import Annotated, Unpack

from geom_ice.models.configured import Configured
from geom_ice.models.model import Fitted, ModelSettings
from geom_ice.settings import rules
from geom_ice.settings.declarations import SETTINGS, Settings, check_values
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import Setting, check_names, declared


class OwnSettings(Settings, total=False):
    """Beside those that a layer can give too."""

    fitted_with_offset: Annotated[
        bool | None,
        Setting(
            None,
            rules.FLAG,
            "Whether the model was trained with an offset, for where it does not show that itself.",
        ),
    ]


TAKEN = {
    name: setting
    for name, setting in declared(OwnSettings).items()
    if name in ModelSettings.__annotations__ and name != "per"  # that also weights the rows
}


@documented(TAKEN, TAKEN)
def as_model(
    fitted: Fitted, label: str | None = None, **settings: Unpack[OwnSettings]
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
    {setup}
    >>> deaths = as_model(forest, "Chance of dying", output=0)
    >>> (ggplot(titanic) + stat_pdp(model=deaths, feature="age")).show()

    With the inputs of a function:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"width": [1, 2], "height": [3, 5], "id": [7, 8]})
    >>> area = as_model(lambda d: d.prod(axis=1), "Area", columns=["width", "height"])
    >>> repr(pdp(area, data, "width")).splitlines()[0]
    "PDP of Area over 'width'"
    """
    check_names(settings, TAKEN, SETTINGS, "as_model()")
    check_values(settings, TAKEN)
    if isinstance(fitted, Mapping):
        raise TypeError("as_model() takes one model. Call it on each model of the dict.")
    if not isinstance(label, str | None):
        raise TypeError(f"label= must be text, not {label!r}.")
    return Configured(fitted, {**settings} if label is None else {**settings, "label": label})
