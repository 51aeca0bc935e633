"""The signature and the docstring of a layer: its settings, aesthetics and computed variables."""

import inspect
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from geom_ice.effects.base.statistic import Statistic
from geom_ice.grammar.build.spec import asked_of
from geom_ice.grammar.traits import color_aesthetic
from geom_ice.settings.declaration import Setting
from geom_ice.settings.docs import docstring_with, listed, sections_of, signature_with
from geom_ice.settings.layer_keywords import EVERY_LAYER, LAYER_SETTINGS

POSITIONAL = {
    "mapping": Setting(
        text="Aesthetics, from `aes()`. The keys `model`, `feature` and `output` work as columns. "
        "Fixed aesthetics, such as `color=`, are keyword arguments.",
        type="aes | None",
    ),
    "data": Setting(
        text="The rows to explain: a frame, or a function of the plot's. By default the plot's.",
        type="DataFrame | function | None",
    ),
}
LEADING = ("model", "feature", "features", "geom", "stat")
COMPUTED = "Computed variables"


def document_stat(stat: Any, statistic: Statistic) -> None:
    """Its looks are those of whichever geom draws it."""
    geoms = " or ".join(f"`geom_{name}`" for name in dict.fromkeys(statistic.geoms))
    looks = {"alpha, color, fill, size, ...": f"Those of its geom, such as {geoms}."}
    _document(stat, statistic, {"geom": None}, set(), _aesthetics(statistic, looks))


def document_geom(geom: Any, statistic: Statistic) -> None:
    """Its computed variables are its stat's, unless it lists its own."""
    looks = {name: _default_look(geom, name) for name in sorted(geom.DEFAULT_AES)}
    more = _aesthetics(statistic, looks) | {COMPUTED: sections_of(geom.STAT).get(COMPUTED, "")}
    stat = geom.STAT.__name__.removeprefix("stat_")
    parameters = {**geom.DEFAULT_PARAMS, **geom.PRESETS, "stat": stat}
    _document(geom, statistic, parameters, geom.HIDDEN_SETTINGS, more)


def _default_look(geom: Any, name: str) -> str:
    default = geom.DEFAULT_AES[name]
    color = color_aesthetic(geom)
    if name == color and geom.THEME_COLOR:
        return "By default chosen to suit the theme."
    if name in ("color", "fill") and name != color:
        return f"Stands in for `{color}`, if that is not given."
    if name == "size":
        return f"By default {default}, growing with the theme's text."
    return "By default chosen to suit the data." if default is None else f"By default {default!r}."


def _aesthetics(statistic: Statistic, looks: Mapping[str, str]) -> dict[str, str]:
    texts = {
        "x": "The feature, in place of `feature=`; or an `after_stat()` expression.",
        "y": "The target, in place of `observed=`; or an `after_stat()` expression.",
    }
    if statistic.n_features == 2 or statistic.is_marginal:
        texts = {"x, y": "The features, unless named; or `after_stat()` expressions."}
    texts["group"] = "Splits the rows, as any discrete aesthetic does."
    if "weights" in statistic.takes() or statistic.is_marginal:
        texts["weight"] = "Weights the rows."
    texts |= looks
    return {"Aesthetics": listed({name: Setting(text=text) for name, text in texts.items()})}


def _document(
    layer: Any,
    statistic: Statistic,
    parameters: Mapping[str, object],
    unlisted: Set[str],
    more: Mapping[str, str],
) -> None:
    """Give a class an __init__ of its own, whose signature lists its settings."""
    inherited = layer.__init__

    def __init__(
        self: object, mapping: object = None, data: object = None, **aesthetics: object
    ) -> None:
        inherited(self, mapping, data, **aesthetics)

    wanted = (asked_of(statistic) | EVERY_LAYER | parameters.keys()) - unlisted
    settings = {
        name: replace(setting, default=parameters[name]) if name in parameters else setting
        for name, setting in LAYER_SETTINGS.items()
        if name in wanted
    }
    leading = POSITIONAL | {
        name: replace(settings.pop(name), section="") for name in LEADING if name in settings
    }
    for name, default in statistic.defaults.items():
        text = f"A setting of {type(statistic).__name__}."
        leading[name] = Setting(text=text, type=type(default).__name__, default=default)
        settings.pop(name, None)
    for name, default in parameters.items():
        if name not in LAYER_SETTINGS:
            text = "A parameter of the geom that draws the marks."
            leading[name] = Setting(text=text, type="object", default=default)
    signature = signature_with(__init__, leading | settings)
    aesthetics = inspect.Parameter("aesthetics", inspect.Parameter.VAR_KEYWORD)
    __init__.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=[*signature.parameters.values(), aesthetics]
    )
    layer.__init__ = __init__
    layer.__doc__ = docstring_with(layer, leading | settings, more)
