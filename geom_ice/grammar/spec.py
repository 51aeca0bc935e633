"""What the user wrote for one layer, and what it inherits from the layer before it."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from plotnine import aes
from plotnine._utils.registry import Registry

from ..effects.effect import Statistic
from ..effects.settings import (
    LEADING,
    OF_ONE_FEATURE,
    Settings,
    check_names,
    check_values,
)
from ..effects.shaping import RULES, is_centred
from ..effects.study import feature_names
from ..models.names import listing, require


class LayerSettings(Settings, total=False):
    """What a layer takes besides the settings of the functions."""

    model: Annotated[Any, None, LEADING["model"][1] + " By default that of the layer before."]
    feature: Annotated[Any, None, LEADING["feature"][1] + " By default inherited, or a mapped `x`."]
    features: Annotated[Any, None, LEADING["features"][1] + " By default a mapped `x` and `y`."]
    geom: Annotated[
        Any, None, "One of ours or plotnine's. By default chosen by the feature's type."
    ]
    stat: Annotated[Any, None, 'Another of our stats, or "identity" to draw a result\'s frame.']
    position: Annotated[Any, None, "A position adjustment. Bars, violins and points dodge."]
    max_curves: Annotated[int | None, 1000, "The most curves drawn in a panel; `None` for all."]
    widths: Annotated[Any, (0.5, 0.9), "The share of the curves that each band holds."]
    kind: Annotated[str, "rug", '"rug", "deciles", "histogram" or "density". Levels get counts.']
    bins: Annotated[int, 8, "About how many contour lines to draw."]
    width: Annotated[float, 0.8, "The share of each level's room that its marks take."]
    na_rm: Annotated[bool, False, "Leave out rows with NaN predictions without a warning."]
    inherit_aes: Annotated[bool, True, "Whether to use the plot's mapping."]
    show_legend: Annotated[Any, None, "Whether the layer appears in legends."]
    raster: Annotated[bool, False, "Draw as pixels, even in a vector format."]
    alpha: Annotated[float, None, ""]
    color: Annotated[Any, None, ""]
    colour: Annotated[Any, None, ""]
    fill: Annotated[Any, None, ""]
    linetype: Annotated[Any, None, ""]
    shape: Annotated[Any, None, ""]
    size: Annotated[float, None, ""]


OF_THE_QUESTION = {*Settings.__annotations__, "model", "feature", "features", "max_curves"}
OF_THE_LAYER = {"inherit_aes", "show_legend", "raster", "position", "na_rm"}
NOT_INHERITED = {"summary", "se", "fade"}
STAND_INS = {
    **dict.fromkeys(["geom_boxplot", "geom_violin", "geom_sina"], "geom_ice_violin"),
    **dict.fromkeys(["geom_contour", "geom_contour_filled", "geom_density_2d"], "geom_pdp_contour"),
}
ADVICE = {
    "by": "Map a colour or a group in aes(), or add a facet.",
    "weights": "Use aes(weight=).",
    "linewidth": "Use size=.",
    "feature": "Use features=(x, y).",
    "features": "Use feature=, which takes a list too; for a pair, use stat_pdp2d.",
}


@dataclass(frozen=True, eq=False)
class Spec:
    """Never copied: every `+` copies a plot, and a model may be large or impossible to copy."""

    caller: str
    stat: Any  # one of our stat classes
    geom: Any  # a geom class, or None to choose by the feature
    mapping: aes
    data: Any
    settings: dict[str, Any]
    style: dict[str, Any] = field(default_factory=dict)  # what the geom is given

    def __deepcopy__(self, memo: Any) -> "Spec":
        return self

    @property
    def statistic(self) -> Statistic | None:
        """What the layer computes; None for a rug."""
        return self.stat.STATISTIC


def find_class(kind: str, given: Any) -> Any:
    """A geom or stat class, from the class or its name."""
    if isinstance(given, str):
        name = given.removeprefix(f"{kind}_")
        known = [n.removeprefix(f"{kind}_") for n in Registry if n.startswith(f"{kind}_")]
        require(name, known, kind, "known")
        return Registry[f"{kind}_{name}"]
    if not isinstance(given, type):
        raise TypeError(f'{kind}= takes a name or a class, such as "{type(given).__name__}".')
    return given


def make_spec(caller: str, stat: Any, geom: Any, first: Any, second: Any, given: Any) -> Spec:
    """Sort a layer's arguments, and refuse those that are wrong whatever the data."""
    mapping, data = (first, second) if isinstance(first, aes | None) else (second, first)
    if not isinstance(mapping, aes | None) or hasattr(data, "predict"):
        raise TypeError(f'Name the arguments, as in {caller}(model=m, feature="age").')
    given = {name.replace("colour", "color"): value for name, value in given.items()}
    geoms = [geom] if geom else [find_class("geom", name) for name in stat.geom_names()]
    drawn = {name for cls in geoms for name in (*cls.aesthetics(), *cls.DEFAULT_PARAMS)}
    known = OF_THE_QUESTION | OF_THE_LAYER | drawn - {"x", "y", "stat"}
    unused = stat.unused() - drawn
    _check_slips(caller, geom, given, known - unused)
    check_names(given, sorted(known), unused, f"{caller}()")
    settings = {name: value for name, value in given.items() if name in OF_THE_QUESTION}
    check_values(settings)
    style = {name: value for name, value in given.items() if name not in settings}
    return Spec(caller, stat, geom, mapping or aes(), data, settings, style)


