"""What `stat_ice` draws."""

import numpy as np
import polars as pl
import pytest
from drawing import DATA, Drawn, model
from oracles import close, loop
from plotnine import ggplot

from geom_ice import stat_ice


@pytest.mark.parametrize("data", [DATA[7:8], lambda d: d[7:8], pl.from_pandas(DATA[7:8])])
def test_one_row_highlighted_on_the_plots_grid(data):
    drawn = Drawn(
        ggplot(DATA) + stat_ice(model=model, feature="b") + stat_ice(data=data, color="red")
    )
    ((x, y),) = drawn.lines(1).swapaxes(1, 2)
    close(x, np.union1d(drawn.lines(0)[0, :, 0], DATA.b[7]))
    close(y, loop(model, DATA[7:8], "b", x)[0])
