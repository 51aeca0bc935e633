"""A layer inherits settings from the layers before it."""

from drawing import CURVES, DATA, OVER_B, Drawn
from oracles import close
from plotnine import ggplot

from geom_ice import stat_pdp


def test_inheritance():
    first = stat_pdp(**OVER_B, center=True, summary="median", color="red")
    drawn = Drawn(ggplot(DATA) + first + stat_pdp())
    close(drawn.lines(1)[0, :, 1], (CURVES - CURVES[:, :1]).mean(axis=0))
    coarser = Drawn(ggplot(DATA) + first + stat_pdp(grid=[0.5, 4]))
    close(coarser.lines(1)[0, :, 1], (CURVES - CURVES[:, :1]).mean(axis=0)[[0, 3]])
    other = Drawn(ggplot(DATA) + stat_pdp(**OVER_B) + stat_pdp(feature="k"))
    close(other.lines(panel=1)[0, :, 0], range(6))
