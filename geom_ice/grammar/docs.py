"""The signature and the docstring of a layer: its settings, aesthetics and computed variables."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from geom_ice.grammar.pipeline.spec import accepted_settings, declared_style
from geom_ice.grammar.traits import color_aesthetic
from geom_ice.settings import docs
from geom_ice.settings.declaration import Setting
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
QUANTILE = "The share of the reference data at or below `value`, for a percentile axis."
SUPPORT = "With `fade=True`, the share of the rows for which the point is realistic."


def document_stat(stat: Any) -> None:
    """List a stat's settings in its signature and docstring. Its looks are those of its geom."""
    geoms = " or ".join(f"`geom_{name}`" for name in dict.fromkeys(stat.STATISTIC.geoms))
    looks = {"alpha, color, fill, size, ...": f"Those of its geom, such as {geoms}."}
    sections = _aesthetics(stat, looks) | {COMPUTED: _computed_variables(stat)}
    _document(stat, _settings(stat, {"geom": None}, {}), sections)


def document_geom(geom: Any) -> None:
    """Do the same for a geom. Its computed variables are its stat's, unless it lists its own."""
    stat = geom.STAT
    defaults = {**geom.DEFAULT_PARAMS, **geom.PRESETS, "stat": stat.__name__.removeprefix("stat_")}
    settings = _settings(stat, defaults, declared_style(geom))
    settings = {k: v for k, v in settings.items() if k not in geom.HIDDEN_SETTINGS}
    looks = {name: _default_look(geom, name) for name in sorted(geom.DEFAULT_AES)}
    computed = docs.sections_of(geom).get(COMPUTED) or docs.sections_of(stat)[COMPUTED]
    _document(geom, settings, _aesthetics(stat, looks) | {COMPUTED: computed})


def _computed_variables(stat: Any) -> str:
    """List the variables that a stat's docstring describes, and those that follow from its kind."""
    statistic = stat.STATISTIC
    texts = dict(
        re.findall(r"^(\S.*)\n((?: .*\n?)+)", docs.sections_of(stat).get(COMPUTED, ""), re.M)
    )
    if statistic.n_features == 1:
        texts.setdefault("value", "The feature's value, which `x` shows.")
        texts.setdefault("quantile", QUANTILE)
    if "se" in statistic.settings:
        texts.setdefault("lower, upper", "The confidence band, with `se=True`.")
    if "fade" in statistic.settings:
        texts.setdefault("support", SUPPORT)
    return docs.listed({name: Setting(text=text) for name, text in texts.items()})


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


def _aesthetics(stat: Any, looks: Mapping[str, str]) -> dict[str, str]:
    texts = {
        "x": "The feature, in place of `feature=`; or an `after_stat()` expression.",
        "y": "The target, in place of `observed=`; or an `after_stat()` expression.",
    }
    if "features" in accepted_settings(stat.STATISTIC):
        texts = {"x, y": "The features, unless named; or `after_stat()` expressions."}
    texts["group"] = "Splits the rows, as any discrete aesthetic does."
    texts["tooltip"] = "What `ninejs.interactive` shows, in place of a row's label or the numbers."
    if "weights" in stat.STATISTIC.settings:
        texts["weight"] = "Weights the rows."
    texts |= looks
    return {"Aesthetics": docs.listed({name: Setting(text=text) for name, text in texts.items()})}


def _settings(
    stat: Any, defaults: Mapping[str, object], style: dict[str, Setting]
) -> dict[str, Setting]:
    """Every parameter of a layer, those without a section first."""
    statistic = stat.STATISTIC
    accepted = accepted_settings(statistic) | EVERY_LAYER
    settings = {name: setting for name, setting in LAYER_SETTINGS.items() if name in accepted}
    other = Setting(
        text="A parameter of the geom that draws the marks.", type="object", section="Looks"
    )
    declared = settings | style | {name: LAYER_SETTINGS[name] for name in LEADING}
    for name, default in defaults.items():
        settings[name] = replace(declared.get(name, other), default=default)
    leading = {name: replace(settings[name], section="") for name in LEADING if name in settings}
    for name, default in statistic.defaults.items():
        text = f"A setting of {type(statistic).__name__}."
        leading[name] = Setting(text=text, type=type(default).__name__, default=default)
    return POSITIONAL | leading | {k: v for k, v in settings.items() if k not in leading}


def _document(layer: Any, settings: Mapping[str, Setting], sections: Mapping[str, str]) -> None:
    """A signature belongs to a function, so each class gets an __init__ of its own."""
    inherited = layer.__init__

    def __init__(
        self: object, mapping: object = None, data: object = None, **aesthetics: object
    ) -> None:
        inherited(self, mapping, data, **aesthetics)

    signature = docs.signature_with(__init__, settings)
    aesthetics = inspect.Parameter("aesthetics", inspect.Parameter.VAR_KEYWORD)
    parameters = [*signature.parameters.values(), aesthetics]
    __init__.__signature__ = docs.ShortSignature(parameters)  # type: ignore[attr-defined]
    layer.__init__ = __init__
    common = [
        f"- `{name}`: {text}" for name, text in docs.COMMON_SETTINGS.items() if name in settings
    ]
    summary = "\n".join(["The usual settings, of all that are listed below:\n", *common])
    layer.__doc__ = docs.docstring_with(layer, settings, sections, summary)
