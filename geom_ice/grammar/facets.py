"""Reads and extends a plot's facet."""

from plotnine import coord_flip, facet_grid, facet_null, facet_wrap, ggplot

from .internals import replace_facet


def facet_variables(plot: ggplot) -> list[str]:
    """The columns and expressions that panels are split by."""
    return [name for side in ("vars", "rows", "cols") for name in getattr(plot.facet, side, ())]


def add_panels(plot: ggplot, columns: list[str]) -> None:
    """Split the panels further. The first of `columns` runs across."""
    facet = plot.facet
    new = [*facet_variables(plot), *reversed(columns)]
    if isinstance(facet, facet_null):
        # Under coord_flip, a grid would tie the feature's axis to its rows.
        wraps = len(new) == 1 or isinstance(plot.coordinates, coord_flip)
        replace_facet(plot, facet_wrap(new) if wraps else facet_grid(new[:-1], new[-1:]))
    elif isinstance(facet, facet_wrap):
        facet.vars = new
    elif isinstance(facet, facet_grid):
        side = "rows" if isinstance(plot.coordinates, coord_flip) else "cols"
        setattr(facet, side, [*getattr(facet, side), *reversed(columns)])
    else:
        raise ValueError(
            f"Map {columns[0].strip()!r} in aes() or in the facet, to tell them apart."
        )


def free_feature_axis(plot: ggplot) -> None:
    """Let each panel have its own x scale."""
    # Under coord_flip, plotnine reads the two as the axes of the page.
    plot.facet.free = plot.facet.free | {
        "y" if isinstance(plot.coordinates, coord_flip) else "x": True
    }
