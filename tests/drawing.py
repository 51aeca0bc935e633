"""Reads a drawn plot, and holds the data and models that the drawing tests share."""

from copy import deepcopy
from functools import cached_property
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox
from oracles import loop, simulated
from plotnine import ggplot
from sklearn.linear_model import LogisticRegression

import geom_ice as gi

DATA, TARGET = simulated(90)
DATA = DATA.assign(side=np.where(DATA.a > 0, "right", "left"), y=TARGET)


def model(d):
    d = d.to_pandas() if isinstance(d, pl.DataFrame) else d
    return np.exp(d.b / 2) * (1 + d.k) + d.a**2 * (1 + (d.g == "p"))


MODELS = {"once": model, "twice": lambda d: 2 * model(d)}
OLS = smf.ols("y ~ b + g + side", DATA.assign(y=DATA.y + 9)).fit()
KINDS = LogisticRegression().fit(DATA[["a", "b"]], DATA.g)  # three classes

GRID = [0.5, 1, 2, 4]
OVER_B = {"model": model, "feature": "b", "grid": GRID}
CURVES = loop(model, DATA, "b", GRID)
BY_LEVEL = loop(model, DATA, "g", "rqp")

PLOT = ggplot(DATA)
RUG = gi.geom_feature_rug()


class Drawn:
    """A plot's layers and artists.

    Laying out the page costs as much as building the plot, and moves nothing that is in data
    coordinates. So it waits until a test reads `figure`, `axes`, `words` or `ticks`.
    """

    def __init__(self, plot):
        plot = deepcopy(plot)
        self._figure = plot.draw()
        built = getattr(plot, "built", plot)  # plotnine 0.16 keeps it apart
        self.layers = [layer.data for layer in built.layers]
        self.geoms = [type(layer.geom).__name__ for layer in built.layers]
        self.are_added = [getattr(layer, "spec", ...) is None for layer in built.layers]
        self.panels = built.layout.layout
        self.axes_before_layout = plot.axs

    @cached_property
    def figure(self):
        self._figure.draw_without_rendering()
        return self._figure

    @property
    def axes(self):
        _ = self.figure  # lays out the page
        return self.axes_before_layout

    @cached_property
    def words(self):
        return {text.get_text() for text in self.figure.findobj(Text) if text.get_visible()}

    @property
    def text(self):
        """All words, without their line breaks."""
        return " | ".join(" ".join(word.split()) for word in self.words)

    def series(self, statistic):
        """The points of one statistic, from whichever layers draw it."""
        points = pd.concat(self.layers)
        return points[points.statistic == statistic].sort_values(["PANEL", "x"])

    def collections(self, kind, panel=0):
        artists = self.axes_before_layout[panel].collections
        return [artist for artist in artists if isinstance(artist, kind)]

    def lines(self, index=-1, panel=0):
        """The lines of one collection, as (lines, points, xy)."""
        return np.array(self.collections(LineCollection, panel)[index].get_segments())

    def boxes(self, panel=0):
        """Left, bottom, right and top of each shape."""
        paths = self.collections(PolyCollection, panel)[0].get_paths()
        return np.array([path.get_extents().extents for path in paths])

    def ticks(self, panel=0):
        return [label.get_text() for label in self.axes[panel].get_xticklabels()]


def saved(plot, kind):
    plot.save(file := BytesIO(), format=kind, verbose=False)
    return file.getvalue()


def outline(text):
    """The box of a text, turned as it is, and less the blank above and below its letters."""
    angle, middle = text.get_rotation(), text.get_window_extent().get_points().mean(axis=0)
    text.set_rotation(0)
    width, height = text.get_window_extent().size - [
        1,
        0.25 * text.get_fontsize() * text.figure.dpi / 72,
    ]
    text.set_rotation(angle)
    box = Bbox.from_bounds(-width / 2, -height / 2, width, height)
    corners = box.corners()[[0, 1, 3, 2, 0]]
    return Path(Affine2D().rotate_deg(angle).translate(*middle).transform(corners))


def faults_of(plot):
    figure, texts, draw = plot.draw(), [], Text.draw
    figure.draw_without_rendering()
    with pytest.MonkeyPatch.context() as recording:  # only what is really drawn counts
        recording.setattr(
            Text, "draw", lambda text, renderer: (texts.append(text), draw(text, renderer))
        )
        figure.draw_without_rendering()
    shapes = {
        text: outline(text) for text in texts if text.get_visible() and text.get_text().strip()
    }
    page = figure.bbox.padded(0.5)
    faults = [
        f"{text.get_text()!r} is clipped"
        for text, shape in shapes.items()
        if not all(page.contains(*corner) for corner in shape.vertices)
    ]
    faults += [f"{text.get_text()!r} is tiny" for text in shapes if text.get_fontsize() < 4.5]
    boxes = {text: shape.get_extents() for text, shape in shapes.items()}
    for first, second in combinations(shapes, 2):
        if boxes[first].overlaps(boxes[second]) and shapes[first].intersects_path(shapes[second]):
            faults.append(f"{first.get_text()!r} meets {second.get_text()!r}")
    assert len(shapes) > 4
    return faults
