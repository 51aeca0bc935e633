"""Default colours that colour-blind readers can tell apart."""

from plotnine import scale_color_hue, scale_fill_gradient2, scale_fill_hue

from .internals import Scale

# Okabe and Ito's, without the yellow, which is too pale for a line.
BLUE, VERMILION = "#0072B2", "#D55E00"
DISTINCT = [BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]


def _colours(count: int) -> list[str]:
    if count <= len(DISTINCT):
        return DISTINCT[:count]
    from matplotlib import colormaps, colors

    return [colors.to_hex(colormaps["viridis"](0.9 * i / (count - 1))) for i in range(count)]


def discrete_scale(aesthetic: str) -> Scale:
    """For "color" or "fill"."""
    scale: Scale = scale_color_hue() if aesthetic == "color" else scale_fill_hue()
    scale.palette = _colours
    return scale


def diverging_scale() -> Scale:
    """For a fill in which zero means no effect."""
    return scale_fill_gradient2(low="#2166AC", mid="#FFFFFF", high="#B2182B")
