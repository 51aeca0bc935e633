"""Reads and extends a plot's facet, and labels its strips."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from plotnine import (
    coord_flip,
    facet_grid,
    facet_null,
    facet_wrap,
    ggplot,
    label_both,
    label_context,
    label_value,
)

from geom_ice._utils.messages import as_list, short_texts
from geom_ice.grammar.pipeline.drawing import Keys
from geom_ice.grammar.plotnine_compat import Facet, evaluate_facets, replace_facet
from geom_ice.grammar.render.text import MISSING


def facet_variables(plot: ggplot) -> list[str]:
    """Return the columns and expressions that panels are split by."""
    return _variables(plot.facet)


def _variables(facet: object) -> list[str]:
    return [name for side in ("vars", "rows", "cols") for name in getattr(facet, side, ())]


def margin_variables(plot: ggplot) -> list[str]:
    """Return the facet variables that also have a panel of all their values."""
    margins = getattr(plot.facet, "margins", False)
    return facet_variables(plot) if margins is True else as_list(margins or [])


def add_panels(plot: ggplot, columns: list[str]) -> None:
    """Split the panels further. The first of `columns` runs across."""
    facet, added = plot.facet, columns[::-1]
    is_flipped = isinstance(plot.coordinates, coord_flip)
    if isinstance(facet, facet_null):
        # Under coord_flip, a grid would tie the feature's axis to its rows.
        wraps = len(added) == 1 or is_flipped
        replace_facet(plot, facet_wrap(added) if wraps else facet_grid(added[:-1], added[-1:]))
    elif isinstance(facet, facet_wrap):
        facet.vars = [*facet.vars, *added]
    elif isinstance(facet, facet_grid):
        side = "rows" if is_flipped else "cols"
        setattr(facet, side, [*getattr(facet, side), *added])
    else:
        key = columns[0].strip()
        raise ValueError(f"Map {key!r} in aes() or in the facet, to tell them apart.")


def lay_out_panels_once(plot: ggplot) -> None:
    """Correct the facet's layout for other packages' layers, whose data have no keys.

    plotnine repeats panels if a layer has only some of their variables, and forgets their order if
    a layer has one as plain text.
    """
    if facet_variables(plot):
        vars(plot.facet)["compute_layout"] = partial(_compute_layout, plot.facet)


def _compute_layout(facet: Facet, data: list[pd.DataFrame], *args: Any) -> pd.DataFrame:
    variables = _variables(facet)
    frames = [evaluate_facets(variables, each, facet).drop_duplicates().copy() for each in data]
    for name in variables:
        _share_categories([frame for frame in frames if name in frame], name)
    complete = [frame for frame in frames if frame.shape[1] == len(variables)]
    if complete:
        panels = pd.concat(complete)
        for frame in frames:
            if 0 < frame.shape[1] < len(variables):
                lacking = panels.drop(columns=frame.columns).drop_duplicates()
                complete.append(frame.merge(lacking, how="cross")[variables])
    return type(facet).compute_layout(facet, complete or data, *args)


def _share_categories(frames: list[pd.DataFrame], name: str) -> None:
    dtypes = (frame[name].dtype for frame in frames)
    dtype = next((dtype for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)), None)
    if dtype is not None and all(f[name].dropna().isin(dtype.categories).all() for f in frames):
        for frame in frames:
            frame[name] = frame[name].astype(dtype)


def label_strips(plot: ggplot, keys: Keys) -> None:
    """Put labels in the strips, unless the user has written a labeller."""
    labeller: Any = plot.facet.labeller
    for side in ("cols_labeller", "rows_labeller"):
        function = getattr(labeller, side)
        if isinstance(function, StripLabeller):  # from an earlier build of the same plot
            function = function.labeller
        if function in (label_value, label_both, label_context):
            setattr(labeller, side, StripLabeller(function, keys))


@dataclass
class StripLabeller:
    """Calls one of plotnine's labellers, after giving names and keys their text."""

    labeller: Callable[[Any], Any]
    keys: Keys

    def __call__(self, details: Any) -> Any:
        details = details.copy()
        details.variables = {
            self.keys.labels.get(name, name): self._text(name, str(value))
            for name, value in details.variables.items()
        }
        details = self.labeller(details)
        # The strip is one text, in which the dollar signs of different variables could pair up.
        if "".join(details.variables.values()).count("$") > 1:
            details.variables = {k: v.replace("$", r"\$") for k, v in details.variables.items()}
        return details

    def _text(self, name: str, value: str) -> str:
        keys = self.keys
        if name in keys.set_inputs:
            values = keys.set_inputs[name]
            text = dict(zip(map(str, values), short_texts(values), strict=True)).get(value, value)
            return (
                f"{keys.labels.get(name, name)} = {text}" if self.labeller is label_value else text
            )
        for key, column in keys.columns.items():
            if column == name:  # plotnine has turned the key's values into text
                levels = {str(level): level for level in keys.levels[key]}
                return keys.text(key, levels.get(value, value))
        return MISSING if value == "nan" else value
