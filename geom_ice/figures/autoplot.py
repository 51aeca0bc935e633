"""The default plot of a result."""

from dataclasses import replace

import pandas as pd
from plotnine import aes, facet_wrap, ggplot

from geom_ice.effects.result import Dependence
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.grammar.bases import Stat
from geom_ice.settings.docs import documented
from geom_ice.stats import stat_pdp


@documented(usage="autoplot(pdp(model, data, feature))")
def autoplot(result: Dependence) -> ggplot:
    """Draw a result with the distribution of its feature, without predicting anything.

    ICE curves get their mean on top. The first `by` column sets the colour and any others the
    panels; for a pair of features they all set panels.

    Parameters
    ----------
    result
        What `ice`, `pdp`, `pdp2d`, `ale`, `ale2d`, `mplot`, `observed_mean` or `explain` returned.

    Examples
    --------
    {titanic}
    >>> curves = ice(forest, titanic, "age", by="sex", observed="survived")
    >>> (autoplot(curves) + facet_wrap("pclass", labeller="label_both")).show()
    """
    if not isinstance(result, Dependence):
        raise TypeError(
            f"autoplot() takes the result of ice(), pdp() or ale(), not a {type(result).__name__}."
        )
    result = _with_discrete_groups(result)
    # The caption names an input that at= sets to a single value.
    constant = [name for name, values in result.rows.set_inputs.items() if len(values) == 1]
    by = [str(name) for name in result.by if name not in constant]
    mapping = aes(color=by.pop(0)) if by and result.statistic.n_features == 1 else aes()
    plot = ggplot(result.units, mapping) + Stat(model=result)
    if result.has_curves:
        plot += stat_pdp()
    if by:
        plot += facet_wrap(by, labeller="label_both")
    return plot + geom_feature_rug()


def _with_discrete_groups(result: Dependence) -> Dependence:
    """Groups are discrete whatever their dtype, and plotnine needs their names to be text."""

    def discrete(frame: pd.DataFrame) -> pd.DataFrame:
        by = [name for name in result.by if name in frame]
        return frame.astype(dict.fromkeys(by, "category")).rename(columns={n: str(n) for n in by})

    return replace(result, units=discrete(result.units), reference=discrete(result.reference))
