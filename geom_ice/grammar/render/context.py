"""What a geom knows about the plot that it is drawn in."""

from dataclasses import dataclass
from typing import Any

from geom_ice.grammar.render.theme import ThemeColors


@dataclass(frozen=True)
class LayerContext:
    """Facts about the theme and the other layers. A geom reads them from `self.context`."""

    theme: ThemeColors = ThemeColors()  # noqa: RUF009 (it is frozen)
    # A layer of ICE curves, or of their distribution, lies under this one.
    over_curves: bool = False
    # A heat map in a dark palette lies under this one.
    over_dark_tiles: bool = False
    # This layer shows observed means, beside another layer's predictions.
    is_observed: bool = False
    # Some layer of the plot draws a summary, such as partial dependence.
    has_summary: bool = False
    # This layer's statistic is the mean of the ICE curves.
    is_plain_mean: bool = False

    def attach_to(self, geom: Any) -> None:
        """Make this the context of a geom."""
        geom.context = self
