"""The default plot of a result."""

from dataclasses import replace
from typing import Any

import pandas as pd
from plotnine import aes, facet_wrap, ggplot

from ..effects.dependence import Dependence
from ..geoms.geom_feature_rug import geom_feature_rug
from ..stats import stat_ale, stat_ale2d, stat_ice, stat_mplot, stat_pdp, stat_pdp2d

STATS = (stat_ice, stat_pdp, stat_pdp2d, stat_ale, stat_ale2d, stat_mplot)


def autoplot(result: Dependence) -> ggplot:
    """Draw a result with the distribution of its feature, without predicting anything.

    ICE curves get their mean on top. The first `by` column sets the colour and any others the
    panels; for a pair of features they all set panels.

    Parameters
    ----------
    result
        What `ice`, `pdp`, `pdp2d`, `ale`, `ale2d` or `mplot` returned.
    """
    if not isinstance(result, Dependence):
        raise TypeError(
            f"autoplot() takes the result of ice(), pdp() or ale(), not a {type(result).__name__}."
        )
    result = replace(
        result, groups=_as_levels(result.groups), reference=_as_levels(result.reference)
    )
    names = list(dict.fromkeys(tuple(f.name for f in e.features) for e in result.effects))
    stat = next(stat for stat in STATS if result.statistic == stat.STATISTIC)
    by, paired = list(result.groups.columns), len(names[0]) == 2
    asked: dict[str, Any] = {"features": names[0]} if paired else {"feature": [n for (n,) in names]}
    plot = ggplot(result.groups, aes(color=by.pop(0)) if by and not paired else aes())
    plot += stat(model=result, **asked)
    if stat is stat_ice:
        plot += stat_pdp()
    if by:
        plot += facet_wrap(by, labeller="label_both")
    return plot + geom_feature_rug()


def _as_levels(by: pd.DataFrame) -> pd.DataFrame:
    """Groups are discrete whatever their dtype, and plotnine needs their names to be text."""
    return by.astype("category").rename(columns=str)
