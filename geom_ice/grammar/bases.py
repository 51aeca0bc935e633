"""What our stats and geoms derive from. They only gather arguments; the layer does the work."""

from collections.abc import Set
from typing import Any, ClassVar, Unpack

import pandas as pd
from plotnine import aes, ggplot

from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice.effects.dependence import Dependence
from geom_ice.effects.statistic import Statistic
from geom_ice.grammar.build.layer import EffectLayer
from geom_ice.grammar.build.spec import find_class, make_spec
from geom_ice.grammar.docs import document_geom, document_stat
from geom_ice.grammar.flags import GeomFlags, flags_of
from geom_ice.grammar.identity import FrameLayer
from geom_ice.grammar.plotnine_compat import Geom, PlotnineStat, parameters_of
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.settings.keywords import SETTINGS
from geom_ice.settings.layer_keywords import LAYER_SETTINGS, LayerArguments
from geom_ice.settings.values import check_values


@with_setup
class Stat(PlotnineStat):
    """The base of a stat: a subclass sets `STATISTIC` to an instance of a `Statistic`.

    It then takes the arguments that `stat_pdp` does, with the settings of its own statistic.
    `Stat(model=result)` itself draws a stored result, whatever its statistic.

    Examples
    --------
    {setup}
    >>> result = ale(forest, titanic, "age", observed="survived")
    >>> (ggplot() + Stat(model=result, color="firebrick")).show()
    """

    STATISTIC: ClassVar[Statistic | None] = None
    # Listed so that geom_line(stat="ice", model=m) gets as far as the advice in setup_params.
    DEFAULT_PARAMS = dict.fromkeys([*SETTINGS, "model", "feature", "features"]) | {
        "geom": "blank",
        "position": "identity",
    }

    def __init_subclass__(cls) -> None:
        if not isinstance(cls.STATISTIC, Statistic):
            raise TypeError(f"{cls.__name__}.STATISTIC must be an instance of a Statistic.")
        document_stat(cls, cls.STATISTIC)

    def __init__(
        self, mapping: aes | None = None, data: UserFrame = None, **settings: Unpack[LayerArguments]
    ) -> None:
        super().__init__()
        given: dict[str, Any] = dict(settings)
        chosen, model = given.pop("geom", None), given.get("model")
        if isinstance(chosen, Geom):  # plotnine 0.15 is making us the stat of one of its geoms
            raise self._needs_own_layer()
        statistic = self.STATISTIC or (model.statistic if isinstance(model, Dependence) else None)
        if statistic is None:
            raise TypeError("Stat() draws a result: pass model=result, or subclass it.")
        geom = None if chosen is None else find_class("geom", chosen)
        if geom:
            given = {**flags_of(geom).PRESETS, **given}
        self.spec = make_spec(type(self).__name__, statistic, geom, (mapping, data), given)

    def __radd__(self, other: ggplot) -> ggplot:
        return EffectLayer(self.spec).__radd__(other)

    def setup_params(self, data: pd.DataFrame) -> None:
        raise self._needs_own_layer()

    def _needs_own_layer(self) -> TypeError:
        name = type(self).__name__
        return TypeError(
            f"plotnine's geoms do not show {name} the plot's data. Turn it around: "
            f'{name}(geom="line", ...), or whichever geom you want.'
        )


class EffectGeom(GeomFlags, Geom):
    """A subclass names its stat, and also derives from the plotnine geom that has its marks."""

    STAT: ClassVar[type[Stat]]
    IS_OURS = True
    DEFAULT_PARAMS = {"stat": "identity", "position": "identity", "na_rm": False}
    REQUIRED_AES = {"x", "y"}
    # The aesthetic that shows its colour. If only the other of colour and fill is given, that does.
    PAINT: ClassVar[str] = "color"
    # Its stat's settings that do nothing for its own marks, and that help() leaves out.
    UNLISTED: ClassVar[Set[str]] = set()

    def __init_subclass__(cls) -> None:
        assert cls.STAT.STATISTIC is not None
        document_geom(cls, cls.STAT.STATISTIC)

    def __init__(
        self, mapping: aes | None = None, data: UserFrame = None, **settings: Unpack[LayerArguments]
    ) -> None:
        given: dict[str, Any] = dict(settings)
        chosen = given.get("stat") or self.STAT
        stat = find_class("stat", chosen) if isinstance(chosen, str | type) else type(chosen)
        self.spec = None
        if not issubclass(stat, Stat):
            check_values({k: given[k] for k in given.keys() & self.DEFAULT_PARAMS}, LAYER_SETTINGS)
            super().__init__(mapping, data, **given)
            return
        given.pop("stat", None)
        assert stat.STATISTIC is not None
        name, given = type(self).__name__, {**self.PRESETS, **given}
        self.spec = make_spec(name, stat.STATISTIC, type(self), (mapping, data), given)
        super().__init__(**{k: v for k, v in self.spec.style.items() if k in self.DEFAULT_PARAMS})

    def __radd__(self, other: ggplot) -> ggplot:
        layer = EffectLayer(self.spec) if self.spec else FrameLayer(self)
        return layer.__radd__(other)

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        # One mapping serves both lines and bars, and groups split by either never look alike.
        paint, other = ("color", "fill") if self.PAINT == "color" else ("fill", "color")
        is_given = paint in data or paint in self.aes_params or paint in aes_modifiers
        if not is_given and other in self.aes_params:
            self.aes_params[paint] = self.aes_params.pop(other)
        elif not is_given and other in data:
            data[paint], data[other] = data[other], None
        tones = self.params.get("tones", ThemeColors())
        for name, tone in self.THEMED.items():
            if name not in data and name not in self.aes_params:
                data[name] = tones.ink if self.params.get("is_observed") else getattr(tones, tone)
        if "size" not in data and "size" not in self.aes_params:
            data["size"] = self.DEFAULT_AES["size"] * tones.boldness
        return super().use_defaults(data, aes_modifiers)

    def handle_na(self, data: pd.DataFrame) -> pd.DataFrame:
        """Points beyond a scale's limits are left undrawn, without a warning: no number changes."""
        return data


def parameters_like(parent: type[Geom], **own: object) -> dict[str, object]:
    """The `DEFAULT_PARAMS` of a geom that takes those of one of plotnine's, and its own."""
    return parameters_of(parent) | EffectGeom.DEFAULT_PARAMS | own
