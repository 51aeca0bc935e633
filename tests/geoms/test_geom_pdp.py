"""What `geom_pdp` draws."""

import pandas as pd
from drawing import DATA, RUG, Drawn, model
from matplotlib.collections import LineCollection
from oracles import close
from plotnine import ggplot

import geom_ice as gi


def test_a_line_over_curves_has_a_halo():
    settings = {"model": model, "feature": "k"}
    alone, over = (
        Drawn(ggplot(DATA) + layers).collections(LineCollection)[-1]
        for layers in (gi.stat_pdp(**settings), [gi.stat_ice(**settings), gi.stat_pdp()])
    )
    assert [len(line.get_path_effects() or []) for line in (alone, over)] == [0, 1]


def test_few_values_show_their_points_and_counts():
    years = pd.DataFrame({"year": [1999] * 3 + [2008] * 5})
    drawn = Drawn(ggplot(years) + gi.stat_pdp(model=lambda d: d.year - 1999, feature="year") + RUG)
    (dots,) = drawn.axes[0].lines
    close(dots.get_xydata(), [[1999, 0], [2008, 9]])
    assert drawn.ticks() == ["1999", "2008"]
    assert {"3", "5"} <= {word.removeprefix("n = ") for word in drawn.words}