def _check_slips(caller: str, geom: Any, given: Mapping[str, Any], usable: set[str]) -> None:
    """Refuse what is right elsewhere, saying how it is done here."""
    from matplotlib.colors import is_color_like

    for name in given:
        if name in ADVICE and name not in usable:
            raise TypeError(f"{caller}() takes no {name}=. {ADVICE[name]}")
    for name in ("color", "fill"):
        if isinstance(value := given.get(name), str) and value and not is_color_like(value):
            raise ValueError(f"{value!r} is not a colour. For a column, use aes({name}={value!r}).")
    if geom and geom.__name__ in STAND_INS:
        raise ValueError(
            f"{geom.__name__} needs its own stat. Use {STAND_INS[geom.__name__]}, or draw it from "
            "a result's to_frame()."
        )


def named_by(expression: Any) -> tuple[Hashable, bool] | None:
    """The column that a position is mapped to, and whether it is wrapped in factor()."""
    if expression is None or hasattr(expression, "after_stat"):
        return None
    name = getattr(expression, "name", expression)
    wrapped = re.fullmatch(r"factor\((\w+)\)", name) if isinstance(name, str) else None
    return (wrapped[1], True) if wrapped else (name if isinstance(name, Hashable) else "?", False)


def resolved(spec: Spec, parent: Spec | None, plot_mapping: aes) -> Spec:
    """The layer with all that it inherits; `settings["names"]` lists its features."""
    own = {k: v for k, v in spec.settings.items() if v is not None or k != "model"}
    parent = None if "model" in own else parent
    mapping = spec.mapping.inherit(plot_mapping if spec.style.get("inherit_aes", True) else {})
    names = _names(spec, parent, mapping)
    settings: dict[str, Any] = own | {"names": names}
    if parent is not None:
        settings = _inherited(spec, parent, names, own) | settings
        # A percentile axis is the axis of the layers that follow too.
        if "x" not in spec.mapping and "x" in parent.mapping._calculated:
            mapping["x"] = parent.mapping["x"]
    if spec.statistic and "model" not in settings:
        raise ValueError(f"{spec.caller}() needs model=, or a layer before it that has one.")
    for position, axis in enumerate("xy"[: len(names[0])]):
        if (named := named_by(mapping.get(axis))) is None:
            continue
        if any(own_names[position] != named[0] for own_names in names):
            raise ValueError(
                f"{axis} is mapped to {named[0]!r}, but {spec.caller}() draws "
                f"{listing(n[position] for n in names)} there. Move that mapping to the layer "
                "that needs it, or pass inherit_aes=False."
            )
        if named[1] and not isinstance(settings.get("categorical"), bool):
            settings["categorical"] = {named[0]: True} | (settings.get("categorical") or {})
    return replace(spec, mapping=mapping, settings=settings)


def _names(spec: Spec, parent: Spec | None, mapping: aes) -> list[tuple[Hashable, ...]]:
    counts = [spec.statistic.n_features] if spec.statistic else [1, 2]
    for count in counts:
        if (given := spec.settings.get("feature" if count == 1 else "features")) is not None:
            return feature_names(given, count)
    if (
        parent
        and len(parent.settings["names"][0]) in counts
        and not named_by(spec.mapping.get("x"))
    ):
        return parent.settings["names"]
    mapped = [named_by(mapping.get(axis)) for axis in "xy"[: counts[0]]]
    if not all(mapped):
        example = 'feature="age"' if counts[0] == 1 else 'features=("age", "fare")'
        raise ValueError(f"{spec.caller}() needs to be told what to move, as in {example}.")
    return [tuple(named[0] for named in mapped if named)]


def _inherited(spec: Spec, parent: Spec, names: Any, own: Mapping[str, Any]) -> dict[str, Any]:
    settings = {k: v for k, v in parent.settings.items() if k not in NOT_INHERITED}
    by_feature = {name for name, value in settings.items() if isinstance(value, Mapping)}
    if names != parent.settings["names"]:
        settings = {k: v for k, v in settings.items() if k not in OF_ONE_FEATURE - by_feature}
        center = settings.get("center")
        if is_centred(center) and "center" not in by_feature and center not in RULES:
            settings["center"] = True  # a value of the other feature means nothing here
    if own.keys() & {"grid", "n_grid", "step", "spacing", "limits", "quantiles", "n_bins"}:
        settings.pop("grid", None)
    for name in ("center", "derivative"):
        if spec.statistic and name in spec.statistic.unused and is_centred(settings.get(name)):
            raise ValueError(
                f"{spec.caller}() cannot follow a layer with {name}=: their values would not be "
                "on one scale. Draw it in a plot of its own."
            )
    return settings
