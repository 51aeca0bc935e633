"""Reads and extends a plot's facet."""

from copy import copy
from functools import cache
from typing import Any

import pandas as pd
from plotnine import coord_flip, facet_grid, facet_null, facet_wrap, ggplot

from geom_ice.grammar.plotnine_compat import evaluate_facets, replace_facet
from geom_ice.grammar.render.panels import page_axis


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
    """Let each panel have its own x scale. plotnine frees the axes of the page."""
    plot.facet.free = plot.facet.free | {page_axis(plot, "x"): True}


def has_free_feature_axis(plot: ggplot) -> bool:
    """Whether panels have x scales of their own."""
    return bool(facet_variables(plot)) and plot.facet.free[page_axis(plot, "x")]


class OncePerPanel:
    """Mixed into a facet, for the sake of other packages' layers, which know nothing of keys.

    plotnine repeats panels if a layer has only some of their variables, and forgets their order if
    it has one as plain text.
    """

    environment: Any

    def compute_layout(self, data: list[pd.DataFrame], *more: Any) -> pd.DataFrame:
        variables = [name for side in ("vars", "rows", "cols") for name in getattr(self, side, ())]
        frames = [evaluate_facets(variables, own, self).drop_duplicates().copy() for own in data]
        for name in variables:
            _share_categories([own for own in frames if name in own], name)
        whole = [own for own in frames if own.shape[1] == len(variables)]
        if not whole:
            return super().compute_layout(data, *more)  # type: ignore[misc]
        known = pd.concat(whole)
        for own in frames:
            if 0 < own.shape[1] < len(variables):
                rest = known.drop(columns=own.columns).drop_duplicates()
                whole.append(own.merge(rest, how="cross")[variables])
        return super().compute_layout(whole, *more)  # type: ignore[misc]


def _share_categories(frames: list[pd.DataFrame], name: str) -> None:
    ordered = [
        own[name].dtype for own in frames if isinstance(own[name].dtype, pd.CategoricalDtype)
    ]
    if ordered and all(own[name].dropna().isin(ordered[0].categories).all() for own in frames):
        for own in frames:
            own[name] = own[name].astype(ordered[0])


def lay_out_once(plot: ggplot) -> None:
    """Have the facet lay out each panel once, and in order."""
    facet: Any = copy(plot.facet)
    if facet_variables(plot) and not isinstance(facet, OncePerPanel):
        facet.__class__ = _once_per_panel(facet.__class__)
        replace_facet(plot, facet)


@cache
def _once_per_panel(facet: type) -> type:
    return type(facet.__name__, (OncePerPanel, facet), {})
