from .geom_ice import geom_ice


class geom_ice_derivative(geom_ice):
    """The slopes of ICE curves, which coincide unless there is an interaction: `derivative=True`.

    Parameters
    ----------
    {settings}
    """

    PRESETS = {"derivative": True}
