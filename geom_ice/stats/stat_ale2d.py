from geom_ice.effects.ale2d import ALE2D
from geom_ice.grammar.bases import Stat


class stat_ale2d(Stat):
    """The accumulated local interaction of two features, without their main effects.

    Draws a tile for each cell that holds rows, with the mean of the values at its corners.

    Computed variables
    ------------------
    prediction
        The interaction, which `fill` shows.
    value, value2
        The cell's upper edges, or its levels.
    n, weight
        The rows in the cell, and their summed weight.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic.dropna())
    ...     + stat_ale2d(model=forest, features=("age", "sex"), observed="survived")
    ... ).show()
    """

    STATISTIC = ALE2D
