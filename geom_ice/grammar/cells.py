"""Evaluates a layer's mapping for each row, and shows plotnine only one row for each facet cell.

plotnine does slow work for every row it is given, and facet margins write into them. So the rows
stay here, and plotnine says only which panels each cell belongs to.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from plotnine import ggplot
from plotnine.exceptions import PlotnineError
from plotnine.facets.facet import eval_facet_vars
from plotnine.mapping.evaluation import evaluate

from ..effects.effect import group_codes, split_rows
from ..models.frames import Array
from .facets import facet_variables
from .keys import Keys, mentions
from .part import Part, Series

CELL = "geom_ice cell"


def is_discrete(column: pd.Series) -> bool:
    """Whether plotnine gives a column a discrete scale."""
    return column.dtype.kind in "ObUS"


@dataclass(eq=False)
class Table:
    """For each row in use: its aesthetics and its group; and the rows of each facet cell."""

    looks: pd.DataFrame
    groups: Array
    facets: pd.DataFrame  # a row for each cell
    members: list[Array]


@dataclass(frozen=True, eq=False)
class Piece:
    """The rows of one series, in one panel and one group."""

    series: Series
    panel: Any
    group: int
    rows: Array
    table: Table


class Cells:
    """The tables of one part, and the frame that stands for them while panels are laid out."""

    def __init__(self, part: Part, plot: ggplot, keys: Keys) -> None:
        self.part, self.tables = part, {}
        self.mapping = {
            name: value
            for name, value in part.spec.mapping._starting.items()
            if name not in ("x", "y", "weight", *part.spec.style)
        }
        variables = facet_variables(plot)
        expressions = [*self.mapping.values(), *variables]
        made: dict[Any, Table] = {}
        for series in part.series:
            given = {
                key: value
                for key, value in series.keys.items()
                if any(mentions(expression, keys.columns[key]) for expression in expressions)
            }
            if (identity := tuple(given.items())) not in made:
                data = part.source.data.copy(deep=False)
                for key, value in given.items():
                    data[keys.columns[key]] = keys.column(key, [value]).repeat(len(data))
                made[identity] = self._table(data, variables, plot)
            self.tables[series] = made[identity]
        self.cells = [(s, i) for s, table in self.tables.items() for i in range(len(table.members))]
        self.frame = pd.concat([table.facets for table in self.tables.values()], ignore_index=True)
        self.frame[CELL] = np.arange(len(self.cells))
        self.looks = next(iter(made.values())).looks

    def _table(self, data: pd.DataFrame, variables: list[str], plot: ggplot) -> Table:
        part = self.part
        if part.statistic:
            looks = evaluate(self.mapping, data, plot.environment)
        else:  # a rug follows the colour, if the reference data has what that needs
            looks = pd.DataFrame()
            with suppress(PlotnineError, KeyError):
                looks = evaluate({"color": self.mapping["color"]}, data, plot.environment)
        facets = eval_facet_vars(data, variables, plot.environment)
        looks, facets = (_in_use(frame, part.source.rows) for frame in (looks, facets))
        splitting = ["group"] if "group" in looks else [n for n in looks if is_discrete(looks[n])]
        groups = group_codes(looks[splitting])
        if not part.draws_each_row:  # a summary keeps only what its rows agree on
            varied = (
                looks.groupby(groups).nunique(dropna=False).max() > 1 if len(looks.columns) else {}
            )
            looks = looks[[name for name in looks if not varied[name]]]
        members = split_rows(group_codes(facets))
        first_rows = facets.iloc[[rows[0] for rows in members]].reset_index(drop=True)
        return Table(looks.drop(columns="group", errors="ignore"), groups, first_rows, members)

    def pieces(self, placed: pd.DataFrame) -> Iterator[Piece]:
        """Split the rows, once plotnine has put `frame` into panels."""
        found: dict[tuple[Any, Series], list[int]] = {}
        for panel, cell in zip(placed["PANEL"], placed[CELL], strict=True):
            series, position = self.cells[cell]
            found.setdefault((panel, series), []).append(position)
        numbers = {series: i for i, series in enumerate(self.part.series)}
        made: dict[Any, list[Array]] = {}  # series that have the same rows share the arrays
        for (panel, series), positions in found.items():
            table = self.tables[series]
            if (identity := (table, *positions)) not in made:
                rows = np.sort(np.concatenate([table.members[i] for i in set(positions)]))
                made[identity] = [rows[own] for own in split_rows(table.groups[rows]) if len(own)]
            for rows in made[identity]:
                group = table.groups[rows[0]] * len(numbers) + numbers[series] + 1
                yield Piece(series, panel, group, rows, table)


def _in_use(frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    if frame.columns.empty:
        return pd.DataFrame(index=range(len(rows)))
    return frame.iloc[rows].reset_index(drop=True)
