"""No text of the contact sheet overlaps another or leaves the page."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from contact_sheet import DATA_SETS, SETTINGS, figures
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox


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
    return plt.matplotlib.path.Path(
        Affine2D().rotate_deg(angle).translate(*middle).transform(corners)
    )


def faults_of(plot):
    figure, texts, draw = plot.draw(), [], Text.draw
    figure.draw_without_rendering()
    with pytest.MonkeyPatch.context() as recording:  # only what is really drawn counts
        recording.setattr(
            Text, "draw", lambda text, renderer: (texts.append(text), draw(text, renderer))
        )
        figure.draw_without_rendering()
    shapes = {own: outline(own) for own in texts if own.get_visible() and own.get_text().strip()}
    page = figure.bbox.padded(0.5)
    faults = [
        f"{own.get_text()!r} is clipped"
        for own, shape in shapes.items()
        if not all(page.contains(*corner) for corner in shape.vertices)
    ]
    faults += [f"{own.get_text()!r} is tiny" for own in shapes if own.get_fontsize() < 4.5]
    boxes = {own: shape.get_extents() for own, shape in shapes.items()}
    for first, second in combinations(shapes, 2):
        if boxes[first].overlaps(boxes[second]) and shapes[first].intersects_path(shapes[second]):
            faults.append(f"{first.get_text()!r} meets {second.get_text()!r}")
    assert len(shapes) > 4
    return faults


@pytest.mark.filterwarnings("ignore:.*Removed .* rows with no bin")
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", DATA_SETS)
def test_every_text_can_be_read(name, setting):
    faults = {title: faults_of(plot + SETTINGS[setting]) for title, plot in figures(name).items()}
    assert {title: own[:2] for title, own in faults.items() if own} == {}


def test_the_check_can_fail():
    import plotnine as p9
    from drawing import DATA

    crowded = (
        p9.ggplot(DATA, p9.aes("a.astype(str)", "b")) + p9.geom_point() + p9.labs(y="long " * 30)
    )
    assert {"meets", "clipped"} <= set(np.concatenate([own.split() for own in faults_of(crowded)]))
