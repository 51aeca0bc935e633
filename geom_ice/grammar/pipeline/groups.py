"""Evaluates a layer's mapping for each row, and splits the rows by series, panel and group.

plotnine does slow work for every row that it is given, and facet margins write into them. So it
is given only one row for each combination of the facet's variables, to lay out the panels from.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows, group_codes, picked, split_rows
from geom_ice.grammar.pipeline.drawing import KEYS, Drawing, Keys
from geom_ice.grammar.pipeline.facets import facet_variables
from geom_ice.grammar.pipeline.spec import any_mentions, mentions
from geom_ice.grammar.pipeline.tooltips import HOVER_AESTHETICS
from geom_ice.grammar.plotnine_compat import DiscreteScale, evaluate_facets, evaluate_mapping

COMBINATION = "geom_ice combination"


class RowAesthetics(NamedTuple):
    """For each row: its aesthetics, those that make its group, that group, and its facets."""

    aesthetics: pd.DataFrame
    splitting: pd.DataFrame
    groups: Array
    combinations: Array


class EvaluatedRows(NamedTuple):
    """The rows' aesthetics in each series, and the combinations of facet variables they have."""

    by_series: list[RowAesthetics]
    combinations: pd.DataFrame


class RowGroup(NamedTuple):
    """The rows of one series in one panel and group."""

    series: int
    panel: int
    group: int
    rows: Array


def is_discrete(column: pd.Series) -> bool:
    return column.dtype.kind in "ObUS"


def evaluate_rows(drawing: Drawing, keys: Keys) -> EvaluatedRows:
    """Evaluate a drawing's mapping and the plot's facet variables, with keys as columns."""
    skipped = ("x", "y", "weight", *drawing.level_aesthetics)
    mapping = {k: v for k, v in drawing.mapped("start").items() if k not in skipped}
    variables = facet_variables(drawing.plot)
    used = [key for key in KEYS if any_mentions([*mapping.values(), *variables], keys.columns[key])]
    combinations: list[pd.DataFrame] = []

    @cache  # series share their rows, unless a key that is used differs between them
    def evaluate(key_values: tuple[tuple[str, Hashable], ...]) -> RowAesthetics:
        data = _with_set_inputs_as_levels(drawing, mapping)
        for key, value in key_values:
            data[keys.columns[key]] = keys.column(key, value, len(data))
        facets = _sampled(drawing, evaluate_facets(variables, data, drawing.plot))
        codes = group_codes(facets)
        first_code = sum(map(len, combinations))
        combinations.append(facets.iloc[first_rows(codes)])
        numbers = (first_code + codes).astype(np.min_scalar_type(first_code + codes.max()))
        return RowAesthetics(*_aesthetics(drawing, mapping, data), numbers)

    by_series = [
        evaluate(tuple((key, series.keys[key]) for key in used if key in series.keys))
        for series in drawing.series
    ]
    frame = pd.concat(combinations, ignore_index=True)
    frame[COMBINATION] = np.arange(len(frame))
    return EvaluatedRows(by_series, frame)


def _with_set_inputs_as_levels(drawing: Drawing, mapping: dict[str, Any]) -> pd.DataFrame:
    """The data, in which each value of `at=` is a level, unless the plot computes with it."""
    data = drawing.call.rows.full.copy(deep=False)
    for name in drawing.call.rows.set_inputs:
        uses = {key: value for key, value in mapping.items() if mentions(value, str(name))}
        scales = [drawing.plot.scales.get_scales(aesthetic) for aesthetic in uses]
        is_used_as_is = all(expression == name for expression in uses.values())
        if is_used_as_is and all(isinstance(scale, DiscreteScale | None) for scale in scales):
            data[name] = pd.Categorical(data[name], data[name].drop_duplicates().tolist())
    return data


def _aesthetics(
    drawing: Drawing, mapping: dict[str, Any], data: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, Array]:
    evaluated = evaluate_mapping(mapping, data, drawing.plot) if mapping else pd.DataFrame()
    aesthetics = _sampled(drawing, evaluated)
    discrete = [name for name, column in aesthetics.items() if is_discrete(column)]
    discrete = [name for name in discrete if name not in HOVER_AESTHETICS]
    splitting = ["group"] if "group" in aesthetics else discrete
    # Curves for different values of at= are never pooled.
    set_inputs = _sampled(drawing, data[list(drawing.call.rows.set_inputs)])
    by = pd.concat([aesthetics[splitting], set_inputs.add_prefix("at ")], axis=1)
    groups = group_codes(by)
    dropped = ["group"]
    if not drawing.draws_each_row:  # a summary keeps only the aesthetics that its rows agree on
        for name in aesthetics.columns.difference(splitting):
            if aesthetics[name].groupby(groups).nunique(dropna=False).max() > 1:
                dropped.append(name)
    if "tooltip" in dropped and mapping["tooltip"] is not drawing.plot.mapping.get("tooltip"):
        raise ValueError("A summary's rows differ in their tooltip. Map it with after_stat().")
    return aesthetics.drop(columns=dropped, errors="ignore"), by, groups


def _sampled(drawing: Drawing, frame: pd.DataFrame) -> pd.DataFrame:
    """Take the rows that `sample=` chose, from a frame that has one for each row of the data."""
    positions = drawing.call.rows.positions
    if frame.columns.empty:
        return pd.DataFrame(index=range(len(positions)))
    return frame.iloc[positions].reset_index(drop=True)


def split_into_groups(rows: EvaluatedRows, with_panels: pd.DataFrame) -> list[RowGroup]:
    """Split the rows, once plotnine has given each of their combinations its panels."""
    by_panel = with_panels.groupby("PANEL", observed=True)[COMBINATION].unique()
    # Series with the same rows get the same arrays, so that their groups are computed only once.
    splits: dict[int, list[tuple[int, int, Array]]] = {}
    groups = []
    for series, table in enumerate(rows.by_series):
        if id(table) not in splits:
            splits[id(table)] = list(_split(table, by_panel))
        groups += [RowGroup(series, *split) for split in splits[id(table)]]
    return groups


def _split(table: RowAesthetics, by_panel: pd.Series) -> Iterator[tuple[int, int, Array]]:
    first = int(table.combinations.min())
    rows_by_code = dict(enumerate(split_rows(table.combinations - first), start=first))
    for panel, codes in by_panel.items():
        parts = [rows_by_code[code] for code in codes if code in rows_by_code]
        if not parts:
            continue
        rows = parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts))
        for group, members in enumerate(split_rows(table.groups[rows])):
            if len(members):
                yield panel, group, picked(rows, members)
