"""The stats. Each declares a statistic from `effects`."""

from geom_ice.effects.ale import ALE
from geom_ice.effects.ale2d import ALE2D
from geom_ice.effects.distribution import DISTRIBUTION
from geom_ice.effects.ice import ICE
from geom_ice.effects.mplot import MPLOT, OBSERVED
from geom_ice.effects.partial_residuals import PARTIAL_RESIDUALS
from geom_ice.effects.pdp import PDP, PDP2D
from geom_ice.grammar.bases import Stat


class stat_ice(Stat):
    """Each row's prediction as one feature moves and its other inputs stay.

    Draws curves, or for a categorical feature, violins with the median marked. Up to 20 rows
    in a layer's own `data` keep their lines across levels.

    Computed variables
    ------------------
    prediction
        The row's prediction, which `y` shows.
    row
        The row's label in the data's index.
    predicted_class
        The class that a classifier gives the row at that point, for `y` or `color`.
    support
        With `fade=True`, how plausible the point is for that row, from 0 to 1.

    Examples
    --------
    {diamonds}
    >>> (
    ...     ggplot(gems, aes(y="price", color="clarity"))
    ...     + stat_ice(model=model, feature="carat")
    ...     + scale_color_cmap_d()
    ... ).show()
    """

    STATISTIC = ICE


class stat_pdp(Stat):
    """Partial dependence: the mean of the ICE curves in each group and panel.

    Draws a line. Levels get points, or bars if they are all that a plot of probabilities shows.

    Computed variables
    ------------------
    prediction
        The summary of all rows' curves, which `y` shows.
    n, weight
        The number of rows, and their summed weight.

    Examples
    --------
    {texas}
    >>> (
    ...     ggplot(houses, aes(y="sales"))
    ...     + stat_pdp(model=model, feature=["year", "month"])
    ... ).show()
    """

    STATISTIC = PDP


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

    Examples
    --------
    {texas}
    >>> (
    ...     ggplot(houses)
    ...     + stat_pdp2d(model=model, features=("year", "month"), observed="sales")
    ... ).show()
    """

    STATISTIC = PDP2D


class stat_ale(Stat):
    """Accumulated local effects: a feature's effect, measured only near real rows.

    Draws a line, or for a categorical feature, points.

    Computed variables
    ------------------
    prediction
        The effect, centred on zero unless `add_mean=True`, which `y` shows.
    n, weight
        The rows at a level, or in the bin that ends at `value`, and their summed weight.

    Examples
    --------
    {diabetes}
    >>> (
    ...     ggplot(patients, aes(y="progression"))
    ...     + stat_ale(model=model, feature="s1", add_mean=True, labels={"s1": "Cholesterol"})
    ...     + stat_mplot(n_bins=6)
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = ALE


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
    {diamonds}
    >>> (
    ...     ggplot(gems)
    ...     + stat_ale2d(model=model, features=("carat", "clarity"), observed="price")
    ... ).show()
    """

    STATISTIC = ALE2D


class stat_mplot(Stat):
    """The mean prediction in bins of a feature, and the mean target if one is named.

    The feature may be any column. Draws lines, or for a categorical feature, points.

    Computed variables
    ------------------
    prediction
        The mean prediction or, on the line of observations, the mean target.
    observed
        The mean target, with `observed=` or a mapped `y`.
    lower, upper
        The interval of the observed mean, with `se=True`.
    n, weight
        The rows in the bin, and their summed weight.

    Examples
    --------
    {cars}
    >>> (
    ...     ggplot(mpg, aes(y="hwy"))
    ...     + stat_mplot(model=ols, feature="displ", n_bins=10)
    ...     + geom_feature_rug()
    ... ).show()
    """

    STATISTIC = MPLOT


class stat_observed(Stat):
    """The mean of the target by level or bin, as points, with intervals if `se=True`.

    It needs no model, and is drawn once however many there are. With `observed=(time, event)` and
    `times=`, the points are Kaplan-Meier estimates.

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
    {titanic}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + stat_observed(feature="pclass", categorical=True, se=True)
    ... ).show()
    """

    STATISTIC = OBSERVED


class stat_partial_residuals(Stat):
    """A point for each row: the PDP at the row's value, plus the row's residual.

    Under `stat_pdp`, the points show where the model misses. They are jittered on levels.

    Computed variables
    ------------------
    prediction
        The partial residual, which `y` shows.
    residual
        The observed value, less the prediction.
    row
        The row's label in the data's index.

    Examples
    --------
    {cars}
    >>> (
    ...     ggplot(mpg, aes(y="hwy"))
    ...     + stat_partial_residuals(model=ols, feature="displ")
    ...     + stat_pdp(se=True)
    ... ).show()
    """

    STATISTIC = PARTIAL_RESIDUALS


class stat_feature_rug(Stat):
    """The stat of `geom_feature_rug`, which reads the reference data and predicts nothing."""

    STATISTIC = DISTRIBUTION
