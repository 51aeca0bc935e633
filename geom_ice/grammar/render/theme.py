"""Default colours: suited to the theme, and distinct for colour-blind readers and in grey."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from plotnine import ggplot, scale_color_hue, scale_fill_gradient2, scale_fill_hue

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import Scale, themed
from geom_ice.grammar.render.colors import lightness, mixed_with

SMALLEST_TEXT = 5  # points
BLUE, SLATE = "#0072B2", "#5B86A6"
# Okabe and Ito's hues, at lightnesses that lie as far apart as the first few can.
ON_LIGHT = ["#00477E", "#EBA414", "#0A9670", "#2B1630", "#CF74A8", "#8CCBF2", "#A33B00"]
ON_DARK = ["#A8DCFF", "#D96400", "#3CC49C", "#FFFFFF", "#B04E8F", "#F0E442", "#7C8CFF"]


@dataclass(frozen=True)
class ThemeColors:
    """What the theme gives the marks and words that no scale colours."""

    ink: str = "#333333"
    paper: str = "#FFFFFF"  # behind the marks
    text_size: float = 8.8  # of tick labels, in points
    family: str | None = None
    page: tuple[float, float] = (6.4, 4.8)  # inches, which the figure is given only after drawing

    @classmethod
    def of(cls, plot: ggplot) -> "ThemeColors":
        """Read a plot's theme."""
        from matplotlib.colors import to_hex, to_rgba

        fills = (
            themed(plot, name, "facecolor") for name in ("panel_background", "plot_background")
        )
        paper = next((own for own in fills if own and to_rgba(own)[3]), cls.paper)
        ink = themed(plot, "axis_text_x", "color") or themed(plot, "text", "color") or cls.ink
        size = themed(plot, "axis_text_x", "size") or 0.8 * (themed(plot, "text", "size") or 11)
        family, page = themed(plot, "text", "family"), tuple(plot.theme.getp("figure_size"))
        tones = cls(to_hex(ink), to_hex(paper), size, family, page)
        if abs(lightness(tones.ink) - lightness(tones.paper)) > 0.35:
            return tones
        # Tick labels stand outside the panel, whose colour may be too near theirs.
        return replace(tones, ink="#F5F5F5" if tones.is_dark else "#222222")

    @property
    def is_dark(self) -> bool:
        """Whether marks must be light to be seen."""
        return lightness(self.paper) < 0.52

    @property
    def boldness(self) -> float:
        """What default sizes are multiplied by, so that marks grow with the text."""
        return float(np.clip(self.text_size / ThemeColors.text_size, 0.6, 2))

    @property
    def strong(self) -> str:
        """The colour of a summary."""
        return "#7CC7FA" if self.is_dark else BLUE

    @property
    def soft(self) -> str:
        """The colour of many rows."""
        return "#9DBDD6" if self.is_dark else SLATE

    def deepened(self, colours: Array, amount: float) -> Array:
        """Colours moved away from the paper, to stand out from others of their hue."""
        return mixed_with(colours, "white" if self.is_dark else "black", amount)


def _colours(palette: list[str], count: int) -> list[str]:
    if count <= len(palette):
        return palette[:count]
    from matplotlib import colormaps, colors

    low, high = (0.3, 1) if palette is ON_DARK else (0, 0.9)
    return [colors.to_hex(colormaps["viridis"](at)) for at in np.linspace(low, high, count)]


def discrete_scale(aesthetic: str, tones: ThemeColors) -> Scale:
    """For "color" or "fill"."""
    scale: Scale = scale_color_hue() if aesthetic == "color" else scale_fill_hue()
    scale.palette = partial(_colours, ON_DARK if tones.is_dark else ON_LIGHT)
    return scale


def diverging_scale() -> Scale:
    """For a fill in which zero means no effect."""
    return scale_fill_gradient2(low="#2166AC", mid="#FFFFFF", high="#B2182B")
