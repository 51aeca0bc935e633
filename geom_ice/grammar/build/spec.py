"""What the user wrote for one layer, sorted and checked as far as it can be without data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from plotnine import aes

from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import require
from geom_ice.calls.call import FeatureNames
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.result import Dependence
from geom_ice.grammar.plotnine_compat import PlotnineGeom, parameters_of, registered
from geom_ice.grammar.traits import is_native, traits_of
from geom_ice.settings.layer_keywords import EVERY_LAYER, LAYER_SETTINGS
from geom_ice.settings.values import check_names, check_values

ADVICE = {
    "by": "Map a colour or a group in aes(), or add a facet.",
    "weights": "Use aes(weight=).",
    "linewidth": "Use size=.",
    "feature": "Use features=(x, y).",
    "features": "Use feature=, which takes a list too; for a pair, use stat_pdp2d.",
}
# plotnine's geoms that only work with their own stat, and ours that do the same job.
REPLACEMENT_GEOMS = {
    "geom_boxplot": "geom_ice_violin",
    "geom_violin": "geom_ice_violin",
    "geom_sina": "geom_ice_violin",
    "geom_contour": "geom_pdp_contour",
    "geom_contour_filled": "geom_pdp_contour",
    "geom_density_2d": "geom_pdp_contour",
}


@dataclass(frozen=True, eq=False)
class LayerSpec:
    """Never copied: every `+` copies a plot, and a model may be large or impossible to copy."""

    caller: str
    statistic: Statistic
    geom: type[PlotnineGeom] | None  # None to choose by the feature
    mapping: aes
    data: UserFrame
    settings: dict[str, Any]  # for the statistic
    style: dict[str, Any]  # for the geom
    names: FeatureNames = field(default_factory=list)  # its features, once it has inherited

    def __deepcopy__(self, memo: object) -> "LayerSpec":
        return self


def find_class(kind: str, given: object) -> Any:
    """A geom or stat class, from the class or its name."""
    if isinstance(given, str):
        name, known = given.removeprefix(f"{kind}_"), registered(kind)
        require(name, known, kind, "known")
        return known[name]
    if not isinstance(given, type):
        raise TypeError(f'{kind}= takes a name or a class, such as "{type(given).__name__}".')
    return given


def default_geom(statistic: Statistic, is_level: bool, is_alone: bool) -> type[PlotnineGeom]:
    """The geom for a kind of feature, in a plot of one share alone or in any other."""
    name = statistic.geoms[is_level]
    if name == "pdp_bar" and not is_alone:  # bars would hide the other layers
        name = "pdp_point"
    return find_class("geom", name)


def style_of(geom: type[PlotnineGeom]) -> set[str]:
    """The parameters and fixed aesthetics that a layer can give a geom."""
    return {*geom.aesthetics(), *parameters_of(geom), *EVERY_LAYER} - {"x", "y", "stat"}


def make_spec(
    caller: str,
    statistic: Statistic,
    geom: type[PlotnineGeom] | None,
    positional: tuple[Any, Any],
    given: Mapping[str, Any],
) -> LayerSpec:
    """Sort a layer's arguments. As in plotnine, the mapping and the data come in either order."""
    mapping, data = positional if isinstance(positional[0], aes | None) else positional[::-1]
    if not isinstance(mapping, aes | None) or hasattr(data, "predict"):
        raise TypeError(f'Name the arguments, as in {caller}(model=m, feature="age").')
    given = {name.replace("colour", "color"): value for name, value in given.items()}
    choices = product([False, True], repeat=2)
    geoms = [geom] if geom else [default_geom(statistic, *choice) for choice in choices]
    asked = asked_of(statistic)
    if isinstance(given.get("model"), Dependence) and not statistic.is_marginal:
        asked.add("model")
    taken = asked.union(*map(style_of, geoms))
    _check_slips(caller, geom, given, taken)
    check_names(given, taken, LAYER_SETTINGS, f"{caller}()")
    settings = {name: value for name, value in given.items() if name in asked}
    style = {name: value for name, value in given.items() if name not in asked}
    if geom and "ymin" in geom.REQUIRED_AES and "se" in asked and "ymin" not in (mapping or {}):
        settings.setdefault("se", True)  # such a geom draws nothing but the band
    is_ours = geom is None or is_native(geom)
    check_values(given if is_ours else settings, LAYER_SETTINGS)
    return LayerSpec(caller, statistic, geom, mapping or aes(), data, settings, style)


def _check_slips(
    caller: str, geom: type[PlotnineGeom] | None, given: Mapping[str, Any], taken: set[str]
) -> None:
    """Refuse what is right elsewhere, saying how it is done here."""
    from matplotlib.colors import is_color_like

    for name in given:
        if name in ADVICE and name not in taken:
            raise TypeError(f"{caller}() takes no {name}=. {ADVICE[name]}")
    for name in ("color", "fill"):
        if isinstance(value := given.get(name), str) and value and not is_color_like(value):
            raise ValueError(f"{value!r} is not a colour. For a column, use aes({name}={value!r}).")
    if geom is None:
        return
    for name, message in traits_of(geom).UNSUPPORTED_SETTINGS.items():
        if given.get(name):
            raise ValueError(message)
    if geom.__name__ in REPLACEMENT_GEOMS:
        raise ValueError(
            f"{geom.__name__} needs its own stat. Use {REPLACEMENT_GEOMS[geom.__name__]}, or draw "
            "it from a result's to_frame()."
        )


def asked_of(statistic: Statistic) -> set[str]:
    """The settings of a layer that go to its statistic, rather than to its geom."""
    taken = set(statistic.takes()) - {"by", "weights"}
    if statistic.needs_model:
        taken.add("model")
    if statistic.per_row:
        taken.add("max_curves")
    if statistic.is_marginal:
        return taken | {"feature", "features"}
    return taken | {"max_levels", "feature" if statistic.n_features == 1 else "features"}
