from geom_ice.effects.observed import OBSERVED
from geom_ice.grammar.bases import Stat


class stat_observed(Stat):
    """The mean of the target by level or bin, as points, with intervals if `se=True`.

    It needs no model, and is drawn once however many there are.

    Computed variables
    ------------------
    prediction
        The mean of the target, or with `per=` its rate.
    value
        The level, or the mean of the feature in the bin, which `x` shows.
    lower, upper
        The interval, with `se=True`.
    n, weight
        The rows in the bin, and the sum of their weights or exposure.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + stat_observed(feature="pclass", categorical=True, se=True)
    ... ).show()
    """

    STATISTIC = OBSERVED
