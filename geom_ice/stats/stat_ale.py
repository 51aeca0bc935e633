from geom_ice.effects.ale import ALE
from geom_ice.grammar.bases import Stat


class stat_ale(Stat):
    """Accumulated local effects: a feature's effect, measured only near real rows.

    Draws a line, or for a categorical feature, points.

    Computed variables
    ------------------
    prediction
        The effect, centred on zero unless `add_mean=True`, which `y` shows.
    value
        The feature's value, which `x` shows.
    quantile
        The share of the reference data at or below `value`, for a percentile axis.
    n, weight
        The rows at a level, or in the bin that ends at `value`, and their summed weight.
    lower, upper
        The confidence band, with `se=True`.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + stat_ale(model=forest, feature="age", na_rm=True)
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = ALE
