"""Evaluates a layer's mapping for each row, and splits the rows by series, panel and group.

plotnine does slow work for every row that it is given, and facet margins write into them. So it
lays out the panels from one row for each combination of the facet's variables.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from plotnine.exceptions import PlotnineError

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows, group_codes, split_rows
from geom_ice.grammar.build.drawing import KEYS, Drawing
from geom_ice.grammar.build.expressions import mentions
from geom_ice.grammar.build.facets import facet_variables
from geom_ice.grammar.build.legend import Legend
from geom_ice.grammar.plotnine_compat import DiscreteScale, evaluate_facets, evaluate_mapping
from geom_ice.settings.layer_keywords import LAYER_SETTINGS

COMBINATION = "geom_ice combination"


def is_discrete(column: pd.Series) -> bool:
    """Whether plotnine gives a column a discrete scale."""
    return column.dtype.kind in "ObUS"


def evaluate_rows(drawing: Drawing, legend: Legend) -> pd.DataFrame:
    """Fill in `drawing.rows`, and return the combinations of facet variables that they have."""
    skipped = ("x", "y", "weight", *drawing.by_level)
    mapping = {name: own for name, own in drawing.mapped("start").items() if name not in skipped}
    variables = facet_variables(drawing.plot)
    expressions = [*mapping.values(), *variables]
    read = [key for key in KEYS if any(mentions(own, legend.columns[key]) for own in expressions)]
    combinations: list[pd.DataFrame] = []
    made: dict[object, pd.DataFrame] = {}  # series share their rows, unless a key read differs
    for series in drawing.series:
        keys = tuple((key, series.keys[key]) for key in read if key in series.keys)
        if keys not in made:
            data = _with_set_values_as_levels(drawing, mapping)
            for key, value in keys:
                data[legend.columns[key]] = legend.column(key, [value]).repeat(len(data))
            facets = _in_use(drawing, evaluate_facets(variables, data, drawing.plot))
            codes = group_codes(facets)
            made[keys] = _aesthetics(drawing, mapping, data)
            made[keys][COMBINATION] = codes + sum(map(len, combinations))
            combinations.append(facets.iloc[first_rows(codes)])
        drawing.rows.append(made[keys])
    frame = pd.concat(combinations, ignore_index=True)
    frame[COMBINATION] = np.arange(len(frame))
    return frame


def _with_set_values_as_levels(drawing: Drawing, mapping: dict[str, Any]) -> pd.DataFrame:
    """The rows. Each value of `at=` is a key of a legend, unless the plot computes with it."""
    data = drawing.study.whole.copy(deep=False)
    for name in drawing.study.settings["at"] or {}:
        uses = {k: own for k, own in mapping.items() if mentions(own, str(name))}
        scales = [drawing.plot.scales.get_scales(aesthetic) for aesthetic in uses]
        is_plain = all(own == name for own in uses.values())
        if is_plain and all(isinstance(own, DiscreteScale | None) for own in scales):
            data[name] = pd.Categorical(data[name], data[name].drop_duplicates().tolist())
    return data


def row_aesthetics(drawing: Drawing) -> pd.DataFrame:
    """The aesthetics that the first series' rows are drawn with."""
    return drawing.rows[0].drop(columns=["group", COMBINATION])


def _aesthetics(drawing: Drawing, mapping: dict[str, Any], data: pd.DataFrame) -> pd.DataFrame:
    looks = pd.DataFrame()
    if not drawing.statistic.is_marginal:
        looks = evaluate_mapping(mapping, data, drawing.plot) if mapping else looks
    elif paints := [name for name in ("color", "fill") if name in mapping]:
        with suppress(PlotnineError):  # a rug follows them if the reference data has what they need
            looks = evaluate_mapping({paints[0]: mapping[paints[0]]}, data, drawing.plot)
    looks = _in_use(drawing, looks)
    splitting = ["group"] if "group" in looks else [n for n in looks if is_discrete(looks[n])]
    groups = group_codes(looks[splitting])
    if at := list(drawing.study.settings["at"] or {}):  # their curves are never pooled
        groups = group_codes(pd.DataFrame({0: groups, 1: group_codes(drawing.study.frame[at])}))
    if not drawing.draws_each_row:  # a summary keeps only what its rows agree on
        for name in looks.columns.difference(splitting):
            if looks[name].groupby(groups).nunique(dropna=False).max() > 1:
                del looks[name]
    return looks.assign(group=groups)


def _in_use(drawing: Drawing, frame: pd.DataFrame) -> pd.DataFrame:
    rows = drawing.study.rows
    if frame.columns.empty:
        return pd.DataFrame(index=range(len(rows)))
    return frame.iloc[rows].reset_index(drop=True)


def split_into_groups(drawing: Drawing, placed: pd.DataFrame) -> pd.DataFrame:
    """The `rows` of each `series`, `PANEL` and `group`, once the combinations are `placed`."""
    in_panel = placed.groupby("PANEL", observed=True)[COMBINATION].unique()
    split: dict[int, list[tuple[int, int, Array]]] = {}  # series that share rows share the arrays
    records = []
    for number, table in enumerate(drawing.rows):
        if id(table) not in split:
            split[id(table)] = list(_split(table, in_panel))
        records += [(number, *found) for found in split[id(table)]]
    groups = pd.DataFrame(records, columns=["series", "PANEL", "group", "rows"])
    return _thinned(drawing, groups) if drawing.draws_each_row else groups


def _split(table: pd.DataFrame, in_panel: pd.Series) -> Iterator[tuple[int, int, Array]]:
    codes, groups = table[COMBINATION].to_numpy(), table["group"].to_numpy()
    members = dict(enumerate(split_rows(codes - codes.min()), start=codes.min()))
    for panel, combinations in in_panel.items():
        if found := [members[code] for code in combinations if code in members]:
            rows = found[0] if len(found) == 1 else np.sort(np.concatenate(found))
            for group, own in enumerate(split_rows(groups[rows])):
                if len(own):
                    yield panel, group, rows[own]


def _thinned(drawing: Drawing, groups: pd.DataFrame) -> pd.DataFrame:
    """At most `max_curves` curves a panel, the same rows in every layer and series."""
    most = drawing.spec.settings.get("max_curves", LAYER_SETTINGS["max_curves"].default)
    if most is None:
        return groups
    random = np.random.default_rng(drawing.study.settings["random_state"])
    turn = random.permutation(len(drawing.study.rows))
    n_series = groups.groupby("PANEL")["series"].nunique()
    kept = list(groups["rows"])
    for (panel, _), own in groups.groupby(["PANEL", "series"]).indices.items():
        turns = np.sort(turn[np.concatenate([kept[i] for i in own])])
        last = turns[: max(1, most // n_series[panel])][-1]
        for i in own:
            kept[i] = kept[i][turn[kept[i]] <= last]
    groups = groups.assign(rows=pd.Series(kept, dtype=object))
    return groups[[len(rows) > 0 for rows in kept]].reset_index(drop=True)
