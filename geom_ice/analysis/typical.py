"""A row of typical values, for predictions "with everything else held constant"."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import (
    Array,
    as_numbers,
    comparable,
    kind_of,
    level_codes,
    sorted_levels,
)
from geom_ice._utils.frames import UserFrame, read_frame
from geom_ice._utils.groups import first_rows, group_codes
from geom_ice._utils.messages import as_list, require
from geom_ice.calls.cache import Cache
from geom_ice.calls.rows import name_vectors, weights_of, with_columns
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import Column
from geom_ice.settings.values import Settings, check_values


@documented()
def typical(
    data: UserFrame, by: Column | Sequence[Column] = None, weights: Column = None
) -> UserFrame:
    """Make a row of typical values, or one for each group, to use as a layer's `data`.

    Numbers, dates and ordered categoricals get their lower median, and other columns their
    commonest value. So every value occurs in the data, and every column keeps its dtype. Missing
    values are left out.

    Parameters
    ----------
    data
        A pandas, polars or pyarrow frame, or a lazy one.
    by
        A column's name or its values, or a list of those: one row for each group.
    weights
        Sampling weights, as a column's name or its values.

    Examples
    --------
    {titanic}
    >>> typical(titanic)[["sex", "age", "pclass"]]
        sex   age  pclass
    0  male  28.0       3
    >>> import statsmodels.formula.api as smf
    >>> logit = smf.logit("survived ~ age + sex + C(pclass)", titanic).fit(disp=False)
    >>> both = {"sex": ["female", "male"]}
    >>> (
    ...     ggplot(titanic)
    ...     + stat_pdp(data=typical(titanic), model=logit, feature="age", at=both, se=True)
    ... ).show()
    """
    given = {"by": by, "weights": weights}
    check_values(given)
    frame, kind = read_frame(data)
    named, vectors = name_vectors(given, frame, Cache())
    full = with_columns(frame, vectors)
    names = [] if named["by"] is None else as_list(named["by"])
    for name in names:
        require(name, full.columns, "by")
    row_weights = weights_of(full, Settings(named))
    row_weights = np.ones(len(full)) if row_weights is None else row_weights
    groups = group_codes(full[names])

    columns = {}
    for name, column in full.items():
        if name in frame or name in names:
            positions = _typical_rows(column, groups, row_weights)
            columns[name] = column.iloc[positions].reset_index(drop=True)
    table = pd.DataFrame(columns)
    return table if kind is None else kind.restore(table)


def _typical_rows(column: pd.Series, groups: Array, weights: Array) -> Array:
    """Return for each group the position of a row that has its typical value."""
    positions = first_rows(groups)  # which stay for a group with no values
    usable = np.flatnonzero(column.notna().to_numpy() & (weights > 0))
    values, kind = comparable(column.iloc[usable]), kind_of(column)
    numbers = (
        level_codes(values, sorted_levels(values)) if kind == "level" else as_numbers(values, kind)
    )
    rows = pd.DataFrame(
        {"group": groups[usable], "value": numbers, "weight": weights[usable]}, usable
    )
    rows = rows.sort_values(["group", "value"])
    if kind == "level" and not getattr(column.dtype, "ordered", False):
        totals = rows.groupby(["group", "value"])["weight"].transform("sum")
        chosen = totals.groupby(rows["group"]).idxmax()
    else:
        by_group = rows.groupby("group")["weight"]
        is_past_half = by_group.cumsum() >= by_group.transform("sum") / 2 * (1 - 1e-14)
        chosen = is_past_half.groupby(rows["group"]).idxmax()
    positions[chosen.index] = chosen
    return positions
