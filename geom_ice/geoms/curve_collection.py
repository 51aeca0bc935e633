"""placeholder"""

from matplotlib.collections import LineCollection


class CurveCollection(LineCollection):
    pass
