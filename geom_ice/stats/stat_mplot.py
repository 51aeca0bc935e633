from geom_ice.effects.mplot import MPLOT
from geom_ice.grammar.bases import Stat


class stat_mplot(Stat):
    """The mean prediction in bins of a feature, and the mean target if one is named.

    The feature may be any column. Draws lines, or for a categorical feature, points.

    Computed variables
    ------------------
    prediction
        The mean prediction or, on the line of observations, the mean target.
    value
        The feature's value, which `x` shows.
    quantile
        The share of the reference data at or below `value`, for a percentile axis.
    observed
        The mean target, with `observed=` or a mapped `y`.
    lower, upper
        The interval of the observed mean, with `se=True`.
    n, weight
        The rows in the bin, and their summed weight.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + stat_mplot(model=forest, feature="age", n_bins=10, na_rm=True)
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = MPLOT
