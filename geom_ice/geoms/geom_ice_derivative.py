from geom_ice.geoms.geom_ice import geom_ice


class geom_ice_derivative(geom_ice):
    """The slopes of ICE curves, which coincide unless there is an interaction: `derivative=True`.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + geom_ice_derivative(model=forest, feature="age")
    ...     + geom_pdp()
    ...     + geom_feature_rug()
    ... ).show()
    """

    UNLISTED = {"ratio"}
    PRESETS = {"derivative": True}
