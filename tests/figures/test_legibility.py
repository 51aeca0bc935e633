"""No text of the contact sheet overlaps another or leaves the page."""

from functools import cache
from itertools import cycle, islice

import numpy as np
import plotnine as p9
import pytest
from contact_sheet import DATA_SETS, SETTINGS, figures
from drawing import DATA, faults_of

N_PARTS = 4
cached_figures = cache(figures)


@pytest.mark.filterwarnings("ignore:.*Removed .* rows with no bin")
@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("part", range(N_PARTS))
@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("name", DATA_SETS)
def test_every_text_can_be_read(name, turn, part):
    """The figures take the settings in rotation.

    One turn has every pair of a figure, a data set and a setting. Three have every combination.
    """
    settings = islice(cycle(SETTINGS), list(DATA_SETS).index(name) + turn, None)
    cases = list(zip(cached_figures(name).items(), settings, strict=False))
    faults = {
        (title, setting): faults_of(plot + SETTINGS[setting])
        for (title, plot), setting in cases[part::N_PARTS]
    }
    assert {case: messages[:2] for case, messages in faults.items() if messages} == {}


def test_the_check_can_fail():
    crowded = (
        p9.ggplot(DATA, p9.aes("a.astype(str)", "b")) + p9.geom_point() + p9.labs(y="long " * 30)
    )
    assert {"meets", "clipped"} <= set(
        np.concatenate([fault.split() for fault in faults_of(crowded)])
    )
