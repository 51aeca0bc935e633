from geom_ice.effects.pdp import PDP2D
from geom_ice.grammar.bases import Stat


class stat_pdp2d(Stat):
    """Partial dependence on two features of any types, as tiles.

    Computed variables
    ------------------
    prediction
        The summary over all rows, which `fill` shows.
    value, value2, quantile, quantile2
        The features' values, which `x` and `y` show, and their quantiles in the reference data.
    n, weight
        The number of rows, and their summed weight.
    support
        With `fade=True`, the share of the rows for which the point is realistic.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic)
    ...     + stat_pdp2d(model=forest, features=("age", "pclass"), observed="survived")
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = PDP2D
