"""What our stats and geoms derive from. They only gather arguments; the layer does the work."""

from collections.abc import Mapping, Set
from typing import Any, ClassVar, Literal, Unpack, overload

import pandas as pd
from plotnine import aes, ggplot

from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.result import Dependence
from geom_ice.grammar.docs import document_geom, document_stat
from geom_ice.grammar.identity import FrameLayer
from geom_ice.grammar.pipeline.layer import ModelLayer
from geom_ice.grammar.pipeline.spec import LayerSpec, declared_style, find_class, with_arguments
from geom_ice.grammar.plotnine_compat import PlotnineGeom, PlotnineStat
from geom_ice.grammar.traits import GeomTraits, LayerContext, color_aesthetic
from geom_ice.settings.keywords import SETTINGS
from geom_ice.settings.layer_keywords import LayerArguments
from geom_ice.settings.values import check_values


@with_setup
class Stat(PlotnineStat):
    """The base of a stat: a subclass sets `STATISTIC` to an instance of a `Statistic`.

    It then takes the arguments that `stat_pdp` does, with the settings of its own statistic.
    `Stat(model=result)` itself draws a stored result, whatever its statistic.

    Examples
    --------
    {titanic}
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
        document_stat(cls)

    @overload
    def __init__(
        self, mapping: aes | None = None, data: UserFrame = None, **settings: Unpack[LayerArguments]
    ) -> None: ...
    @overload  # a subclass, or its geom, may have parameters of its own
    def __init__(
        self, mapping: aes | None = None, data: UserFrame = None, **settings: Any
    ) -> None: ...
    def __init__(self, mapping: aes | None = None, data: UserFrame = None, **settings: Any) -> None:
        super().__init__()
        geom, model = settings.pop("geom", None), settings.get("model")
        if isinstance(geom, PlotnineGeom):  # plotnine 0.15 is making us the stat of its own geom
            raise self._needs_own_layer()
        statistic = self.STATISTIC or (model.statistic if isinstance(model, Dependence) else None)
        if statistic is None:
            raise TypeError("Stat() draws a result: pass model=result, or subclass it.")
        geom_class = None if geom is None else find_class("geom", geom)
        spec = LayerSpec(caller=type(self).__name__, statistic=statistic, geom=geom_class)
        self.spec = with_arguments(spec, (mapping, data), settings)

    def __radd__(self, other: ggplot) -> ggplot:
        return ModelLayer(self.spec).__radd__(other)

    def setup_params(self, data: pd.DataFrame) -> None:
        raise self._needs_own_layer()

    def _needs_own_layer(self) -> TypeError:
        name = type(self).__name__
        return TypeError(
            f"plotnine's geoms do not show {name} the plot's data. Turn it around: "
            f'{name}(geom="line", ...), or whichever geom you want.'
        )


@with_setup
class Geom(GeomTraits, PlotnineGeom):
    """The base of a geom: a subclass also derives from a plotnine geom, and sets `STAT`.

    It then takes the settings of that stat, and the parameters and aesthetics of the plotnine
    geom. Its `DEFAULT_PARAMS` need list only what is new or different.

    With `se=True` the layer adds a band, or error bars. A geom that draws the columns `lower` and
    `upper` itself sets `DRAWS_BAND = True`.

    Examples
    --------
    {titanic}
    >>> class geom_pdp_step(Geom, geom_step):
    ...     STAT = stat_pdp
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + geom_pdp_step(model=forest, feature="age", direction="mid")
    ... ).show()
    """

    STAT: ClassVar[type[Stat]]
    # The attribute of `ThemeColors` that replaces the default color, or the default fill.
    THEME_COLOR: ClassVar[Literal["ink", "muted", "accent"] | None] = None
    # Settings of the stat that do not affect this geom, and that help() leaves out.
    HIDDEN_SETTINGS: ClassVar[Set[str]] = set()

    context = LayerContext()  # replaced by the layer, when the plot is built

    def __init_subclass__(cls) -> None:
        # plotnine 0.15 does not inherit parameters.
        params: dict[str, Any] = {"position": "identity", "na_rm": False}
        for base in reversed(cls.__mro__):
            params |= vars(base).get("DEFAULT_PARAMS", {})
        cls.DEFAULT_PARAMS = params | {"stat": "identity"}
        if hasattr(cls, "STAT"):  # a base for other geoms may have none
            _statistic_of(cls.STAT, cls.__name__)
            document_geom(cls)

    @overload
    def __init__(
        self, mapping: aes | None = None, data: UserFrame = None, **settings: Unpack[LayerArguments]
    ) -> None: ...
    @overload  # a subclass, or its geom, may have parameters of its own
    def __init__(
        self, mapping: aes | None = None, data: UserFrame = None, **settings: Any
    ) -> None: ...
    def __init__(self, mapping: aes | None = None, data: UserFrame = None, **settings: Any) -> None:
        name = type(self).__name__
        stat = settings.get("stat") or getattr(self, "STAT", None)
        if stat is None:
            raise TypeError(f"{name} has no stat. In its class, set one such as STAT = stat_pdp.")
        stat_class = find_class("stat", stat) if isinstance(stat, str | type) else type(stat)

        self.spec = None
        if issubclass(stat_class, Stat):
            settings.pop("stat", None)
            statistic = _statistic_of(stat_class, name)
            spec = LayerSpec(caller=name, statistic=statistic, geom=type(self))
            self.spec = with_arguments(spec, (mapping, data), settings)
            super().__init__(**self._params_among(self.spec.style))
        else:  # as with stat="identity", this is an ordinary plotnine geom
            check_values(self._params_among(settings), declared_style(type(self)))
            super().__init__(mapping, data, **settings)

    def __radd__(self, other: ggplot) -> ggplot:
        layer = ModelLayer(self.spec) if self.spec else FrameLayer(self)
        return layer.__radd__(other)

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        """Fill in the color and size from the theme. As plotnine expects, this changes `data`."""
        theme = self.context.theme
        color = color_aesthetic(type(self))
        # Color and fill stand in for each other, so that one mapping serves lines and bars.
        other = "fill" if color == "color" else "color"
        if not self._is_set(color, data) and color not in aes_modifiers:
            if other in self.aes_params:
                self.aes_params[color] = self.aes_params.pop(other)
            elif other in data:
                data[color] = data[other]
                data[other] = None
        if self.THEME_COLOR and not self._is_set(color, data):
            data[color] = getattr(theme, "ink" if self.context.is_observed else self.THEME_COLOR)
        if "size" in self.DEFAULT_AES and not self._is_set("size", data):
            data["size"] = self.DEFAULT_AES["size"] * theme.size_factor
        return super().use_defaults(data, aes_modifiers)

    def handle_na(self, data: pd.DataFrame) -> pd.DataFrame:
        """Leave points beyond a scale's limits undrawn, without a warning: no number changes."""
        return data

    def _is_set(self, aesthetic: str, data: pd.DataFrame) -> bool:
        return aesthetic in data or aesthetic in self.aes_params

    def _params_among(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if name in self.DEFAULT_PARAMS}


def _statistic_of(stat: object, geom_name: str) -> Statistic:
    statistic = getattr(stat, "STATISTIC", None)
    if not isinstance(statistic, Statistic):
        raise TypeError(f"The stat of {geom_name} must be a subclass of Stat, such as stat_pdp.")
    return statistic
