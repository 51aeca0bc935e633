from .geom_ice import geom_ice


class geom_ice_centered(geom_ice):
    """ICE curves that start from zero, which shows where their shapes differ: `center=True`.

    Parameters
    ----------
    {settings}
    """

    PRESETS = {"center": True}
