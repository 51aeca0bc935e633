"""Tick labels, legend keys and strips: users' text stays text, and large numbers are short."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from plotnine import ggplot, label_both, label_context, label_value

from geom_ice.grammar.build.legend import Legend
from geom_ice.grammar.build.scales.axes import kind_of_scale
from geom_ice.grammar.plotnine_compat import AXES, DiscreteScale, panel_scales, transform_of
from geom_ice.grammar.render.text import MISSING, abbreviated, literal


def _numbers(usual: Callable[[Any], Sequence[str]], breaks: Sequence[float]) -> Sequence[str]:
    """Abbreviated from five figures up, so that years stay whole, and only if nothing is lost."""
    values = np.asarray(breaks, dtype=float)
    is_round = all(np.isclose(float(f"{own:.4g}"), own, rtol=1e-9) for own in values)
    is_large = 1e4 <= np.abs(values).max(initial=0) < 1e15
    return list(map(abbreviated, values)) if is_large and is_round else usual(breaks)


def _levels(names: Mapping[Hashable, str], breaks: Sequence[Hashable]) -> list[str]:
    return [MISSING if pd.isna(own) is True else literal(names.get(own, own)) for own in breaks]


def label_scales(plot: ggplot, legend: Legend) -> None:
    """Label the breaks of every scale that the user has not labelled."""
    for scale in (*plot.scales, *(own for axis in AXES for own in panel_scales(plot, axis))):
        if scale.labels is not True:
            continue
        if isinstance(scale, DiscreteScale):
            key = legend.shown_by.get(scale.aesthetics[0])
            scale.labels = partial(_levels, legend.texts(key) if key else {})
        elif kind_of_scale(scale) == "number":
            scale.labels = partial(_numbers, transform_of(scale).format)


@dataclass
class StripLabeller:
    """One of plotnine's labellers, after names and keys have been given their text."""

    labeller: Callable[[Any], Any]
    legend: Legend

    def __call__(self, details: Any) -> Any:
        details, keys = details.copy(), {column: key for key, column in self.legend.columns.items()}
        variables = {}
        for name, value in details.variables.items():
            texts = self.legend.texts(keys[name]) if name in keys else {}
            text = {str(own): text for own, text in texts.items()}.get(str(value), str(value))
            if name in self.legend.set_inputs and self.labeller is label_value:
                text = f"{self.legend.names.get(name, name)} = {text}"
            variables[self.legend.names.get(name, name)] = MISSING if text == "nan" else text
        details.variables = variables
        details = self.labeller(details)
        # The strip is one text, in which the dollar signs of different variables could pair up.
        dollars = sum(text.count("$") for text in details.variables.values())
        escaped = (
            own.replace("$", r"\$") if dollars > 1 else own for own in details.variables.values()
        )
        details.variables = dict(zip(details.variables, escaped, strict=True))
        return details


def label_strips(plot: ggplot, legend: Legend) -> None:
    """Unless the user has written a labeller of their own."""
    labeller: Any = plot.facet.labeller
    for side in ("cols_labeller", "rows_labeller"):
        given = getattr(labeller, side)
        given = given.labeller if isinstance(given, StripLabeller) else given
        if given in (label_value, label_both, label_context):
            setattr(labeller, side, StripLabeller(given, legend))
