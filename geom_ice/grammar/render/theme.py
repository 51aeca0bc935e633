"""Colors as arrays, and defaults that suit the theme, color-blind readers and printing in gray."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import ggplot, scale_color_hue, scale_fill_hue

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import Scale, themed

MIN_TEXT_SIZE = 5  # points
MIN_CONTRAST = 0.35  # between the lightness of ink and of paper
BLUE = "#0072B2"
SLATE = "#5B86A6"
# Okabe and Ito's hues, with the first few as different in lightness as possible.
LIGHT_THEME_PALETTE = "#0A549E #EBA414 #0A9670 #D1689F #8F2600 #8CCBF2 #8455C9 #999933 #222222"
DARK_THEME_PALETTE = "#A8DCFF #D96400 #3CC49C #FFFFFF #B04E8F #F0E442 #7C8CFF #A6A64D #FF9E9E"
MISSING_VALUE_COLOR = "#7F7F7F"


@dataclass(frozen=True)
class ThemeColors:
    """The colors and sizes that a theme implies for marks and text that no scale controls."""

    ink: str = "#333333"  # the foreground
    paper: str = "#FFFFFF"  # the background of the panel
    text_size: float = 8.8  # of tick labels, in points
    family: str | None = None
    # In inches. The figure itself is given its size only after the layers are drawn.
    figure_size: tuple[float, float] = (6.4, 4.8)

    @classmethod
    def of(cls, plot: ggplot) -> "ThemeColors":
        ink = themed(plot, "axis_text_x", "color") or themed(plot, "text", "color") or cls.ink
        base_size = themed(plot, "text", "size") or 11
        theme = cls(
            ink=to_hex(rgba([ink]))[0],
            paper=_background(plot) or cls.paper,
            text_size=themed(plot, "axis_text_x", "size") or 0.8 * base_size,
            family=themed(plot, "text", "family"),
            figure_size=tuple(plot.theme.getp("figure_size")),
        )
        if abs(lightness(theme.ink) - lightness(theme.paper)) > MIN_CONTRAST:
            return theme
        # Tick labels are outside the panel, so their color may not show against its background.
        return replace(theme, ink="#F5F5F5" if theme.is_dark else "#222222")

    @property
    def is_dark(self) -> bool:
        return lightness(self.paper) < 0.52

    @property
    def size_factor(self) -> float:
        """The multiplier of default sizes, so that marks grow with the text."""
        return float(np.clip(self.text_size / ThemeColors.text_size, 0.6, 2))

    @property
    def accent(self) -> str:
        """The default color of a summary."""
        return "#7CC7FA" if self.is_dark else BLUE

    @property
    def muted(self) -> str:
        """The default color of individual curves and their distribution."""
        return "#9DBDD6" if self.is_dark else SLATE


def _background(plot: ggplot) -> str | None:
    """Return the first visible color behind the marks, if there is one."""
    for element in ("panel_background", "plot_background"):
        color = rgba([themed(plot, element, "facecolor") or "none"])
        if color[0, 3] > 0:
            return to_hex(color)[0]
    return None


def any_number_of_patterns(aesthetic: str, count: int) -> list[Any]:
    """Return plotnine's line types or shapes, continued with dashes and dots, or with letters."""
    if aesthetic == "shape":
        letters = (f"${chr(65 + i % 26) * (1 + i // 26)}$" for i in range(count))
        return [*"o^sDv*p8<h>Hd", *letters][:count]
    dashes = [(0, (9, 2, *(1, 2) * n_dots)) for n_dots in range(count - 4)]
    return ["solid", "dashed", "dashdot", "dotted", *dashes][:count]


def discrete_scale(aesthetic: str, theme: ThemeColors) -> Scale:
    """Make a scale of our colors, which gives way to plotnine's hues if it has too few."""
    scale: Scale = scale_color_hue() if aesthetic == "color" else scale_fill_hue()
    colors = (DARK_THEME_PALETTE if theme.is_dark else LIGHT_THEME_PALETTE).split()
    scale.palette = partial(_first_colors, colors, scale.palette)
    return scale


def _first_colors(colors: list[str], hues: Callable[[int], list[str]], count: int) -> list[str]:
    return colors[:count] if count <= len(colors) else hues(count)


def rgba(colors: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """Convert colors to an (n, 4) array. None is transparent; NaN, a missing value, is gray."""
    from matplotlib.colors import to_rgba

    series = pd.Series(colors)
    codes, distinct = pd.factorize(series)
    # Both None and NaN have the code -1, which picks the last entry.
    result = np.array([*map(to_rgba, distinct), to_rgba(MISSING_VALUE_COLOR)])[codes]
    if (codes < 0).any():
        result[[color is None for color in series]] = 0
    result[:, 3] *= np.asarray(alpha, dtype=float)
    return result


def to_hex(colors: Array) -> list[str]:
    """Convert an (n, 4) array to hex strings, without alpha."""
    import matplotlib.colors

    return [matplotlib.colors.to_hex(color) for color in colors]


def coalesce(colors: pd.Series, fallback: pd.Series) -> pd.Series:
    return colors.astype(object).where(colors.notna(), fallback)


def blend(colors: Array, other: str, amount: ArrayLike) -> Array:
    """Move colors a fraction of the way to another color, keeping their alpha."""
    blended = colors.copy()
    blended[:, :3] += np.reshape(amount, (-1, 1)) * (rgba([other])[0, :3] - colors[:, :3])
    return blended


def lightness(color: str) -> float:
    """Return the gray level that a color prints as, from 0 to 1."""
    return float(rgba([color])[0, :3] @ [0.299, 0.587, 0.114])


def alpha_for_count(count: ArrayLike) -> Array:
    """Return an alpha that is 1 for a few marks, and smaller the more of them overlap."""
    return np.clip(2.8 / np.asarray(count) ** 0.4, 0.02, 1)
