"""A result's frame, text and diagnostics."""

import pandas as pd
from oracles import polynomial, simulated

from geom_ice import ice, pdp
from geom_ice.data import titanic

DATA, _ = simulated(60)


def test_result_describes_itself(forest):
    result = ice(forest, titanic, "age", n_grid=5, observed="survived", sample=40)
    assert list(result.to_frame()) == ["model", "output", "feature", "row", "value", "prediction"]
    assert "ICE of P(survived = 1) over 'age'" in repr(result)
    diagnostics = result.diagnostics
    assert (diagnostics.rows, diagnostics.grid, diagnostics.path, diagnostics.left_out) == (
        40,
        5,
        "general",
        0,
    )


def test_writing_to_the_frame_leaves_the_result():
    result = pdp(polynomial, DATA, "a", fade=True)
    before, frame = result.to_frame().copy(), result.to_frame()
    frame.loc[:, ["value", "prediction", "support", "n"]] = 0
    pd.testing.assert_frame_equal(result.to_frame(), before)


def test_text_values_have_no_quotes_in_html():
    frame = pdp(lambda d: d.a, DATA, ["a", "g"], n_grid=2).to_frame()
    assert "<td>q</td>" in frame.to_html()
