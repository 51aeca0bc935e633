"""No text of the contact sheet overlaps another or leaves the page."""

import numpy as np
import plotnine as p9
import pytest
from contact_sheet import DATA_SETS, SETTINGS, figures
from drawing import DATA, faults_of


@pytest.mark.filterwarnings("ignore:.*Removed .* rows with no bin")
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", DATA_SETS)
def test_every_text_can_be_read(name, setting):
    faults = {title: faults_of(plot + SETTINGS[setting]) for title, plot in figures(name).items()}
    assert {title: messages[:2] for title, messages in faults.items() if messages} == {}


def test_the_check_can_fail():
    crowded = (
        p9.ggplot(DATA, p9.aes("a.astype(str)", "b")) + p9.geom_point() + p9.labs(y="long " * 30)
    )
    assert {"meets", "clipped"} <= set(
        np.concatenate([fault.split() for fault in faults_of(crowded)])
    )
