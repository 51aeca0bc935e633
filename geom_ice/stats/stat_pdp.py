from geom_ice.effects.pdp import PDP
from geom_ice.grammar.bases import Stat


class stat_pdp(Stat):
    """Partial dependence: the mean of the ICE curves in each group and panel.

    Draws a line. Levels get points, or bars if they are all that a plot of probabilities shows.

    Computed variables
    ------------------
    prediction
        The summary of all rows' curves, which `y` shows.
    value
        The feature's value, which `x` shows.
    quantile
        The share of the reference data at or below `value`, for a percentile axis.
    n, weight
        The number of rows, and their summed weight.
    lower, upper
        The confidence band, with `se=True`.
    support
        With `fade=True`, the share of the rows for which the point is realistic.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + stat_ice(model=forest, feature="age")
    ...     + stat_pdp()
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = PDP
