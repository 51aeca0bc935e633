"""Reads a drawn plot: its layers' data, its artists and its words."""

from copy import deepcopy

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text
from oracles import simulated

DATA, TARGET = simulated(90)
DATA = DATA.assign(side=np.where(DATA.a > 0, "right", "left"), y=TARGET)


def model(d):
    d = d.to_pandas() if isinstance(d, pl.DataFrame) else d
    return np.exp(d.b / 2) * (1 + d.k) + d.a**2 * (1 + (d.g == "p"))


class Drawn:
    def __init__(self, plot):
        plot = deepcopy(plot)
        self.figure = plot.draw()
        self.figure.draw_without_rendering()
        built = getattr(plot, "built", plot)  # plotnine 0.16 keeps it apart
        self.layers = [layer.data for layer in built.layers]
        self.geoms = [type(layer.geom).__name__ for layer in built.layers]
        self.panels, self.axes = built.layout.layout, plot.axs
        self.words = {text.get_text() for text in self.figure.findobj(Text) if text.get_visible()}

    def collections(self, kind, panel=0):
        return [own for own in self.axes[panel].collections if isinstance(own, kind)]

    def lines(self, which=-1, panel=0):
        """The lines of one collection, as (lines, points, xy)."""
        return np.array(self.collections(LineCollection, panel)[which].get_segments())

    def boxes(self, panel=0):
        """Left, bottom, right and top of each shape."""
        paths = self.collections(PolyCollection, panel)[0].get_paths()
        return np.array([path.get_extents().extents for path in paths])

    def ticks(self, panel=0):
        return [label.get_text() for label in self.axes[panel].get_xticklabels()]
