from geom_ice.geoms.geom_ice import geom_ice


class geom_ice_centered(geom_ice):
    """ICE curves that start from zero, which shows where their shapes differ: `center=True`.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + geom_ice_centered(model=forest, feature="age")
    ...     + geom_feature_rug()
    ... ).show()
    """

    PRESETS = {"center": True}
