"""The example data."""

import geom_ice as gi


def test_the_example_data_are_whole():
    assert gi.data.titanic.shape == (1309, 8)
