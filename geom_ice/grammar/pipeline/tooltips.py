"""Prepares the columns of a layer's data from which ninejs makes tooltips."""

import html
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_path

from geom_ice._utils.messages import short_texts
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.render.text import MISSING
from geom_ice.grammar.traits import traits_of

# ninejs' aesthetics. They do not split rows into groups.
HOVER_AESTHETICS = frozenset({"tooltip", "hover_group", "data_id", "hover_key", "on_click"})


def has_tooltips(data: pd.DataFrame) -> bool:
    return not HOVER_AESTHETICS.isdisjoint(data)


def is_labeled_by_piece(drawing: Drawing, data: pd.DataFrame) -> bool:
    """Whether each piece of its marks has a tooltip, where ninejs would have one for each mark."""
    is_line = issubclass(drawing.geom, geom_path)
    varies = "tooltip" in data and is_line and data.groupby("group")["tooltip"].nunique().max() > 1
    traits = traits_of(drawing.geom)
    if not (traits.DRAWS_ON_CANVAS and traits.SHOWS_TOOLTIPS):
        if varies:
            raise ValueError("This geom has one tooltip a line. Use geom_pdp or geom_ice.")
        return False
    if drawing.draws_each_row:
        return varies or (drawing.call.picks_rows and not is_line and not has_tooltips(data))
    # Unless it is asked to, a summary does not come between the pointer and the rows.
    context = drawing.context
    return has_tooltips(data) or context.over_bands or not context.over_curves


def with_tooltips(drawing: Drawing, data: pd.DataFrame, layer_number: float) -> pd.DataFrame:
    """Make each tooltip plain text. A row's mark that has none shows the row's label."""
    column = "tooltip" if "tooltip" in data or not drawing.draws_each_row else "row"
    if column not in data:
        return data
    codes, values = pd.factorize(data[column], use_na_sentinel=False)
    data["tooltip"] = pd.Categorical(list(map(plain_text, values))).take(codes)
    if not {"hover_group", "data_id"} & set(data):
        # Left to itself, ninejs would highlight the first mark of every layer together.
        marks = data["group"] if issubclass(drawing.geom, geom_path) else np.arange(len(data))
        data["hover_group"] = marks + layer_number / 1000
    return data


def plain_text(value: Any) -> str:
    if isinstance(value, int):  # the usual label of a row, of which there may be a million
        return str(value)
    return MISSING if pd.isna(value) is True else html.escape(short_texts([value])[0])
