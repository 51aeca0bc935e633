from geom_ice.effects.ice import ICE
from geom_ice.grammar.bases import Stat


class stat_ice(Stat):
    """Each row's prediction as one feature moves and its other inputs stay.

    Draws curves, or for a categorical feature, violins with the median marked. Up to 20 rows
    in a layer's own `data` keep their lines across levels.

    Computed variables
    ------------------
    prediction
        The row's prediction, which `y` shows.
    value
        The feature's value, which `x` shows.
    quantile
        The share of the reference data at or below `value`, for a percentile axis.
    row
        The row's label in the data's index.
    support
        With `fade=True`, how plausible the point is for that row, from 0 to 1.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + stat_ice(model=forest, feature="age")
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = ICE
