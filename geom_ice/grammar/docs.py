"""The signature and the docstring of a layer: its settings, aesthetics and computed variables."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from geom_ice.effects.statistic import Statistic
from geom_ice.grammar.build.layer_settings import LAYER_SETTINGS, OF_EVERY_LAYER, asked_of
from geom_ice.settings.docs import REQUIRED, document, entries, sections_of
from geom_ice.settings.rules import Setting

POSITIONAL = {
    "mapping": Setting(
        None,
        None,
        "Aesthetics, from `aes()`. The keys `model`, `feature` and `output` work as columns. "
        "Fixed aesthetics, such as `color=`, are keyword arguments.",
        type="aes | None",
    ),
    "data": Setting(
        None,
        None,
        "The rows to explain: a frame, or a function of the plot's. By default the plot's.",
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
    _document(geom, statistic, parameters, geom.UNLISTED, more)


def _default_look(geom: Any, name: str) -> str:
    default = geom.DEFAULT_AES[name]
    if name in geom.THEMED:
        return "By default chosen to suit the theme."
    if name in ("color", "fill") and name != geom.PAINT:
        return f"Stands in for `{geom.PAINT}`, if that is not given."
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
    listed = {name: Setting(REQUIRED, None, text) for name, text in {**texts, **looks}.items()}
    return {"Aesthetics": entries(listed)}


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

    wanted = (asked_of(statistic) | OF_EVERY_LAYER | parameters.keys()) - unlisted
    settings = {
        name: replace(setting, default=parameters[name]) if name in parameters else setting
        for name, setting in LAYER_SETTINGS.items()
        if name in wanted
    }
    leading = POSITIONAL | {name: settings.pop(name) for name in LEADING if name in settings}
    for name, default in statistic.defaults.items():
        text = f"A setting of {type(statistic).__name__}."
        leading[name] = Setting(default, None, text, type=type(default).__name__)
    layer.__init__ = __init__
    document(layer, __init__, leading, settings, more)
