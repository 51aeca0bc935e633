"""What the user wrote for one layer, read and checked as far as it can be without data."""

import re
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from plotnine import aes, geom_bar, stage

from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import require
from geom_ice.calls.features import FeatureNames
from geom_ice.effects.base.effect import RowCurves
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.distribution import Distribution
from geom_ice.effects.result import Dependence
from geom_ice.grammar.plotnine_compat import Axis, PlotnineGeom, parameters_of, registered
from geom_ice.grammar.traits import traits_of
from geom_ice.settings.declaration import Setting
from geom_ice.settings.layer_keywords import EVERY_LAYER, LAYER_SETTINGS
from geom_ice.settings.values import check_names, check_values

UNNAMED = "?"  # in place of a column's name, for an array
RUG_SETTINGS = frozenset({"feature", "features", "reference", "categorical", "labels"})
ADVICE = {
    "by": "Map a colour or a group in aes(), or add a facet.",
    "x": "Use feature=, or aes(x=).",
    "y": "Name the target with observed=, or aes(y=).",
    "weights": "Use aes(weight=).",
    "linewidth": "Use size=.",
    "feature": "Use features=(x, y).",
    "features": "Use feature=, which takes a list too; for a pair, use stat_pdp2d.",
}
Stage = Literal["start", "after_stat", "after_scale"]


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerSpec:
    """A layer's arguments. `settings` go to the statistic, and `style` to the geom."""

    caller: str
    statistic: Statistic
    geom: type[PlotnineGeom] | None  # None to choose by the feature
    mapping: aes = field(default_factory=aes)
    data: UserFrame = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    style: Mapping[str, Any] = field(default_factory=dict)
    names: FeatureNames = field(default_factory=list)  # its features, once it has inherited
    target: object = None  # what the layer or the plot maps y to, before any `after_stat`

    def __deepcopy__(self, memo: object) -> "LayerSpec":
        # Every `+` copies a plot, and a model may be large or impossible to copy.
        return self

    @property
    def is_rug(self) -> bool:
        """A rug follows the other layers, and has no say in their scales, keys or order."""
        return isinstance(self.statistic, Distribution)

    @property
    def is_pair(self) -> bool:
        return len(self.names[0]) == 2

    @property
    def is_text(self) -> bool:
        """Labels stand wherever there is room, so their y need not be that of the marks."""
        return self.geom is not None and "label" in self.geom.REQUIRED_AES

    def position(self, axis: Axis) -> Any:
        """Return the expression of computed variables that an axis shows."""
        defaults = {"x": "value", "y": "value2" if self.is_pair else "prediction"}
        return at_stage(self.mapping, "after_stat").get(axis, defaults[axis])


def accepted_settings(statistic: Statistic) -> Set[str]:
    """Return the keywords of a layer that go to its statistic, rather than to its geom."""
    if isinstance(statistic, Distribution):
        return RUG_SETTINGS
    names = {*statistic.accepted_settings(), "max_levels"} - {"by", "weights"}
    names.add("feature" if statistic.n_features == 1 else "features")
    if statistic.needs_model:
        names.add("model")
    if statistic.shape is RowCurves:
        names.add("max_curves")
    return names


def with_arguments(
    spec: LayerSpec, positional: tuple[Any, Any], keywords: Mapping[str, Any]
) -> LayerSpec:
    """Check a layer's arguments, and sort them into a spec."""
    # As in plotnine, the mapping and the data come in either order.
    mapping, data = positional if isinstance(positional[0], aes | None) else positional[::-1]
    if not isinstance(mapping, aes | None) or hasattr(data, "predict"):
        raise TypeError(f'Name the arguments, as in {spec.caller}(model=m, feature="age").')
    mapping = mapping or aes()
    keywords = {name.replace("colour", "color"): value for name, value in keywords.items()}
    if spec.geom:
        keywords = {**traits_of(spec.geom).PRESETS, **keywords}
    accepted = accepted_settings(spec.statistic)
    # A stat that needs no model can still draw a stored result of its own kind.
    result = keywords.get("model")
    if isinstance(result, Dependence) and type(result.statistic) is type(spec.statistic):
        accepted = {*accepted, "model"}

    if "tooltip" in mapping and spec.geom and not traits_of(spec.geom).SHOWS_TOOLTIPS:
        raise ValueError(f"{spec.geom.__name__} cannot show a tooltip. Map it in another layer.")
    known = set(accepted).union(*map(style_of, _possible_geoms(spec)))
    _check_common_mistakes(spec, keywords, known)
    check_names(keywords, known, LAYER_SETTINGS, f"{spec.caller}()")
    settings = {name: value for name, value in keywords.items() if name in accepted}
    style = {name: value for name, value in keywords.items() if name not in accepted}
    # A statistic's own settings have no rules, whatever their names.
    shared = {name: settings[name] for name in settings if name not in spec.statistic.defaults}
    check_values(shared, LAYER_SETTINGS)
    check_values(style, declared_style(spec.geom) if spec.geom else LAYER_SETTINGS)

    draws_only_band = spec.geom and "ymin" in spec.geom.REQUIRED_AES and "ymin" not in mapping
    if draws_only_band and "se" in accepted:
        settings.setdefault("se", True)
    return replace(spec, mapping=mapping, data=data, settings=settings, style=style)


