"""What our stats and geoms derive from. They only gather arguments; the layer does the work."""

from typing import Any, ClassVar, Unpack

import pandas as pd
from plotnine import aes, ggplot
from plotnine.geoms.geom import geom
from plotnine.stats.stat import stat

from ..effects.effect import Statistic
from ..effects.settings import DEFAULTS, described, document
from .identity import FrameLayer
from .layer import EffectLayer, stock_layer
from .spec import OF_THE_LAYER, OF_THE_QUESTION, LayerSettings, find_class, make_spec

LEADING = {
    "mapping": (
        None,
        "Aesthetics, from `aes()`. The keys `model`, `feature` and `output` work as columns, and "
        "`weight` weights summaries. Fixed aesthetics, such as `color=`, are keyword arguments.",
    ),
    "data": (
        None,
        "The rows to explain: a frame, or a function of the plot's. By default the plot's.",
    ),
}


def _document(cls: Any, owner: Any, extra: set[str]) -> None:
    """Give a class an __init__ of its own, whose signature lists its settings."""
    inherited = cls.__init__

    def __init__(self: Any, mapping: Any = None, data: Any = None, **aesthetics: Any) -> None:
        inherited(self, mapping, data, **aesthetics)

    every, wanted = described(LayerSettings), (OF_THE_QUESTION - owner.unused()) | extra
    order = ["model", "feature", "features", *every]
    settings = {name: every[name] for name in order if name in wanted | OF_THE_LAYER}
    cls.__init__ = __init__
    document(cls, __init__, LEADING | settings)


class EffectStat(stat):
    """A subclass declares its statistic, and its geoms for numbers and for levels."""

    STATISTIC: ClassVar[Statistic | None]
    GEOMS: ClassVar[tuple[str, str]]
    # Listed so that geom_line(stat="ice", model=m) gets as far as the advice in setup_params.
    DEFAULT_PARAMS = dict.fromkeys(OF_THE_QUESTION) | {"geom": "blank", "position": "identity"}

    def __init_subclass__(cls) -> None:
        _document(cls, cls, {"geom"})

    def __init__(
        self, mapping: aes | None = None, data: Any = None, **settings: Unpack[LayerSettings]
    ) -> None:
        super().__init__()
        given: dict[str, Any] = dict(settings)
        chosen = given.pop("geom", None)
        if isinstance(chosen, geom):  # plotnine 0.15 is making us the stat of one of its geoms
            raise self._needs_own_layer()
        chosen = chosen and find_class("geom", chosen)
        self.spec = make_spec(type(self).__name__, type(self), chosen, mapping, data, given)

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

    @classmethod
    def geom_name(cls, is_level: bool, overlaid: bool) -> str:
        """The geom for a kind of feature. Bars would hide other statistics, and become points."""
        name = cls.GEOMS[is_level]
        return "pdp_point" if overlaid and name == "pdp_bar" else name

    @classmethod
    def geom_names(cls) -> set[str]:
        """Every geom that may be chosen."""
        return {
            cls.geom_name(is_level, over) for is_level in (False, True) for over in (False, True)
        }

    @classmethod
    def unused(cls) -> set[str]:
        """The settings that do not apply."""
        if cls.STATISTIC is None:
            return {*DEFAULTS, "model", "max_curves"} - {"reference", "categorical"}
        other_count = "features" if cls.STATISTIC.n_features == 1 else "feature"
        curves = set() if cls.STATISTIC.name == "ICE" else {"max_curves"}
        return cls.STATISTIC.unused | {other_count} | curves


class EffectGeom(geom):
    """A subclass names its stat, and may preset some of that stat's settings."""

    STAT: ClassVar[type[EffectStat]]
    PRESETS: ClassVar[dict[str, Any]] = {}
    FILLED = True
    DEFAULT_PARAMS = {"stat": "identity", "position": "identity", "na_rm": False}
    REQUIRED_AES = {"x", "y"}
    # With stat="identity": the mapping that draws a result's frame.
    FROM_FRAME: ClassVar[dict[str, str]] = {"x": "value", "y": "prediction"}

    def __init_subclass__(cls) -> None:
        _document(cls, cls.STAT, {"stat", *cls.DEFAULT_PARAMS})

    def __init__(
        self, mapping: aes | None = None, data: Any = None, **settings: Unpack[LayerSettings]
    ) -> None:
        given: dict[str, Any] = dict(settings)
        chosen = given.get("stat") or self.STAT
        found = find_class("stat", chosen) if isinstance(chosen, str | type) else type(chosen)
        self.spec = None
        if not issubclass(found, EffectStat):
            super().__init__(mapping, data, **given)
            return
        given.pop("stat", None)
        self.spec = make_spec(
            type(self).__name__, found, type(self), mapping, data, self.PRESETS | given
        )
        super().__init__(**{k: v for k, v in self.spec.style.items() if k in self.DEFAULT_PARAMS})

    def __radd__(self, other: ggplot) -> ggplot:
        own = EffectLayer(self.spec) if self.spec else FrameLayer(stock_layer(self))
        return own.__radd__(other)

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        # Groups split by a fill must not look alike, even in marks that have nothing to fill.
        if not self.FILLED and "color" not in data and "fill" in data:
            data["color"] = data["fill"]
        return super().use_defaults(data, aes_modifiers)

    def handle_na(self, data: pd.DataFrame) -> pd.DataFrame:
        """Points beyond a scale's limits are left undrawn, without a warning: no number changes."""
        return data