def find_class(kind: str, name_or_class: object) -> Any:
    """Return a "geom" or "stat" class, given the class or its name."""
    if isinstance(name_or_class, type):
        return name_or_class
    if not isinstance(name_or_class, str):
        raise TypeError(
            f'{kind}= takes a name or a class, such as "{type(name_or_class).__name__}".'
        )
    name, classes = name_or_class.removeprefix(f"{kind}_"), registered(kind)
    require(name, classes, kind, "known")
    return classes[name]


def style_of(geom: type[PlotnineGeom]) -> set[str]:
    """Return the parameters and fixed aesthetics that a layer can give a geom."""
    return {*geom.aesthetics(), *parameters_of(geom), *EVERY_LAYER} - {"x", "y", "stat"}


def declared_style(geom: type[PlotnineGeom]) -> dict[str, Setting]:
    """Return the rules for what a geom inherits from ours. Its other parameters are its own."""
    ours = [base for base in geom.__mro__ if base.__module__.startswith("geom_ice.geoms.")]
    names = EVERY_LAYER.union(*map(style_of, ours))
    return {name: setting for name, setting in LAYER_SETTINGS.items() if name in names}


def _possible_geoms(spec: LayerSpec) -> list[type[PlotnineGeom]]:
    return [spec.geom] if spec.geom else [find_class("geom", name) for name in spec.statistic.geoms]


def _check_common_mistakes(spec: LayerSpec, keywords: Mapping[str, Any], known: set[str]) -> None:
    """Refuse what would be right elsewhere, and say how it is done here."""
    from matplotlib.colors import is_color_like

    for name in keywords:
        if name in ADVICE and name not in known:
            raise TypeError(f"{spec.caller}() takes no {name}=. {ADVICE[name]}")
    for name in ("color", "fill"):
        value = keywords.get(name)
        if isinstance(value, str) and value and not is_color_like(value):
            raise ValueError(f"{value!r} is not a colour. For a column, use aes({name}={value!r}).")
    if spec.geom is None:
        return
    for name, message in traits_of(spec.geom).UNSUPPORTED_SETTINGS.items():
        if keywords.get(name):
            raise ValueError(message)
    # A bar's own stat only counts rows, so it can draw any heights.
    if parameters_of(spec.geom)["stat"] != "identity" and spec.geom is not geom_bar:
        raise ValueError(
            f"{spec.geom.__name__} needs its own stat. Draw it from a result's to_frame(), or use "
            "one of ours, such as geom_ice_violin or geom_pdp_contour."
        )


class MappedColumn(NamedTuple):
    """The column that an aesthetic is mapped to, and whether it is wrapped in `factor()`."""

    name: Hashable
    is_factor: bool = False


def at_stage(mapping: Mapping[str, Any], when: Stage) -> dict[str, Any]:
    """Return the expressions that are evaluated at one stage of the build."""
    expressions = {}
    for name, value in mapping.items():
        expression = getattr(value if isinstance(value, stage) else stage(value), when)
        if expression is not None:
            expressions[name] = expression
    return expressions


def mentions(expression: object, name: str) -> bool:
    """Whether an expression reads a column.

    >>> mentions("100 * prediction", "prediction"), mentions("'prediction'", "prediction")
    (True, False)
    """
    if not isinstance(expression, str):
        return False
    pattern = rf"""(?<![\w.'"]){re.escape(name)}(?![\w'"])"""
    return expression == name or re.search(pattern, expression) is not None


def any_mentions(expressions: Iterable[object], name: str) -> bool:
    return any(mentions(expression, name) for expression in expressions)


def mapped_column(expression: object) -> MappedColumn | None:
    """Return the column that an expression, or a Series, names. A later stage names none."""
    if expression is None or isinstance(expression, stage):
        return None
    name = getattr(expression, "name", expression)
    factor = re.fullmatch(r"factor\((\w+)\)", name) if isinstance(name, str) else None
    if factor:
        return MappedColumn(factor[1], is_factor=True)
    return MappedColumn(name if isinstance(name, Hashable) else UNNAMED)
